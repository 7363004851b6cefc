//! A module's files as one set of blocks, whichever syntax they have, and with override files laid over the others.

mod body;
mod json;
mod native;

use std::collections::{HashMap, HashSet};

use super::outcome::{Gap, Outcome, Place, Stop};
pub(super) use body::{Argument, Body, Nested, Origin, Written};

/// Given a resource's type and a name in it, says whether that is a nested block. JSON syntax does not show it.
pub(super) type IsBlock<'a> = &'a dyn Fn(&str, &str) -> bool;

/// The blocks by their addresses, such as `var.a`, `output.b`, `module.c`, `data.t.d`, `t.e` and `provider.p.alias`.
/// All locals are the arguments of `local`.
pub(super) struct Module {
    pub(super) blocks: HashMap<String, Body>,
    pub(super) folder: String,
    /// The error of a file that does not parse. That file may declare what seems to be missing.
    unread: Option<Gap>,
}

impl Module {
    /// Succeeds if every file was parsed, so that a block which is missing is certainly not declared.
    pub(super) fn require_whole(&self) -> Outcome<()> {
        self.unread.clone().map_or(Ok(()), |gap| Err(Stop::Unknown(gap)))
    }

    /// `files` has each file's path and text.
    pub(super) fn parse(files: &[(&str, &str)], is_block: IsBlock<'_>) -> Result<Self, Gap> {
        // Only OpenTofu loads a `.tofu` file, and it then passes over the `.tf` file of that name.
        let paths: HashSet<&str> = files.iter().map(|(path, _)| *path).collect();
        let is_shadowed = |path: &str| {
            path.rsplit_once(".tf").is_some_and(|(stem, rest)| paths.contains(format!("{stem}.tofu{rest}").as_str()))
        };
        let mut loaded = Vec::from_iter(files.iter().filter(|(path, _)| !is_shadowed(path)));
        loaded.sort_by_key(|(path, _)| (is_override(path), *path));
        let mut blocks: HashMap<String, Body> = HashMap::new();
        let mut unread = None;
        for (path, text) in loaded {
            let parsed =
                if path.ends_with(".json") { json::parse(path, text, is_block) } else { native::parse(path, text) };
            let found = match parsed.map_err(|line| unparsed(path, line)) {
                Ok(found) => found,
                // An override file could change any block, so nothing in the module is certain.
                Err(gap) if is_override(path) => return Err(gap),
                Err(gap) => {
                    unread = Some(gap);
                    continue;
                }
            };
            for block in found {
                if let Some(address) = address_of(&block) {
                    blocks.entry(address).or_default().lay_over(block.body);
                }
            }
        }
        let folder = files.first().and_then(|(path, _)| path.rsplit_once('/')).map_or(".", |(folder, _)| folder);
        Ok(Self { blocks, folder: folder.to_owned(), unread })
    }
}

pub(super) fn unparsed(path: &str, line: usize) -> Gap {
    Gap::new("steadyiam cannot parse this").at(|| Some(Place { file: path.into(), line }))
}

fn is_override(path: &str) -> bool {
    let stem = path.trim_end_matches(".json").rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.rsplit('/').next() == Some("override") || stem.ends_with("_override")
}

fn address_of(Nested { kind, labels, body }: &Nested) -> Option<String> {
    let labels = labels.join(".");
    Some(match kind.as_str() {
        "locals" => "local".to_owned(),
        "variable" => format!("var.{labels}"),
        "resource" => labels,
        "provider" => match body.arguments.get("alias").and_then(Argument::as_word) {
            Some(alias) => format!("provider.{labels}.{alias}"),
            None => format!("provider.{labels}"),
        },
        "data" | "module" | "output" => format!("{kind}.{labels}"),
        _ => return None,
    })
}
