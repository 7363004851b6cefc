//! The fuzzers' seeds, and every input that once failed.

use std::fs;

use steadyiam_fuzz::{envelope, journal, policy, wire};
use steadyiam_testkit::tools::project_root;

#[test]
fn each_kept_case_passes() {
    for (name, check) in [("policy", policy as fn(&[u8])), ("wire", wire), ("envelope", envelope), ("journal", journal)]
    {
        let cases = Vec::from_iter(fs::read_dir(project_root().join("fuzz/cases").join(name)).unwrap());
        assert!(!cases.is_empty(), "{name}");
        for path in cases.into_iter().map(|case| case.unwrap().path()) {
            println!("{}", path.display());
            check(&fs::read(path).unwrap());
        }
    }
}
