//! A record of each create, made before it is sent, so that the apply after a crash can take over what the dead one made.
//!
//! Each run appends JSON lines to a file of its own, and holds a lock on it. A file that nobody has locked is a dead run's.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use steadyiam_plugin::{Diagnostic, Result, locked};

const FORMAT: u64 = 1;

/// A stored format. It holds names, and no document or secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Empty if it was not known.
    pub account: String,
    /// A resource type, or a kind of link.
    pub kind: String,
    /// The object's name, or the names at a link's two ends.
    pub names: Vec<String>,
    /// For a generated name, the digest of the configuration that it was generated for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated_for: Option<String>,
    /// In Unix seconds.
    pub at: i64,
}

#[derive(Serialize, Deserialize)]
struct Line {
    format: u64,
    #[serde(flatten)]
    entry: Option<Entry>,
    /// The create was refused, so the entry before with these names stands for nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    void: bool,
}

/// Until it is opened, it records nothing. Clones are the same journal.
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Option<Open>>>);

struct Open {
    folder: PathBuf,
    own: Option<(PathBuf, File)>,
    dead: Vec<(PathBuf, File)>,
    /// Made by a dead run, and neither in the state nor taken over.
    orphans: Vec<Entry>,
    /// Made or taken over by this run, or by a dead one and in the state.
    accounted: Vec<Entry>,
}

impl Entry {
    fn is_about(&self, other: &Self) -> bool {
        (&self.account, &self.kind, &self.names) == (&other.account, &other.kind, &other.names)
    }
}

/// The entries in a journal's text. A line that a crash tore is passed over; `None` if one is of a later format.
pub fn entries(text: &[u8]) -> Option<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    for line in text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok()) {
        match line.entry {
            _ if line.format > FORMAT => return None,
            Some(entry) if line.void => {
                drop(entries.iter().rposition(|other| other.is_about(&entry)).map(|at| entries.remove(at)))
            }
            entry => entries.extend(entry),
        }
    }
    Some(entries)
}

impl Open {
    fn append(&mut self, entry: &Entry, void: bool) -> io::Result<&File> {
        let (_, file) = match &mut self.own {
            Some(own) => own,
            none => {
                DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
                let path = self.folder.join(format!(
                    "{}-{}.jsonl",
                    jiff::Timestamp::now().as_microsecond(),
                    std::process::id()
                ));
                let file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(&path)?;
                file.lock()?;
                none.insert((path, file))
            }
        };
        let line = serde_json::to_string(&Line { format: FORMAT, entry: Some(entry.clone()), void })?;
        file.write_all(format!("{line}\n").as_bytes())?;
        Ok(file)
    }
}

impl Journal {
    /// Reads what dead runs left in `folder`. `is_held` says what the state holds.
    pub fn open(&self, folder: PathBuf, is_held: impl Fn(&Entry) -> bool) -> io::Result<()> {
        let (mut dead, mut all) = (Vec::new(), Vec::<Entry>::new());
        let mut paths: Vec<PathBuf> =
            fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths.into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")) {
            let file = File::open(&path)?;
            if file.try_lock().is_ok() {
                let later =
                    || io::Error::other(format!("{path:?} is from a newer steadyiam; upgrade to finish its apply"));
                all.extend(entries(&fs::read(&path)?).ok_or_else(later)?);
                dead.push((path, file));
            }
        }
        // Of several runs that tried one create, the first says since when the object can be ours.
        let mut seen = std::collections::HashSet::new();
        all.retain(|entry| seen.insert((entry.account.clone(), entry.kind.clone(), entry.names.clone())));
        let (accounted, orphans) = all.into_iter().partition(is_held);
        *locked(&self.0) = Some(Open { folder, own: None, dead, orphans, accounted });
        Ok(())
    }

    /// `durably` also guards against a loss of power, for a create that cannot simply be repeated.
    pub fn record(&self, entry: Entry, durably: bool) -> Result<()> {
        let mut open = locked(&self.0);
        let Some(open) = open.as_mut() else { return Ok(()) };
        open.append(&entry, false).and_then(|file| if durably { file.sync_data() } else { Ok(()) }).map_err(
            |error| {
                let detail = format!("{:?}: {error}. Nothing was created. Make that folder writable.", open.folder);
                Diagnostic::error(
                    format!("Cannot record the create of {} {:?}", entry.kind, entry.names.join("/")),
                    detail,
                )
            },
        )?;
        open.orphans.retain(|orphan| !orphan.is_about(&entry));
        open.accounted.push(entry);
        Ok(())
    }

    /// The create of `entry` was refused.
    pub fn void(&self, entry: &Entry) {
        if let Some(open) = locked(&self.0).as_mut() {
            open.accounted.retain(|other| !other.is_about(entry));
            // If this fails, the next run finds that the object is older than the entry, or not there.
            let _ = open.append(entry, true);
        }
    }

    /// Claims the first orphan that is `wanted`. No other create will get it.
    pub fn take(&self, wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let mut open = locked(&self.0);
        let open = open.as_mut()?;
        let entry = open.orphans.remove(open.orphans.iter().position(wanted)?);
        open.accounted.push(entry.clone());
        Some(entry)
    }

    pub fn orphans(&self) -> Vec<Entry> {
        locked(&self.0).as_ref().map(|open| open.orphans.clone()).unwrap_or_default()
    }

    pub fn accounted(&self) -> Vec<Entry> {
        locked(&self.0).as_ref().map(|open| open.accounted.clone()).unwrap_or_default()
    }

    /// Leaves only `remaining` for the next run. They are written before anything is deleted.
    pub fn close(&self, remaining: &[Entry]) -> io::Result<()> {
        let Some(mut open) = locked(&self.0).take() else { return Ok(()) };
        let old: Vec<_> = open.own.take().into_iter().chain(open.dead.drain(..)).collect();
        remaining.iter().try_for_each(|entry| open.append(entry, false).map(drop))?;
        open.own.iter().try_for_each(|(_, file)| file.sync_data())?;
        old.iter().try_for_each(|(path, _)| fs::remove_file(path))
    }
}
