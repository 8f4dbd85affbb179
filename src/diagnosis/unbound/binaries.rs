//! Which of a run's binaries a source file went into.

use std::path::Path;

use object::{Object, ObjectSymbol};

use crate::text::paths::is_header;

/// How surely a program or a library has a source file's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    Nothing,
    /// It defines a function of that name.
    Function,
    File,
}

impl Holds {
    /// The symbol table names each file even without `-g`; nvcc's by a temporary file's name.
    pub fn of(binary: &[u8], file_name: Option<&str>, function: Option<&str>) -> Self {
        let names_file = file_name.is_some_and(|name| {
            let stem = regex::escape(name.strip_suffix(".cu").unwrap_or(name));
            let pattern = format!(r"[\x00/]{}\x00|_{stem}\.cudafe1", regex::escape(name));
            regex::bytes::Regex::new(&pattern).is_ok_and(|it| it.is_match(binary))
        });
        let defines = |(elf, function): (object::File, &str)| {
            let mangled = format!("{}{function}", function.len());
            let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
            symbols.any(|symbol| {
                let is_named = |name: &str| name == function || name.contains(&mangled);
                symbol.is_definition() && symbol.name().is_ok_and(is_named)
            })
        };
        if names_file {
            Self::File
        } else if (object::File::parse(binary).ok().zip(function)).is_some_and(defines) {
            Self::Function
        } else {
            Self::Nothing
        }
    }
}

/// Whether a binary would name this source if it had its code: it is not stripped, and that is no
/// header.
pub fn would_name(binary: &[u8], source: &Path) -> bool {
    let has_symbols = |elf: object::File| elf.symbols().next().is_some();
    !is_header(source) && object::File::parse(binary).is_ok_and(has_symbols)
}

/// The file that has a binary's debug information, where it has none itself.
pub fn debug_link(binary: &[u8]) -> Option<String> {
    let elf = object::File::parse(binary).ok()?;
    let (name, _) = elf.gnu_debuglink().ok()??;
    (!elf.has_debug_symbols()).then(|| String::from_utf8_lossy(name).into_owned())
}
