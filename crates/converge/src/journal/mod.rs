//! What an apply has begun and the state may not show: creates, added grants, and removals that it put off.
//!
//! Each is recorded before it is sent, so that the run after a crash can finish it. Each run writes a file of its own and
//! holds a lock on it, so a file that nobody has locked is a dead run's. Only an apply changes the folder.

mod entry;
mod file;
mod format_1;
mod provenance;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use steadyiam_catalog::{Grant, Link};

pub(crate) use entry::unix_seconds;
pub use entry::{Addition, Creation, Debt, Entry};
pub use file::parse;
use file::{Line, Writer};
pub use provenance::{RunStart, Stamp, Storage};

/// An entry that an earlier run left in the journal.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub entry: Entry,
    pub file: PathBuf,
    /// That run was in this folder, and nobody has written the state since.
    pub is_ours: bool,
    /// A resource in the state held its object or grant when this run began.
    pub(crate) was_held: bool,
    /// The user was told of it before approving this apply.
    pub is_named: bool,
    /// A create of this run has taken it up.
    is_claimed: bool,
}

/// How far an entry has to get before its request is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// It survives a crash of the process.
    PageCache,
    /// It survives a loss of power too, at the cost of a flush.
    Disk,
}

pub struct Journal {
    folder: PathBuf,
    here: RunStart,
    writer: Option<Writer>,
    own: BTreeMap<String, Entry>,
    /// The files of dead runs, which we keep locked so that no other run takes them up.
    dead_files: Vec<(PathBuf, File)>,
    pub(crate) leftovers: Vec<Leftover>,
}

fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")).collect()
}

pub fn is_empty(folder: &Path) -> bool {
    files_in(folder).is_empty()
}

/// Whether `grant` involves a name that the run generated. Nobody else knew that name, so the grant is the run's even
/// if its request got no answer.
fn has_generated_name(grant: &Grant, generated: &BTreeSet<String>) -> bool {
    let inline = if let Link::Inline { name, .. } = &grant.link { Some(name) } else { None };
    let mut names = grant.link.ends().map(|end| &end.name).chain(inline);
    // A policy is named by its ARN.
    names.any(|name| name.as_str().rsplit('/').next().is_some_and(|name| generated.contains(name)))
}

impl Journal {
    /// Reads what dead runs left in `folder`.
    pub fn open(folder: PathBuf, here: RunStart) -> io::Result<Self> {
        let mut dead_files = Vec::new();
        let mut leftovers = Vec::new();
        for path in files_in(&folder) {
            let file = File::open(&path)?;
            if file.try_lock().is_err() {
                continue;
            }
            let later = || io::Error::other(format!("{path:?} is from a newer steadyiam; upgrade to finish its apply"));
            let contents = parse(&fs::read(&path)?).ok_or_else(later)?;
            let is_last_writer = contents.provenance.is_last_writer(&here);
            let generated = |(entry, _): &(Entry, bool)| match entry {
                Entry::Creation(Creation { name, generated_for: Some(_), .. }) => Some(name.clone()),
                _ => None,
            };
            let generated = contents.entries.iter().filter_map(generated).collect();
            for (mut entry, is_disowned) in contents.entries {
                if let Entry::Addition(addition) = &mut entry {
                    addition.is_proved |= has_generated_name(&addition.grant, &generated);
                }
                let is_ours = is_last_writer && !is_disowned;
                leftovers.push(Leftover {
                    entry,
                    file: path.clone(),
                    is_ours,
                    was_held: false,
                    is_named: false,
                    is_claimed: false,
                });
            }
            dead_files.push((path, file));
        }
        Ok(Self { folder, here, writer: None, own: BTreeMap::new(), dead_files, leftovers })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn own(&self) -> impl Iterator<Item = &Entry> {
        self.own.values()
    }

    pub(crate) fn own_file(&self) -> Option<&Path> {
        self.writer.as_ref().map(|writer| writer.path.as_path())
    }

    fn writer(&mut self) -> io::Result<&Writer> {
        match &mut self.writer {
            Some(writer) => Ok(writer),
            none => Ok(none.insert(Writer::create(&self.folder, &self.here)?)),
        }
    }

    /// Appends `entry`, which replaces any entry of this run that has the same key.
    pub(crate) fn record(&mut self, entry: Entry, durability: Durability) -> io::Result<()> {
        let writer = self.writer()?;
        writer.append(Line::entry(&entry, false))?;
        if durability == Durability::Disk {
            writer.sync()?;
        }
        self.own.insert(entry.key(), entry);
        Ok(())
    }

    pub(crate) fn void(&mut self, key: &str) {
        if let Some((entry, writer)) = self.own.remove(key).zip(self.writer.as_ref()) {
            // If this fails, the next run names the entry, and finds nothing to do for it.
            let _ = writer.append(Line::void(&entry));
        }
    }

    /// Takes the dead runs' creates of one object that are `wanted`, and that the user was told of. No other create
    /// gets them afterwards.
    pub(crate) fn claim(&mut self, wanted: impl Fn(&Creation) -> bool) -> Vec<Creation> {
        let mut claimed = Vec::<Creation>::new();
        for leftover in self.leftovers.iter_mut().filter(|leftover| leftover.is_named && !leftover.is_claimed) {
            let Entry::Creation(creation) = &leftover.entry else { continue };
            if wanted(creation) && claimed.first().is_none_or(|first| first.name == creation.name) {
                leftover.is_claimed = true;
                claimed.push(creation.clone());
            }
        }
        claimed
    }

    /// Leaves only `remaining` for the next run, each with whether it is ours, and gives their file. They are written
    /// before anything is deleted. `stamp` is that of the state which this run leaves.
    pub(crate) fn close(self, remaining: &[(Entry, bool)], stamp: Stamp) -> io::Result<Option<PathBuf>> {
        let mut path = None;
        if !remaining.is_empty() {
            let writer = Writer::create(&self.folder, &RunStart { stamp: stamp.clone(), ..self.here })?;
            remaining.iter().try_for_each(|(entry, is_ours)| writer.append(Line::entry(entry, !is_ours)))?;
            writer.append(Line::ended(stamp)).and_then(|()| writer.sync())?;
            path = Some(writer.path);
        }
        let mut old = self.writer.iter().map(|writer| &writer.path).chain(self.dead_files.iter().map(|(path, _)| path));
        old.try_for_each(fs::remove_file).map(|()| path)
    }
}
