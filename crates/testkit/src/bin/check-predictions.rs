//! `cargo xtask predictions FOLDER...`: reviews each stack's first plan, and applies it with stock on moto. It is given steadyiam's path first.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use steadyiam_testkit::predictions::{Tally, hold_against_apply};
use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

fn tally_of(folder: &Path, steadyiam: &Path) -> Tally {
    let cloud = Cloud::start(Faults::default());
    let stack = Stack::copy_of(folder, &cloud);
    hold_against_apply(&stack, Cli::Terraform, steadyiam)
}

fn main() -> ExitCode {
    let paths = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let mut is_sound = true;
    println!("| Stack | Policies | Predicted | Not evaluated | Wrong |\n|---|---|---|---|---|");
    for folder in &paths[1..] {
        let Tally { policies, predicted, not_evaluated, wrong, unlisted } = tally_of(folder, &paths[0]);
        println!("| {} | {policies} | {predicted} | {} | {} |", folder.display(), not_evaluated.len(), wrong.len());
        is_sound &= wrong.is_empty();
        for (what, all) in [("not evaluated", not_evaluated), ("wrong", wrong), ("not listed", unlisted)] {
            all.iter().for_each(|one| eprintln!("{what}: {one}"));
        }
    }
    ExitCode::from(u8::from(!is_sound))
}
