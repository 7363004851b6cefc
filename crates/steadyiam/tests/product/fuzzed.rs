//! The fuzzers' seeds, and every input that once failed.

use std::collections::BTreeSet;
use std::fs;

use steadyiam_fuzz::TARGETS;
use steadyiam_testkit::tools::project_root;

#[test]
fn each_kept_case_passes() {
    let folder = project_root().join("fuzz/cases");
    let names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(BTreeSet::from_iter(names), TARGETS.map(|(name, _)| name.to_owned()).into());
    for (name, check) in TARGETS {
        for path in fs::read_dir(folder.join(name)).unwrap().map(|case| case.unwrap().path()) {
            println!("{}", path.display());
            check(&fs::read(path).unwrap());
        }
    }
}
