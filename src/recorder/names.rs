//! What a record's calls refer to by id: texts, kernels and stacks.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::entries::{Entries, Entry};
use super::format::{MODULE_SHIFT, kind};
use super::symbols::{self, Symbols};
use crate::model::{Frame, HostStack, Parameter, RecordedKernel, RecordedProcess, SourceLine};
use crate::text::{file_name, shorten_name};

/// By the module's id. It is what `store_symbols` ends a record with.
pub type Modules = BTreeMap<u64, Symbols>;

pub struct Names<'a> {
    entries: HashMap<u64, &'a Entry<'a>>,
    folder: &'a Path,
    pub modules: Modules,
    /// The files whose frames have no names, because they have changed or are not here.
    pub lost: Vec<String>,
    stacks: RefCell<HashMap<u64, HostStack>>,
    kernels: RefCell<HashMap<u64, Arc<RecordedKernel>>>,
    functions: RefCell<HashMap<u64, Arc<str>>>,
}

impl<'a> Names<'a> {
    pub fn new(entries: &'a Entries, process: &'a RecordedProcess) -> Self {
        let is_name = |it: &&Entry| (kind::TEXT..=kind::KERNEL).contains(&it.kind);
        let named = entries
            .all
            .iter()
            .filter(is_name)
            .map(|it| (it.word(0), it));
        let mut names = Self {
            entries: named.collect(),
            folder: &process.folder,
            modules: serde_json::from_slice(entries.trailer).unwrap_or_default(),
            lost: Vec::new(),
            stacks: RefCell::default(),
            kernels: RefCell::default(),
            functions: RefCell::default(),
        };
        let mut wanted = BTreeMap::<u64, BTreeSet<u64>>::new();
        let stacks = entries
            .all
            .iter()
            .filter(|it| it.kind == kind::NATIVE_STACK);
        for (module, address) in stacks.flat_map(|it| places(it.bytes)) {
            wanted.entry(module).or_default().insert(address);
        }
        wanted.retain(|id, _| !names.modules.contains_key(id));
        for (id, addresses) in wanted {
            if let Some(module) = names.entry(id, kind::MODULE) {
                let path = names.path(module.word(1));
                match symbols::look_up(path, module.bytes, process.last_call, &addresses) {
                    Some(found) => _ = names.modules.insert(id, found),
                    None => names.lost.push(file_name(path)),
                }
            }
        }
        names
    }

    fn entry(&self, id: u64, kind: u8) -> Option<&'a Entry<'a>> {
        self.entries.get(&id).copied().filter(|it| it.kind == kind)
    }

    fn bytes(&self, id: u64, kind: u8) -> &'a [u8] {
        self.entry(id, kind).map_or(&[], |it| it.bytes)
    }

    fn path(&self, id: u64) -> &'a Path {
        OsStr::from_bytes(self.bytes(id, kind::TEXT)).as_ref()
    }

    pub fn text(&self, id: u64) -> String {
        String::from_utf8_lossy(self.bytes(id, kind::TEXT)).into_owned()
    }

    /// Without the suffix of its variant.
    pub fn function(&self, id: u64) -> Arc<str> {
        let bare = || self.text(id).split('_').next().unwrap_or_default().into();
        self.functions
            .borrow_mut()
            .entry(id)
            .or_insert_with(bare)
            .clone()
    }

    pub fn kernel(&self, id: u64) -> Arc<RecordedKernel> {
        let read = |entry: &Entry| {
            let parameter = |&[a, b, c, d]: &[u8; 4]| Parameter {
                offset: u16::from_le_bytes([a, b]).into(),
                size: u16::from_le_bytes([c, d]).into(),
            };
            let symbol = self.text(entry.word(1));
            RecordedKernel {
                short_name: shorten_name(&symbol),
                parameters: entry.bytes.as_chunks().0.iter().map(parameter).collect(),
                symbol,
            }
        };
        let new = || Arc::new(self.entry(id, kind::KERNEL).map(read).unwrap_or_default());
        self.kernels
            .borrow_mut()
            .entry(id)
            .or_insert_with(new)
            .clone()
    }

    /// `ids` has the native stack's, and the Python stack's in its upper half.
    pub fn stack(&self, ids: u64) -> HostStack {
        let new = || HostStack::new(self.native(ids & 0xffff_ffff), &self.python(ids >> 32));
        self.stacks
            .borrow_mut()
            .entry(ids)
            .or_insert_with(new)
            .clone()
    }

    fn native(&self, id: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        for (module, address) in places(self.bytes(id, kind::NATIVE_STACK)) {
            let bare = Frame {
                address,
                library: self
                    .entry(module, kind::MODULE)
                    .map(|it| self.text(it.word(1))),
                ..Frame::default()
            };
            match self.modules.get(&module).and_then(|it| it.get(&address)) {
                Some(calls) => frames.extend(calls.iter().map(|it| Frame {
                    function: it.function.clone(),
                    source: it.source.clone(),
                    ..bare.clone()
                })),
                None => frames.push(bare),
            }
        }
        frames
    }

    fn python(&self, id: u64) -> Vec<Frame> {
        let (fields, _) = self.bytes(id, kind::PYTHON_STACK).as_chunks::<4>();
        let frame = |fields: &[[u8; 4]; 3]| {
            let [file, function, line] = fields.map(u32::from_le_bytes);
            let file = self.path(file.into());
            let file = match file.extension().is_some_and(|it| it == "py") {
                true => self.folder.join(file).components().collect(),
                false => file.to_owned(),
            };
            Frame {
                function: Some(self.text(function.into())),
                source: (line > 0).then_some(SourceLine { file, line }),
                ..Frame::default()
            }
        };
        fields.as_chunks().0.iter().map(frame).collect()
    }
}

/// Each frame's module, and its address there.
fn places(stack: &[u8]) -> impl Iterator<Item = (u64, u64)> {
    let words = stack.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
    words.map(|it| (it >> MODULE_SHIFT, it & ((1 << MODULE_SHIFT) - 1)))
}
