//! Coverage-guided fuzzing with libFuzzer. It works on stable Rust, and needs a C++ compiler.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{cargo, root, run, target};

const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
/// Each line calls some of the evaluator's functions, and together they call all.
const EXPRESSIONS: &str = "crates/steadyiam/tests/product/evaluation/expressions.txt";

fn seed_expressions(corpus: &Path) -> Result<()> {
    for (number, line) in fs::read_to_string(root().join(EXPRESSIONS))?.lines().enumerate() {
        fs::write(corpus.join(format!("line-{number}")), line)?;
    }
    Ok(())
}

/// `arguments` are the seconds for each target, then the targets. By default all get ten minutes.
pub(crate) fn fuzz(arguments: &[String]) -> Result<()> {
    let seconds: u32 = arguments.first().map_or(Ok(600), |text| text.parse())?;
    let (cases, named) = (root().join("fuzz/cases"), arguments.get(1..).unwrap_or_default());
    let mut all = Vec::from_iter(fs::read_dir(&cases)?.flatten().filter_map(|one| one.file_name().into_string().ok()));
    all.sort();
    ensure!(named.iter().all(|name| all.contains(name)), "the targets are {all:?}");
    let host = String::from_utf8(Command::new("rustc").args(["--print", "host-tuple"]).output()?.stdout)?;
    // With --target, the flags stay out of build scripts.
    let build = "build --locked --profile fuzz --package steadyiam-fuzz --features targets,libfuzzer-sys/link_libfuzzer --target";
    run(cargo(build).arg(host.trim()).env("RUSTFLAGS", COVERAGE))?;
    let (folder, mut failed) = (target()?.join(host.trim()).join("fuzz"), Vec::new());
    for name in if named.is_empty() { &all } else { named } {
        let (corpus, cases) = (folder.join("corpus").join(name), cases.join(name));
        fs::create_dir_all(&corpus)?;
        if name == "expression" {
            seed_expressions(&corpus)?;
        }
        println!("== {name}");
        // An input that fails lands among the cases, which the tests replay.
        let options = [format!("-max_total_time={seconds}"), format!("-artifact_prefix={}/", cases.display())];
        let mut fuzzer = Command::new(folder.join("fuzzer"));
        fuzzer.env("FUZZ_TARGET", name).args(options).args(["-timeout=60", "-max_len=20000", "-len_control=100"]);
        // With this much instrumented code, its default schedule of inputs takes longer than running them.
        fuzzer.args(["-entropic=0", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]).args([corpus, cases]);
        failed.extend(run(&mut fuzzer).err().map(|_| name));
    }
    ensure!(failed.is_empty(), "these found an input that fails, which is now in fuzz/cases: {failed:?}");
    Ok(())
}
