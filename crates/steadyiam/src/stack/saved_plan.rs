//! A saved plan: reading it, and leaving in it what its apply needs.
//!
//! A plan is a zip file. Our note goes into an entry of its own, which the CLI ignores. Where stock must not apply the
//! plan, its copy of the lock file also gains a provider, so that `apply` finds it inconsistent; `show` still works.
//! OpenTofu can encrypt the whole file, and then the note goes in front, which leaves it unreadable to the CLI alone.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use steadyiam_converge::plan_note::{FORMAT, PlanNote};
use steadyiam_terraform::configuration::Configuration;
use steadyiam_terraform::evaluate::Source;
use steadyiam_terraform::state::StateFile;
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::files::path_in;
use super::source::source_in;

const NOTE_ENTRY: &str = "steadyiam.json";
const ROOT_MODULE: &str = "tfconfig/m-/";
const LOCK_ENTRY: &str = ".terraform.lock.hcl";
const GUARD: &str = "\nprovider \"terraform.local/steadyiam/apply-with-steadyiam-run\" {\n  version = \"1.0.0\"\n}\n";
pub(crate) const PREFIX: &[u8] = b"Use this plan with `steadyiam run`. ";

/// The note as it is saved in a plan. This is a stored format.
#[derive(Serialize, Deserialize)]
struct Envelope {
    format: u32,
    #[serde(rename = "memo")]
    note: PlanNote,
}

/// The part of the entry `tfplan` that `show -json` leaves out, and that we need: the workspace.
#[derive(prost::Message)]
struct Changes {
    #[prost(message, optional, tag = "13")]
    backend: Option<Backend>,
}

#[derive(prost::Message)]
struct Backend {
    #[prost(string, tag = "3")]
    workspace: String,
}

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(crate) struct SavedPlan {
    /// The plan without our guard, so that the CLI can use it.
    content: Vec<u8>,
    pub(crate) was_guarded: bool,
    pub(crate) note: Option<PlanNote>,
}

fn archive(content: &[u8]) -> Option<Archive<'_>> {
    ZipArchive::new(Cursor::new(content)).ok()
}

fn entry(archive: &mut Archive<'_>, name: &str) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    archive.by_name(name).ok()?.read_to_end(&mut content).ok().map(|_| content)
}

/// A copy of `archive` with these entries added or replaced.
fn rewritten(archive: &mut Archive<'_>, entries: &[(&str, Vec<u8>)]) -> io::Result<Vec<u8>> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        if entries.iter().all(|(name, _)| *name != file.name()) {
            writer.raw_copy_file(file)?;
        }
    }
    for (name, content) in entries {
        writer.start_file(*name, SimpleFileOptions::default())?;
        writer.write_all(content)?;
    }
    Ok(writer.finish()?.into_inner())
}

fn note_in(json: &[u8], path: &Path) -> Result<PlanNote> {
    let envelope = serde_json::from_slice::<Envelope>(json).ok().filter(|envelope| envelope.format <= FORMAT);
    let Envelope { format, mut note } =
        envelope.with_context(|| format!("{path:?} is damaged, or from a newer steadyiam. Make the plan again."))?;
    note.is_format_1 = format == 1;
    Ok(note)
}

impl SavedPlan {
    /// `None` if the file cannot be read. The CLI will report that itself.
    pub(crate) fn open(path: &Path) -> Result<Option<Self>> {
        let Ok(content) = fs::read(path) else { return Ok(None) };
        if let Some(rest) = content.strip_prefix(PREFIX) {
            let (note, plan) = rest.split_at(rest.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
            return Ok(Some(Self { content: plan.to_vec(), was_guarded: true, note: Some(note_in(note, path)?) }));
        }
        let Some(mut zip) = archive(&content) else {
            return Ok(Some(Self { content, was_guarded: false, note: None }));
        };
        let note = entry(&mut zip, NOTE_ENTRY).map(|note| note_in(&note, path)).transpose()?;
        let lock = entry(&mut zip, LOCK_ENTRY).unwrap_or_default();
        Ok(Some(match lock.strip_suffix(GUARD.as_bytes()) {
            Some(lock) => {
                Self { content: rewritten(&mut zip, &[(LOCK_ENTRY, lock.to_vec())])?, was_guarded: true, note }
            }
            None => Self { content, was_guarded: false, note },
        }))
    }

    /// False if the file is encrypted, or is not a plan at all.
    pub(crate) fn is_readable(&self) -> bool {
        archive(&self.content).is_some()
    }

    /// A temporary copy without the guard, for the CLI. Only this user can read it.
    pub(crate) fn unguarded(&self) -> Result<NamedTempFile> {
        let mut copy = NamedTempFile::new().context("cannot copy the plan; check TMPDIR")?;
        copy.write_all(&self.content).context("cannot copy the plan; check TMPDIR")?;
        Ok(copy)
    }

    /// The state that the plan starts from, after its refresh. `show` also takes a state file.
    pub(super) fn state(&self) -> Option<StateFile> {
        match archive(&self.content) {
            Some(mut zip) => StateFile::parse(&entry(&mut zip, "tfstate")?).ok(),
            None => StateFile::parse(&self.content).ok(),
        }
    }

    /// The state before the plan's refresh. It still has the resources that the refresh found to be gone.
    pub(super) fn previous_state(&self) -> Option<StateFile> {
        StateFile::parse(&entry(&mut archive(&self.content)?, "tfstate-prev")?).ok()
    }

    /// The configuration as it was when the plan was made.
    pub(super) fn configuration(&self) -> Option<Configuration> {
        let mut zip = archive(&self.content)?;
        let mut configuration = Configuration::default();
        let modules: Vec<Json> = serde_json::from_slice(&entry(&mut zip, "tfconfig/modules.json")?).ok()?;
        let folders: HashMap<_, _> = modules.iter().map(|one| (one["Key"].as_str(), one["Dir"].as_str())).collect();
        for path in zip.file_names().map(str::to_owned).collect::<Vec<_>>() {
            if let Some((key, name)) = path.strip_prefix("tfconfig/m-").and_then(|rest| rest.split_once('/')) {
                let folder = folders.get(&Some(key)).copied().flatten().filter(|_| !key.is_empty()).unwrap_or(".");
                configuration.add(key, &path_in(folder, name), &entry(&mut zip, &path)?);
            }
        }
        Some(configuration)
    }

    /// The plan's source, for the evaluator. Files that expressions read are not in a plan. They are taken from those
    /// of `folders` whose root module matches the plan's.
    pub(crate) fn source(&self, mut folders: Vec<PathBuf>) -> Option<Source> {
        let mut zip = archive(&self.content)?;
        let root =
            Vec::from_iter(zip.file_names().filter_map(|path| path.strip_prefix(ROOT_MODULE)).map(str::to_owned));
        for name in root {
            let content = entry(&mut zip, &format!("{ROOT_MODULE}{name}"))?;
            let file_in = |folder: &PathBuf| Some(folder.join(&name)).filter(|path| path.is_file());
            folders.retain(|folder| file_in(folder).is_some_and(|path| fs::read(path).is_ok_and(|own| own == content)));
        }
        let changes = entry(&mut zip, "tfplan")?;
        let backend = Changes::decode(&changes[..]).ok().and_then(|changes| changes.backend);
        let workspace = backend.map(|backend| backend.workspace).filter(|name| !name.is_empty());
        Some(Source { has_note: self.note.is_some(), ..source_in(folders, self.configuration()?, workspace) })
    }

    /// Leaves `note` in the plan at `path`. Returns whether the plan is guarded, so that only `steadyiam run` can apply
    /// it.
    pub(crate) fn annotate(path: &Path, note: PlanNote, guard: bool) -> Result<bool> {
        ensure!(path.is_file(), "{path:?} is not a regular file");
        let content = fs::read(path)?;
        let needed = guard || note.promises_removals();
        let note = serde_json::to_vec(&Envelope { format: FORMAT, note })?;
        let (annotated, guarded) = match archive(&content) {
            Some(mut zip) => {
                let lock = [entry(&mut zip, LOCK_ENTRY).unwrap_or_default(), GUARD.into()].concat();
                let entries = [(NOTE_ENTRY, note), (LOCK_ENTRY, lock)];
                (rewritten(&mut zip, &entries[..if guard { 2 } else { 1 }])?, guard)
            }
            None if needed => ([PREFIX, &note, b"\n", &content].concat(), true),
            None => return Ok(false),
        };
        // Written in place, so that the file keeps its owner and mode. A half-written file is no plan, and so is safe.
        fs::write(path, annotated)?;
        Ok(guarded)
    }
}
