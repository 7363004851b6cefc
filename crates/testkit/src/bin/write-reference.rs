//! `cargo xtask docs`. Its one argument is the `steadyiam` binary.

use std::path::PathBuf;
use std::{fs, io};

use steadyiam_testkit::{reference, tools};

fn main() -> io::Result<()> {
    let steadyiam = PathBuf::from(std::env::args_os().nth(1).expect("the path of steadyiam"));
    let (root, pages) = (tools::project_root(), reference::pages(&steadyiam));
    if root.join(reference::PROVIDERS_FOLDER).exists() {
        fs::remove_dir_all(root.join(reference::PROVIDERS_FOLDER))?;
    }
    for (path, text) in pages {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, text)?;
    }
    Ok(())
}
