//! On core dumps. Those named `grids-*` are of `programs/grids.cu`, which says what is true in them.

mod lanes;
mod picture;

/// The app on a dump, or the test is skipped.
macro_rules! open {
    ($name:expr) => {
        $crate::window![$crate::support::fixture(&format!(
            "dumps/{}.nvcudmp.xz",
            $name
        ))]
    };
}
use open;
