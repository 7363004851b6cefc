//! A child's standard error: its log, which goes on to `TF_LOG`, and its last words if it crashes.

use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStderr;
use tracing::Level;

const LINES_KEPT: usize = 8;

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "@level")]
    level: String,
}

/// Reads to the end. Gives the start of a Go panic if there was one; log lines can hold secrets, so those are not kept.
pub(super) async fn drain(stderr: ChildStderr) -> String {
    let (mut lines, mut panic) = (BufReader::new(stderr).split(b'\n'), Vec::new());
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        let panicking = !panic.is_empty() || line.starts_with("panic: ") || line.starts_with("fatal error: ");
        if panicking && panic.len() < LINES_KEPT {
            panic.push(line.to_string());
        }
        if line.contains(crate::calls::LOGGED_AS) {
            crate::calls::count_one();
        }
        if tracing::enabled!(Level::ERROR) {
            log(&line);
        }
    }
    panic.join("\n")
}

fn log(line: &str) {
    match serde_json::from_str::<Entry>(line).map(|entry| entry.level).as_deref() {
        Ok("error") => tracing::error!("{line}"),
        Ok("warn") => tracing::warn!("{line}"),
        Ok("info") => tracing::info!("{line}"),
        Ok("trace") => tracing::trace!("{line}"),
        _ => tracing::debug!("{line}"),
    }
}
