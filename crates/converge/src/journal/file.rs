//! One run's file: JSON lines, of which the last about an entry counts. The first line is rewritten as a heartbeat.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::format_1;
use super::provenance::{Provenance, RunStart, Stamp};

const FORMAT: u64 = 2;
const HEARTBEAT: Duration = Duration::from_millis(20);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Line {
    format: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    alive: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    began: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<Entry>,
    /// The entry is withdrawn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    void: bool,
    /// The entry is an earlier run's, and could not be shown to be this state's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    disowned: bool,
}

impl Line {
    pub(super) fn entry(entry: &Entry, disowned: bool) -> Self {
        Self { entry: Some(entry.clone()), disowned, ..Self::default() }
    }

    pub(super) fn void(entry: &Entry) -> Self {
        Self { void: true, ..Self::entry(entry, false) }
    }

    pub(super) fn ended(stamp: Stamp) -> Self {
        Self { ended: Some(stamp), ..Self::default() }
    }

    fn text(self) -> io::Result<String> {
        Ok(serde_json::to_string(&Self { format: FORMAT, ..self })? + "\n")
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub(super) provenance: Provenance,
    /// In the order of their first lines, each with whether it is disowned.
    pub entries: Vec<(Entry, bool)>,
}

#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

/// Parses one journal file. A line that a crash cut short is skipped. `None` if a line is of a later format.
pub fn parse(text: &[u8]) -> Option<Contents> {
    let mut provenance = Provenance::default();
    let mut entries = Vec::new();
    let mut places = std::collections::HashMap::new();
    for bytes in text.split(|byte| *byte == b'\n') {
        let Ok(Versioned { format }) = serde_json::from_slice(bytes) else { continue };
        if format > FORMAT {
            return None;
        }
        let Ok(line) = serde_json::from_slice::<Line>(bytes) else { continue };
        provenance = Provenance {
            folder: line.folder.unwrap_or(provenance.folder),
            began: line.began.unwrap_or(provenance.began),
            ended: line.ended.or(provenance.ended),
            alive: line.alive.unwrap_or(provenance.alive),
        };
        let Some(entry) = line.entry.or_else(|| format_1::entry(bytes)) else { continue };
        let at = *places.entry(entry.key()).or_insert(entries.len());
        entries.resize(entries.len().max(at + 1), None);
        entries[at] = (!line.void).then_some((entry, line.disowned));
    }
    Some(Contents { provenance, entries: entries.into_iter().flatten().collect() })
}

/// A file that this run writes. It is locked until it is dropped, which is how other runs know that this one is alive.
pub(super) struct Writer {
    pub(super) path: PathBuf,
    file: Arc<File>,
}

/// The first line. It can be rewritten in place, since a time in milliseconds always has 13 digits.
fn heartbeat() -> io::Result<String> {
    Line { alive: Some(jiff::Timestamp::now().as_millisecond()), ..Line::default() }.text()
}

impl Writer {
    pub(super) fn create(folder: &Path, here: &RunStart) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let path = folder.join(format!("{}-{}.jsonl", jiff::Timestamp::now().as_microsecond(), std::process::id()));
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        file.lock()?;
        (&file).write_all(heartbeat()?.as_bytes())?;
        let writer = Self { path, file: Arc::new(file) };
        writer.append(Line {
            folder: Some(here.folder.clone()),
            began: Some(here.stamp.clone()),
            ..Line::default()
        })?;
        // After `kill -9`, this is what tells the run's own writes of a local state from later ones.
        let file = Arc::downgrade(&writer.file);
        std::thread::Builder::new().spawn(move || {
            while file
                .upgrade()
                .is_some_and(|file| heartbeat().and_then(|line| file.write_all_at(line.as_bytes(), 0)).is_ok())
            {
                std::thread::sleep(HEARTBEAT);
            }
        })?;
        Ok(writer)
    }

    pub(super) fn append(&self, line: Line) -> io::Result<()> {
        (&*self.file).write_all(line.text()?.as_bytes())
    }

    /// Flushes to disk, so that the lines survive a loss of power and not only a crash.
    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(lines: &[&str]) -> Vec<String> {
        parse(lines.join("\n").as_bytes()).unwrap().entries.iter().map(|(entry, _)| entry.to_string()).collect()
    }

    #[test]
    fn format_1_is_read_without_its_void_and_torn_lines() {
        let lines = [
            r#"{"format":1,"account":"1","kind":"aws_iam_role","names":["a"],"generated_for":"d","at":5}"#,
            r#"{"format":1,"account":"","kind":"membership","names":["u","h"],"at":6}"#,
            r#"{"format":1,"account":"1","kind":"membership","names":["u","g"],"at":6}"#,
            r#"{"format":1,"account":"1","kind":"membership","names":["u","g"],"at":6,"void":true}"#,
            r#"{"format":1,"acc"#,
        ];
        assert_eq!(names(&lines), [r#"aws_iam_role "a" in account 1"#, r#"the membership in group "h" of user "u""#]);
    }

    #[test]
    fn format_2_is_fixed() {
        let lines = [
            r#"{"format":2,"alive":1800000000000}"#,
            r#"{"format":2,"folder":"f","began":{"lineage":"l","serial":3}}"#,
            r#"{"format":2,"entry":{"create":{"type":"aws_iam_role","name":"a","scope":{"home":{"account":"1"}},"at":5,"generated_for":"g","content":"c","receipt":null,"is_made":true,"label":null}}}"#,
            r#"{"format":2,"entry":{"add":{"grant":{"link":["inline","iam:role","a","p"],"scope":{"home":{"block":"b"}}},"at":6,"content":"c","is_proved":true}},"disowned":true}"#,
            r#"{"format":2,"entry":{"debt":{"grant":{"link":["document","resource","arn"],"scope":{"home":"global"}},"at":7,"content":"c","site":{"home":{"account":"1"},"region":"r"},"restricts":false,"resource":["t",{"id":"i"}]}}}"#,
            r#"{"format":2,"ended":{"lineage":"l","serial":4}}"#,
        ];
        for line in lines {
            assert_eq!(serde_json::from_str::<Line>(line).unwrap().text().unwrap(), format!("{line}\n"));
        }
        let Contents { provenance, entries } = parse(lines.join("\n").as_bytes()).unwrap();
        assert_eq!(
            (provenance.alive, provenance.began.serial, provenance.ended.unwrap().serial),
            (1_800_000_000_000, 3, 4)
        );
        assert_eq!(entries[0].0.key(), r#"create ["aws_iam_role","a",{"home":{"account":"1"}}]"#);
        assert_eq!(Vec::from_iter(entries.iter().map(|(_, disowned)| *disowned)), [false, true, false]);
    }

    #[test]
    fn a_later_format_is_refused() {
        assert_eq!(parse(br#"{"format":3,"entry":"other"}"#), None);
    }
}
