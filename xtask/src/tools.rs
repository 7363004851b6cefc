//! Installs the pinned test tools into `.tools`. This is the only step, apart from cargo's own, that uses the network.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{root, run};

/// What decides the folder's contents. It is installed again when this changes.
const PINS: &str = concat!(include_str!("../requirements.txt"), include_str!("../tools.py"));

pub(crate) fn install() -> Result<()> {
    let folder = root().join(".tools");
    let (stamp, python) = (folder.join("installed"), folder.join("venv/bin/python"));
    if python.exists() && fs::read_to_string(&stamp).is_ok_and(|installed| installed == PINS) {
        return Ok(());
    }
    eprintln!("[1/3] Creating a Python environment in .tools");
    run(Command::new("python3").args(["-m", "venv"]).arg(folder.join("venv")))
        .context("Python 3.10 or later is needed, with its venv module")?;
    eprintln!("[2/3] Installing moto");
    run(Command::new(&python).args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-r",
        "xtask/requirements.txt",
    ]))?;
    eprintln!("[3/3] Installing from conda-forge");
    run(Command::new(&python).arg("xtask/tools.py").arg(&folder))?;
    Ok(fs::write(stamp, PINS)?)
}
