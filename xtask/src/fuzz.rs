//! Coverage-guided fuzzing with libFuzzer. It works on stable Rust, and needs a C++ compiler.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{cargo, root, run, target};

const TARGETS: [&str; 4] = ["policy", "wire", "envelope", "journal"];
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// `arguments` are the seconds for each target, then the targets. By default all get ten minutes.
pub(crate) fn fuzz(arguments: &[String]) -> Result<()> {
    let seconds: u32 = arguments.first().map_or(Ok(600), |text| text.parse())?;
    let named = Vec::from_iter(arguments.iter().skip(1).map(String::as_str));
    ensure!(named.iter().all(|name| TARGETS.contains(name)), "the targets are {TARGETS:?}");
    let host = String::from_utf8(Command::new("rustc").args(["--print", "host-tuple"]).output()?.stdout)?;
    // With --target, the flags stay out of build scripts.
    let build = "build --locked --profile fuzz --package steadyiam-fuzz --features targets,libfuzzer-sys/link_libfuzzer --target";
    run(cargo(build).arg(host.trim()).env("RUSTFLAGS", COVERAGE))?;
    let folder = target()?.join(host.trim()).join("fuzz");
    for name in if named.is_empty() { &TARGETS[..] } else { &named } {
        let (corpus, cases) = (folder.join("corpus").join(name), root().join("fuzz/cases").join(name));
        fs::create_dir_all(&corpus)?;
        // An input that fails lands among the cases, which the tests replay.
        let options = [format!("-max_total_time={seconds}"), format!("-artifact_prefix={}/", cases.display())];
        run(Command::new(folder.join(name))
            .args(options)
            .args(["-timeout=20", "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"])
            .arg(corpus)
            .arg(cases))?;
    }
    Ok(())
}
