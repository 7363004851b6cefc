//! The README, the docs and the examples say what is so.

mod examples;
mod text;

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;
use steadyiam_testkit::tools::project_root;

/// The texts of the files in a folder of the project, by their paths in it.
fn files(folder: &str) -> BTreeMap<String, String> {
    let folder = project_root().join(folder);
    let all =
        walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    all.map(|entry| {
        (entry.path().strip_prefix(&folder).unwrap().display().to_string(), fs::read_to_string(entry.path()).unwrap())
    })
    .collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(project_root().join(path)).unwrap()
}

fn pages() -> BTreeMap<String, String> {
    let docs = files("docs").into_iter().map(|(path, text)| (format!("docs/{path}"), text));
    docs.chain(["README.md", "ARCHITECTURE.md"].map(|path| (path.to_owned(), read(path)))).collect()
}

/// The language and the text of each code block.
fn all_blocks() -> Vec<(String, String)> {
    let fence = Regex::new(r"(?s)```(\w*)\n(.*?)```").unwrap();
    pages()
        .values()
        .flat_map(|text| fence.captures_iter(text).map(|block| (block[1].to_owned(), block[2].to_owned())))
        .collect()
}

pub(crate) fn blocks(language: &str) -> Vec<String> {
    let all = Vec::from_iter(all_blocks().into_iter().filter(|block| block.0 == language).map(|block| block.1));
    assert!(!all.is_empty(), "{language}");
    all
}
