//! `cargo xtask docs`.

use std::{fs, io};

use steadyiam_testkit::{reference, tools};

fn main() -> io::Result<()> {
    let folder = tools::project_root().join(reference::FOLDER);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    for (path, text) in reference::pages() {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}
