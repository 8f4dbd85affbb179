//! Finding cuda-gdb and the other tools of the installed toolkits.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::script;
use crate::host::{Host, Spawn};
use crate::model::DebuggerPath;
use crate::text::named;

const SCRIPT: &str = include_str!("scripts/toolkits.sh");

/// cuda-gdb runs both to show SASS.
pub(super) const DISASSEMBLERS: [&str; 2] = ["cuobjdump", "nvdisasm"];

named! {
    /// Where a tool was found. Earlier ones are preferred.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(super) enum Origin {
        Chosen = "your choice",
        Path = "PATH",
        CudaHome = "CUDA_HOME",
        /// The toolkit that `/usr/local/cuda` points to.
        Default = "the default toolkit",
        Installed = "an installed toolkit",
        Conda = "conda",
        Cache = "Warpscope's cache",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tool {
    pub origin: Origin,
    pub path: PathBuf,
    /// With every symbolic link resolved.
    pub real_path: PathBuf,
}

impl Tool {
    pub fn chosen(path: PathBuf) -> Self {
        Self {
            origin: Origin::Chosen,
            real_path: path.clone(),
            path,
        }
    }
}

/// Tools found on one machine, best first.
#[derive(Debug, Default)]
pub(super) struct Tools(Vec<Tool>);

impl Tools {
    /// Only the first name may hold spaces or other special characters.
    pub fn find(host: &Host, names: &[&str]) -> io::Result<Self> {
        script::output(host, &script::spawn(SCRIPT, names)).map(|output| Self::parse(&output))
    }

    fn parse(output: &[u8]) -> Self {
        let fields: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        let mut tools: Vec<Tool> = (fields.as_chunks().0.iter())
            .map(|&[origin, found, real]| Tool {
                origin: match origin {
                    b"PATH" => Origin::Path,
                    b"CUDA_HOME" => Origin::CudaHome,
                    b"default" => Origin::Default,
                    b"conda" => Origin::Conda,
                    b"cache" => Origin::Cache,
                    _ => Origin::Installed,
                },
                path: path(found),
                real_path: path(if real.is_empty() { found } else { real }),
            })
            .collect();
        // A glob sorts cuda-9.2 after cuda-13.0, and the newest should come first.
        tools.sort_by_cached_key(|tool| {
            let version = (tool.origin == Origin::Installed).then(|| numbers_in(&tool.path));
            (tool.origin, Reverse(version))
        });
        Self(tools)
    }

    /// Each distinct file of that name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Tool> {
        let mut seen = HashSet::new();
        let named = self.0.iter().filter(move |tool| tool.path.ends_with(name));
        named.filter(move |tool| seen.insert(&tool.real_path))
    }

    /// The tool from the debugger's own toolkit if there is one: an older one fails on newer code.
    fn beside(&self, debugger: &Path, name: &str) -> Option<&Tool> {
        let found = self.0.iter().find(|tool| tool.path == debugger);
        let folder = found.map_or(debugger, |tool| &tool.real_path).parent();
        let sibling = self
            .named(name)
            .find(|tool| tool.real_path.parent() == folder);
        sibling.or_else(|| self.named(name).next())
    }

    fn debugger(&self, program: PathBuf) -> DebuggerPath {
        // A debugger given by path, or through a link, may lie outside every searched folder.
        let found = self.0.iter().find(|tool| tool.path == program);
        let own = found.map_or(&program, |tool| &tool.real_path).parent();
        let others = DISASSEMBLERS.map(|name| self.beside(&program, name)?.path.parent());
        let mut tool_folders: Vec<PathBuf> = Vec::new();
        for folder in [own].into_iter().chain(others).flatten() {
            if !tool_folders.iter().any(|known| known == folder) {
                tool_folders.push(folder.to_owned());
            }
        }
        DebuggerPath {
            program,
            tool_folders,
        }
    }
}

fn numbers_in(path: &Path) -> Vec<u32> {
    let path = path.to_string_lossy();
    let numbers = path.split(|c: char| !c.is_ascii_digit());
    numbers.filter_map(|number| number.parse().ok()).collect()
}

/// The wanted debugger, given by path or by name; else the best cuda-gdb; else plain gdb.
pub fn find_debugger(
    host: &Host,
    wanted: Option<&Path>,
    qnx: bool,
) -> Result<DebuggerPath, String> {
    let machine = host.label();
    let missing = |wanted: &Path| {
        let advice = "Correct its path, or leave it out to use an installed cuda-gdb.";
        let wanted = wanted.display();
        format!("The debugger {wanted} was not found on {machine}. {advice}")
    };
    let search = |name: &str| {
        let found = Tools::find(host, &[name, "gdb", DISASSEMBLERS[0], DISASSEMBLERS[1]]);
        found.map_err(|error| format!("Looking for a debugger on {machine} failed: {error}"))
    };
    let wanted = wanted.filter(|wanted| !wanted.as_os_str().is_empty());
    if let Some(path) = wanted.filter(|path| path.as_os_str().as_bytes().contains(&b'/')) {
        // The debugger starts in the program's folder, where a relative path means another file.
        let program = host.absolute(path);
        return match host.info(&program) {
            Ok(info) if info.is_executable => Ok(search("cuda-gdb")?.debugger(program)),
            Ok(_) => Err(format!(
                "The debugger {} is not an executable file. Give the path of cuda-gdb itself.",
                path.display()
            )),
            Err(_) => Err(missing(path)),
        };
    }
    let name = match wanted {
        Some(name) => name.to_string_lossy(),
        None if qnx => "cuda-qnx-gdb".into(),
        None => "cuda-gdb".into(),
    };
    let tools = search(&name)?;
    let plain_gdb = tools.named("gdb").filter(|_| wanted.is_none() && !qnx);
    match (tools.named(&name).chain(plain_gdb).next(), wanted) {
        (Some(found), _) => Ok(tools.debugger(found.path.clone())),
        (None, Some(wanted)) => Err(missing(wanted)),
        (None, None) if qnx => Err(format!(
            "cuda-qnx-gdb was not found on {machine}. Install the CUDA toolkit for QNX, or set debuggerPath."
        )),
        (None, None) => Err(format!(
            "Neither cuda-gdb nor gdb was found on {machine}. Install the CUDA toolkit or conda-forge's cuda-gdb, or name a debugger with --debugger."
        )),
    }
}

/// A toolkit's program, such as nvcc, also where its folder is not on `PATH`.
pub fn find_tool(host: &Host, name: &str) -> Option<PathBuf> {
    let tools = Tools::find(host, &[name]).ok()?;
    let tool = tools.named(name).next()?;
    Some(tool.path.clone())
}

/// Whether the machine shows an NVIDIA GPU. It loads no driver, so it is quick and cannot hang.
pub fn has_gpu(host: &Host) -> bool {
    // A discrete card; Jetson, old and new; WSL, whose /dev/dxg serves any vendor.
    let test = r#"for f in /dev/nvidia[0-9]* /dev/nvhost-gpu /dev/nvgpu /usr/lib/wsl/lib/libcuda.so.1
        do [ -e "$f" ] && exit 0; done; exit 1"#;
    script::output(host, &Spawn::new("/bin/sh").args(["-c", test])).is_ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use crate::model::EnvChange;

    fn install(folder: &Path, names: &[&str]) {
        std::fs::create_dir_all(folder).unwrap();
        for name in names {
            std::fs::write(folder.join(name), "").unwrap();
            std::fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
    }

    #[test]
    fn every_place_is_searched_in_order_and_links_count_once() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("a b$'*");
        let folders = ["kit", "active", "other", ".cache/warpscope/cuda-tools"];
        for folder in folders {
            install(&root.join(folder).join("bin"), &["cuda-gdb"]);
        }
        install(&root.join("links"), &[]);
        symlink(root.join("kit/bin/cuda-gdb"), root.join("links/cuda-gdb")).unwrap();
        install(&root.join(".conda"), &[]);
        let at = |folder: &str| root.join(folder).display().to_string();
        std::fs::write(root.join(".conda/environments.txt"), at("other")).unwrap();

        let mut spawn = script::spawn(SCRIPT, ["cuda-gdb"]);
        spawn.environment = vec![
            EnvChange::set("PATH", format!("{}::/usr/bin:/bin", at("links"))),
            EnvChange::set("CUDA_HOME", at("kit")),
            EnvChange::set("CONDA_PREFIX", at("active")),
            EnvChange::set("HOME", at("")),
            EnvChange::set("XDG_CACHE_HOME", ""),
        ];
        let tools = Tools::parse(&script::output(&Host::local(), &spawn).unwrap());
        let found: Vec<_> = (tools.named("cuda-gdb"))
            .filter_map(|tool| tool.path.parent()?.strip_prefix(&root).ok()?.to_str())
            .collect();
        let cache = ".cache/warpscope/cuda-tools/bin";
        assert_eq!(found, ["links", "active/bin", "other/bin", cache]);
    }

    #[test]
    fn the_newest_toolkit_wins_and_brings_its_own_disassemblers() {
        let mut output = String::new();
        for version in ["12.10", "12.9", "9.2"].iter().rev() {
            for name in ["cuda-gdb", "cuobjdump", "nvdisasm"] {
                output += &format!("installed\0/cuda-{version}/bin/{name}\0\0");
            }
        }
        let tools = Tools::parse(output.as_bytes());
        let best = tools.named("cuda-gdb").next().unwrap();
        assert_eq!(best.path, Path::new("/cuda-12.10/bin/cuda-gdb"));
        let older = tools.debugger("/cuda-12.9/bin/cuda-gdb".into());
        assert_eq!(older.tool_folders, [Path::new("/cuda-12.9/bin")]);
        let alone = tools.debugger("/x/cuda-gdb".into());
        assert_eq!(alone.tool_folders, ["/x", "/cuda-12.10/bin"].map(Path::new));
    }

    #[test]
    fn a_wanted_debugger_is_used_or_named_in_the_error() {
        let find = |wanted: &str| find_debugger(&Host::local(), Some(Path::new(wanted)), false);
        assert_eq!(find("/bin/sh").unwrap().program, Path::new("/bin/sh"));
        assert!(find("sh").unwrap().program.is_absolute());
        for wanted in ["/no/such/gdb", "no such $(gdb)", "./nothing", "/etc"] {
            let error = find(wanted).unwrap_err();
            assert!(error.contains(wanted), "{error}");
        }
    }
}
