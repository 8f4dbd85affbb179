//! The share of real kernels' instructions that the interpreter models.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::{Captures, Regex};
use warpscope::testing::retrace::is_modelled;

use super::dumping::{Folder, each, limited};
use crate::support::succeed;

/// Of each library's cubins for sm_90, in a seeded random order.
const SAMPLE_BYTES: u64 = 24 << 20;
const LARGEST_CUBIN: u64 = 2 << 20;

const FIND_LIBRARIES: &str = "import torch
torch.ones(8, 8, device='cuda') @ torch.ones(8, 8, device='cuda')
print(*{line.split()[-1] for line in open('/proc/self/maps')}, sep='\\n')";
const COMPILE_WITH_TRITON: &str = "import torch
layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True)
model = torch.nn.Sequential(torch.nn.Embedding(999, 256), layer, torch.nn.Linear(256, 999)).cuda().bfloat16()
loss = torch.compile(lambda ids: torch.nn.functional.cross_entropy(model(ids).flatten(0, 1), ids.flatten()))
loss(torch.randint(999, (8, 128), device='cuda')).backward()";

/// `NAME.forms`: each instruction without its numbers, behind how often it occurs.
pub fn count_forms() -> Folder {
    let folder = Folder::new("share");
    if !folder.files("forms").is_empty() {
        return folder;
    }
    let loaded = succeed(&mut limited(&["python3", "-c", FIND_LIBRARIES]));
    let sources = [
        ("PyTorch", "libtorch_cuda.so"),
        ("cuBLAS", "libcublas"),
        ("Triton", ""),
    ];
    each(&sources, |&(name, library)| {
        let cubins = tempfile::tempdir().unwrap();
        if library.is_empty() {
            let mut python = Command::new("python3");
            python.env("TRITON_CACHE_DIR", cubins.path());
            succeed(
                python
                    .env("TORCHINDUCTOR_CACHE_DIR", cubins.path())
                    .args(["-c", COMPILE_WITH_TRITON]),
            );
        }
        for path in loaded
            .lines()
            .filter(|path| !library.is_empty() && path.contains(library))
        {
            succeed(
                Command::new("cuobjdump")
                    .args(["-xelf", "sm_90", path])
                    .current_dir(&cubins),
            );
        }
        let mut forms = BTreeMap::<String, u64>::new();
        for (form, count) in each(&sample(cubins.path()), |cubin| forms_of(cubin))
            .into_iter()
            .flatten()
        {
            *forms.entry(form).or_default() += count;
        }
        let lines: Vec<_> = forms
            .iter()
            .map(|(form, count)| format!("{count} {form}\n"))
            .collect();
        std::fs::write(
            folder.path.join(name).with_extension("forms"),
            lines.concat(),
        )
        .unwrap();
    });
    folder
}

fn sample(folder: &Path) -> Vec<PathBuf> {
    let found = succeed(Command::new("find").arg(folder).args(["-name", "*.cubin"]));
    let mut all: Vec<_> = found.lines().map(PathBuf::from).collect();
    all.sort();
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let mut total = 0;
    all.retain(|cubin| {
        let size = cubin.metadata().unwrap().len();
        total += if size <= LARGEST_CUBIN { size } else { 0 };
        size <= LARGEST_CUBIN && total <= SAMPLE_BYTES
    });
    all
}

/// Without the `NOP`s that pad a function.
fn forms_of(cubin: &Path) -> BTreeMap<String, u64> {
    let listing = succeed(Command::new("nvdisasm").args(["-c", "-ndf"]).arg(cubin));
    let numbers = Regex::new(r"\b(U?[RP])\d+\b|0x[0-9a-f]+|`\(.*\)|\s*\(\*.*\*\)").unwrap();
    let blank = |found: &Captures| match found.get(1) {
        Some(file) => format!("{}0", file.as_str()),
        None if found[0].ends_with("*)") => String::new(),
        None => "0x10".to_owned(),
    };
    let mut forms = BTreeMap::new();
    for line in listing.lines() {
        let text = line
            .trim()
            .strip_prefix("/*")
            .and_then(|it| it.split_once("*/")?.1.split_once(';'));
        if let Some((text, _)) = text.filter(|(text, _)| text.trim() != "NOP") {
            *forms
                .entry(numbers.replace_all(text.trim(), blank).into_owned())
                .or_default() += 1;
        }
    }
    forms
}

pub fn check_on_gpu() {
    let folder = count_forms();
    let files = folder.files("forms");
    assert_eq!(files.len(), 3);
    for file in files {
        let (mut all, mut missing) = (0, BTreeMap::<String, u64>::new());
        for line in std::fs::read_to_string(&file).unwrap().lines() {
            let (count, form) = line.split_once(' ').unwrap();
            let count: u64 = count.parse().unwrap();
            all += count;
            if !is_modelled(form) {
                let opcode = form.split(' ').find(|word| !word.starts_with('@')).unwrap();
                *missing.entry(opcode.to_owned()).or_default() += count;
            }
        }
        let share = 100.0 - 100.0 * missing.values().sum::<u64>() as f64 / all as f64;
        let mut missing: Vec<_> = missing.into_iter().collect();
        missing.sort_by_key(|(_, count)| !count);
        missing.truncate(30);
        println!(
            "{}: {share:.1}% of {all} instructions. Most missed: {missing:?}",
            file.display()
        );
        assert!(share > 80.0);
    }
}
