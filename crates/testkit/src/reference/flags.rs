//! Each command's arguments and flags, as the binary's own help gives them.

use std::path::Path;
use std::process::Command;

use crate::Output;

pub(super) fn page(steadyiam: &Path) -> String {
    let help =
        |words: &[&str]| Output::of(Command::new(steadyiam).env_clear().args(words).arg("--help")).success().stdout;
    let overview = help(&[]);
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let section = |name: &str| format!("\n## {name}\n\n```console\n$ steadyiam {name} --help\n{}```\n", help(&[name]));
    let sections: String = commands.map(section).collect();
    let introduction = "This is each command's own help. [Commands](commands.md) has the exit codes and the JSON.";
    format!("# Flags\n\n{introduction}\n{sections}")
}
