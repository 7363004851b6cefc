//! The programs that `cargo xtask` installs.

use std::path::{Path, PathBuf};

pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is two levels down")
}

/// A file in the tools folder. A missing tool fails the test; it never skips it.
pub fn path(relative: &str) -> PathBuf {
    let is_quick_tier = std::env::var_os("STEADYIAM_TEST_WITHOUT_TOOLS").is_some();
    assert!(!is_quick_tier, "the quick tier has no tools: list this test in NOT_QUICK, in xtask/src/test.rs");
    let path = project_root().join(".tools").join(relative);
    assert!(path.exists(), "{} is missing: run `cargo xtask tools`", path.display());
    path
}
