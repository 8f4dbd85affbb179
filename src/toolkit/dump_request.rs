//! Asks a running program for a GPU core dump, through the pipe that the driver listens on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};
use object::read::elf::FileHeader;

use crate::host::{Host, Spawn};

const ENABLED: &str = "CUDA_ENABLE_USER_TRIGGERED_COREDUMP";
/// The driver's own names.
const DEFAULT_PIPE: &str = "corepipe_%h_%p";
const DEFAULT_FILE: &str = "core_%t_%h_%p.nvcudmp";
const POLL: Duration = Duration::from_millis(200);
/// With `skip_abort` the process lives on, and only its file tells that the dump is over.
const QUIET: Duration = Duration::from_secs(30);

/// Prints the machine's name, the pid that the process knows itself by, its folder, and its environment.
const DESCRIBE: &str = r#"cd "/proc/$1" 2>/dev/null || { echo "there is no such process" >&2; exit 1; }
folder=$(readlink cwd) || { echo "it has ended, or is another user's" >&2; exit 1; }
printf '%s\0' "$(uname -n)" "$(sed -n 's/^NSpid:.*[[:space:]]//p' status)" "$folder"; cat environ"#;
/// The driver reads its pipe through a buffer, which a short write does not fill. It then closes it.
const WRITE: &str = r#"[ -p "$1" ] || { echo "$1 is no pipe" >&2; exit 1; }
[ -w "$1" ] || { echo "$1 is another user's" >&2; exit 1; }
timeout 5 sh -c 'exec 3>"$1"; timeout 2 dd if=/dev/zero bs=1M count=1 >&3 2>/dev/null; true' sh "$1" ||
{ echo "nobody listens on $1" >&2; exit 1; }"#;
const IS_ALIVE: &str = r#"grep -q '^State:[[:space:]]*[^ZX[:space:]]' "/proc/$1/status""#;

/// A request that the driver has taken.
pub struct DumpRequest {
    pid: u32,
    /// `None` where the dump goes to a command.
    file: Option<Pattern>,
    /// Files of that name from before.
    old: Vec<(PathBuf, u64, SystemTime)>,
}

impl DumpRequest {
    /// Each error completes "cannot dump process N:".
    pub fn send(host: &Host, pid: u32) -> Result<Self, String> {
        let described = run(host, DESCRIBE, pid.to_string())?;
        let mut fields = described.split('\0');
        let [machine, own_pid, folder] = [(); 3].map(|()| fields.next().unwrap_or_default());
        let environment: HashMap<_, _> = fields.filter_map(|it| it.split_once('=')).collect();
        if environment
            .get(ENABLED)
            .is_none_or(|it| matches!(*it, "" | "0"))
        {
            return Err(format!(
                "it was not started with {ENABLED}=1. `warpscope triage --pid {pid}` needs no preparation"
            ));
        }
        let setting = |name, default| {
            environment
                .get(name)
                .copied()
                .filter(|it| !it.is_empty())
                .unwrap_or(default)
        };
        let flags = setting("CUDA_COREDUMP_GENERATION_FLAGS", "");
        if flags.contains("skip_global_memory") && !flags.contains("skip_constbank_memory") {
            return Err(format!(
                "with skip_global_memory the driver ends the kernel, and writes only the start of its dump. `warpscope triage --pid {pid}` needs no dump"
            ));
        }
        let own_pid = own_pid.parse().unwrap_or(pid);
        let pattern = |name| Pattern::new(name, Path::new(folder), machine, own_pid);
        let pipe = pattern(setting("CUDA_COREDUMP_PIPE", DEFAULT_PIPE));
        let file =
            Some(setting("CUDA_COREDUMP_FILE", DEFAULT_FILE)).filter(|it| !it.starts_with('|'));
        let file = file.map(pattern);
        // The request ends the program, whether or not the driver can write the dump.
        if let Some(file) = &file {
            let is_writable = run(host, r#"[ -d "$1" ] && [ -w "$1" ]"#, &file.folder).is_ok();
            let folder = file.folder.display();
            is_writable.then_some(()).ok_or_else(|| {
                format!("its dump would be lost, since {folder} is no folder to write to")
            })?;
        }
        let Some((newest, ..)) = pipe.files(host).into_iter().max_by_key(|it| it.2) else {
            return Err(format!(
                "there is no pipe {}. The driver makes it when the program starts to use CUDA",
                pipe.folder.join(pipe.parts.join("*")).display()
            ));
        };
        let old = file.iter().flat_map(|it| it.files(host)).collect();
        run(host, WRITE, newest)?;
        Ok(Self { pid, file, old })
    }

    /// Blocks until the dump is written. `None` where it went to a command.
    pub fn wait(&self, host: &Host) -> Result<Option<PathBuf>, String> {
        let Some(pattern) = &self.file else {
            return Ok(None);
        };
        let (mut last, mut changed) = (None, Instant::now());
        loop {
            let is_alive = run(host, IS_ALIVE, self.pid.to_string()).is_ok();
            let new = pattern
                .files(host)
                .into_iter()
                .find(|it| !self.old.contains(it));
            if new != last {
                (last, changed) = (new, Instant::now());
            }
            match &last {
                _ if is_alive && changed.elapsed() < QUIET => std::thread::sleep(POLL),
                Some((path, length, _)) if is_cut_short(host, path, *length) => {
                    return Err(format!(
                        "the driver wrote only the start of {}",
                        path.display()
                    ));
                }
                Some((path, ..)) => return Ok(Some(path.clone())),
                None if is_alive => {
                    return Err("the driver took the request, and has written nothing".to_owned());
                }
                None => return Err("it has ended, and left no dump".to_owned()),
            }
        }
    }
}

/// A dump is an ELF file, whose header says where its table of sections is.
fn is_cut_short(host: &Host, path: &Path, length: u64) -> bool {
    let head = host.read_head(path, size_of::<FileHeader64<LE>>());
    let head = head.unwrap_or_default();
    let Ok(header) = FileHeader64::<LE>::parse(&*head) else {
        return head.iter().zip(ELFMAG).all(|(a, b)| *a == b);
    };
    let table = u64::from(header.e_shnum(LE).max(1)) * u64::from(header.e_shentsize(LE));
    header.e_shoff(LE) == 0 || header.e_shoff(LE).saturating_add(table) > length
}

/// A path as the driver spells it out. Its time is not known.
struct Pattern {
    folder: PathBuf,
    /// Of the file's name, around each time.
    parts: Vec<String>,
}

impl Pattern {
    fn new(text: &str, working_folder: &Path, machine: &str, pid: u32) -> Self {
        // No path holds this character.
        const TIME: &str = "\0";
        let fill = |it: &str| {
            it.replace("%h", machine)
                .replace("%p", &pid.to_string())
                .replace("%t", TIME)
        };
        let path = working_folder.join(Vec::from_iter(text.split("%%").map(fill)).join("%"));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self {
            folder: path.parent().unwrap_or(working_folder).to_owned(),
            parts: name.split(TIME).map(str::to_owned).collect(),
        }
    }

    /// With their sizes and times.
    fn files(&self, host: &Host) -> Vec<(PathBuf, u64, SystemTime)> {
        let escaped = Vec::from_iter(self.parts.iter().map(|it| regex::escape(it)));
        let name = regex::Regex::new(&format!("^{}$", escaped.join(r"\d+")));
        let fits = |path: &PathBuf| {
            let own = path.file_name().unwrap_or_default().to_string_lossy();
            name.as_ref().is_ok_and(|it| it.is_match(&own))
        };
        let paths = host
            .list(&self.folder)
            .unwrap_or_default()
            .into_iter()
            .filter(fits);
        paths
            .filter_map(|path| host.info(&path).ok().map(|it| (path, it.len, it.modified)))
            .collect()
    }
}

fn run(
    host: &Host,
    script: &str,
    argument: impl Into<std::ffi::OsString>,
) -> Result<String, String> {
    let spawn = Spawn::new("sh").args(["-c", script, "sh"]).arg(argument);
    let output = host
        .output(&spawn, super::script::LIMIT)
        .map_err(|error| error.to_string())?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned()),
    }
}
