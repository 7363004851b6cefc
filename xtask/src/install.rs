//! Installing steadyiam outside the checkout, in each way that the manual gives.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{root, run, target, without_own_variables};

const PAGE: &str = "docs/try.md";

/// The manual's command that has `words`.
fn command_with(page: &str, words: &str) -> Result<String> {
    let found = page.split('`').find(|code| code.contains(words));
    Ok(found.with_context(|| format!("{PAGE} has no command with {words:?}"))?.to_owned())
}

/// Gives the installed binaries, each under a home of its own in `folder`. The packages must have been built.
pub(crate) fn in_each_way(folder: &Path) -> Result<Vec<PathBuf>> {
    let page = fs::read_to_string(root().join(PAGE))?;
    let ways = [
        ("archive", command_with(&page, "tar -x")?.replace("ARCHIVE", r#""$CARGO_TARGET_DIR"/dist/*.tar.gz"#)),
        ("checkout", command_with(&page, "--path")?),
        ("git", command_with(&page, "--git")?.replace("URL", r#""file://$PWD""#)),
    ];
    let install = |(name, script): (&str, String)| {
        let prefix = folder.join(name).join(".local");
        fs::create_dir_all(&prefix)?;
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script.replace("~/.local", r#""$CARGO_INSTALL_ROOT""#)]);
        // In the checkout's own folder, cargo would take its build for the clone's, and compile nothing.
        let build = if name == "git" { folder.join("target") } else { target()? };
        run(without_own_variables(&mut shell).env("CARGO_INSTALL_ROOT", &prefix).env("CARGO_TARGET_DIR", build))?;
        Ok(prefix.join("bin/steadyiam"))
    };
    ways.into_iter().map(install).collect()
}
