//! What the evaluator needs beside a plan's JSON: the modules' source, the workspace, and the files that they read.

use std::path::PathBuf;
use std::{fs, io};

use steadyiam_terraform::configuration::Configuration;
use steadyiam_terraform::evaluate::{Files, LARGEST_VALUE, Source};

use crate::input::read_at_most;

/// A root module's folder.
struct Folder(PathBuf);

/// The folders that the plan can have been made in. A file counts only if it is the same in all of them.
struct Folders(Vec<Folder>);

impl Folders {
    fn agreed<T: PartialEq>(&self, ask: impl Fn(&Folder) -> Option<T>) -> Option<T> {
        let mut answers = self.0.iter().map(ask);
        let first = answers.next()?;
        answers.all(|other| other == first).then_some(first)?
    }
}

impl Files for Folders {
    fn read(&self, path: &str) -> Option<String> {
        self.agreed(|folder| folder.read(path))
    }

    fn exists(&self, path: &str) -> Option<bool> {
        self.agreed(|folder| folder.exists(path))
    }
}

impl Folder {
    fn read(&self, path: &str) -> Option<String> {
        // Opening a pipe or a device could block, or never end.
        self.exists(path).filter(|exists| *exists)?;
        String::from_utf8(read_at_most(&self.0.join(path), LARGEST_VALUE as u64).ok()??).ok()
    }

    fn exists(&self, path: &str) -> Option<bool> {
        match fs::metadata(self.0.join(path)) {
            // The CLI expands `~` to the home of the user who planned, which we cannot know.
            _ if path.starts_with('~') => None,
            Ok(found) => found.is_file().then_some(true),
            Err(error) => (error.kind() == io::ErrorKind::NotFound).then_some(false),
        }
    }
}

pub(crate) fn source_in(folders: Vec<PathBuf>, configuration: Configuration, workspace: Option<String>) -> Source {
    Source {
        configuration,
        workspace,
        files: Box::new(Folders(folders.into_iter().map(Folder).collect())),
        has_note: false,
    }
}
