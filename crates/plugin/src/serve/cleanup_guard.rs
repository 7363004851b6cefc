//! Cleaning up after a kill that this process cannot catch.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// A script that waits for its input to close, which happens however we end. It then kills the process and removes the
/// folder.
const WATCHER: &str = r#"read -r line; [ -z "$2" ] || kill -9 "$2"; rm -rf -- "$1""#;

/// A folder, and any process that listens there, neither of which is to outlive this process.
pub struct CleanupGuard {
    watcher: Child,
    pub folder: TempDir,
}

impl CleanupGuard {
    /// A new folder that only this user can enter.
    pub fn private() -> io::Result<Self> {
        Self::new(super::private_folder()?, None)
    }

    pub(crate) fn new(folder: TempDir, process: Option<u32>) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHER, "steadyiam-cleanup"]).arg(folder.path()).args(process.map(|id| id.to_string()));
        // In a group of its own, so that it survives a signal to ours.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { watcher: command.spawn()?, folder })
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        let _ = self.watcher.kill();
        let _ = self.watcher.wait();
    }
}
