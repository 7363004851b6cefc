//! A child's standard error: its log, which goes on into ours, and its panic message if it crashes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use serde_json::{Map, Value as Json};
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
pub(super) async fn drain(stderr: ChildStderr, hides_bodies: Arc<AtomicBool>) -> String {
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
            log(&if hides_bodies.load(Ordering::Relaxed) { without_bodies(&line).into() } else { line });
        }
    }
    panic.join("\n")
}

/// An entry without the bodies of HTTP calls. A line in no such form is cut where a JSON document could start.
fn without_bodies(line: &str) -> String {
    let Ok(mut entry) = serde_json::from_str::<Map<String, Json>>(line) else {
        return line.split_once('{').map_or(line.to_owned(), |(start, _)| format!("{start}(not shown)"));
    };
    for (_, value) in entry.iter_mut().filter(|(key, _)| key.ends_with(".body")) {
        *value = "(not shown)".into();
    }
    Json::Object(entry).to_string()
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
