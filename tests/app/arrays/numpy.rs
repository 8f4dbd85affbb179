//! `.npy` files and tolerances, held against NumPy itself.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;
use warpscope::testing::{ArrayComparison, ExportFormat, Tolerance, read_npy};

use crate::support::{skip, succeed};

pub struct NumPy(PathBuf);

impl NumPy {
    /// `None` skips the test.
    pub fn find() -> Option<Self> {
        let has_it = |python: &PathBuf| {
            Command::new(python)
                .args(["-c", "import numpy"])
                .output()
                .is_ok_and(|it| it.status.success())
        };
        let found = which::which_all("python3").unwrap().find(has_it);
        if found.is_none() {
            skip("no python3 has NumPy");
        }
        found.map(Self)
    }

    pub fn run(&self, folder: &Path, code: &str) -> String {
        let code = format!("import numpy as np\n{code}");
        succeed(
            Command::new(&self.0)
                .current_dir(folder)
                .args(["-c", &code]),
        )
    }
}

#[test]
fn what_numpy_saves_is_read_and_what_is_exported_it_loads() {
    let Some(numpy) = NumPy::find() else { return };
    let folder = TempDir::new().unwrap();
    let count = numpy.run(folder.path(), r#"
random, count = np.random.default_rng(1), 0
for kind in "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1 c8 c16".split():
    for shape in [(), (0,), (7,), (3, 5), (2, 3, 4)]:
        for order, end, version in [("C", "<", 1), ("F", "<", 2), ("C", ">", 3), ("F", ">", 1)]:
            kind_of = np.dtype(end + kind)
            bits = random.integers(0, 2 if kind == "b1" else 256, int(np.prod(shape)) * kind_of.itemsize, "u1")
            with open(f"{count}.npy", "wb") as file:
                np.lib.format.write_array(file, bits.view(kind_of).reshape(shape, order=order), (version, 0))
            count += 1
print(count)"#);
    assert_eq!(count.trim(), "280");
    for number in 0..280 {
        let file = |end| folder.path().join(format!("{number}.{end}"));
        let data = read_npy(File::open(file("npy")).unwrap())
            .unwrap_or_else(|it| panic!("{number}: {it}"));
        ExportFormat::Npy
            .write(&data, &mut File::create(file("back")).unwrap())
            .unwrap();
    }
    let same = numpy.run(
        folder.path(),
        r#"
same = 0
for number in range(280):
    saved, back = np.load(f"{number}.npy"), np.load(f"{number}.back")
    shape = saved.shape + (2,) if saved.dtype.kind == "c" else saved.shape or (1,)
    kind = {"c": "f", "b": "u"}.get(saved.dtype.kind, saved.dtype.kind)
    little = saved.byteswap() if saved.dtype.byteorder == ">" else saved
    assert (back.shape, back.dtype.kind, back.tobytes()) == (shape, kind, little.tobytes()), number
    same += 1
print(same)"#,
    );
    assert_eq!(same.trim(), "280");
}

#[test]
fn the_elements_that_differ_are_those_that_isclose_finds() {
    let Some(numpy) = NumPy::find() else { return };
    let folder = TempDir::new().unwrap();
    let expected = numpy.run(
        folder.path(),
        r#"
random = np.random.default_rng(2)
for number, kind in enumerate(["f2", "f4", "f8", "i4"]):
    reference = random.normal(0, 100, (70, 90))
    actual = (reference * (1 + random.normal(0, 0.003, reference.shape))).astype(kind)
    for array in [reference] + [actual] * (kind != "i4"):
        array.flat[random.integers(0, 40, 20)] = random.choice([np.nan, np.inf, -np.inf], 20)
    np.save(f"{number}-actual.npy", actual)
    np.save(f"{number}-reference.npy", np.asfortranarray(reference))
    with np.errstate(invalid="ignore"):
        far = ~np.isclose(actual.astype("f8"), reference, rtol=0.005, atol=0.01, equal_nan=True)
        errors = np.nan_to_num(abs(actual.astype("f8") - reference), posinf=0)
    print(far.sum(), far.argmax(), errors.argmax())"#,
    );
    assert_eq!(expected.lines().count(), 4);
    for (number, expected) in expected.lines().enumerate() {
        let [actual, reference] = ["actual", "reference"].map(|name| {
            let file = File::open(folder.path().join(format!("{number}-{name}.npy")));
            Arc::new(read_npy(file.unwrap()).unwrap())
        });
        let tolerance = Tolerance {
            absolute: 0.01,
            relative: 0.005,
        };
        let found = ArrayComparison::of(actual, reference, tolerance).unwrap();
        let (first, largest) = (found.first.unwrap(), found.largest().unwrap().0);
        assert_eq!(
            format!("{} {first} {largest}", found.differences.count),
            expected
        );
    }
}

/// A file of version 1 with this header.
fn npy(kind: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {kind}, 'fortran_order': False, 'shape': {shape}}}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

#[test]
fn a_file_that_cannot_be_compared_says_why() {
    for (file, cause) in [
        (Vec::new(), "not a .npy file"),
        (b"PK\x03\x04 and more of it".to_vec(), "an archive"),
        (npy("'<f4'", "(3,)", &[0; 11]), "ends before"),
        (npy("'|O'", "(3,)", &[]), "objects"),
        (npy("[('a', '<f4')]", "(3,)", &[0; 12]), "records"),
        (npy("'<f16'", "(1,)", &[0; 16]), "wider than a double"),
        (npy("'<f4'", "(100000, 100000)", &[]), "256 MiB"),
        (
            npy("'<f4'", "(4294967296, 4294967296)", &[]),
            "far too large",
        ),
        (npy("'<f4'", &"(".repeat(9000), &[]), "records"),
        (npy("'<f4'", "(-1,)", &[]), "damaged"),
    ] {
        let error = read_npy(&file[..]).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    let whole = npy("'<f4'", "(2,)", &[0; 8]);
    assert!((0..whole.len()).all(|end| read_npy(&whole[..end]).is_err()));
}

#[test]
fn neighbours_among_large_integers_differ() {
    let [a, b] = [u64::MAX, u64::MAX - 1]
        .map(|it| Arc::new(read_npy(&npy("'<u8'", "(1,)", &it.to_le_bytes())[..]).unwrap()));
    let found = ArrayComparison::of(a, b, Tolerance::default()).unwrap();
    assert_eq!((found.first, found.largest()), (Some(0), Some((0, 1.0))));
}
