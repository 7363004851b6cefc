//! The files of a configuration and of its modules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use regex::Regex;
use serde_json::Value as Json;
use steadyiam_plugin::stand_in::Mode;

const ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

#[derive(Default)]
pub(crate) struct Configuration(Vec<File>);

struct File {
    /// Such as `module.a.module.b.`, and empty for the root.
    module: String,
    is_json: bool,
    text: String,
}

/// A `resource` or `data` block.
pub(crate) struct Declared {
    pub(crate) mode: Mode,
    pub(crate) type_name: String,
    pub(crate) address: String,
    /// The names of its arguments and blocks.
    pub(crate) arguments: BTreeSet<String>,
}

/// Every run of characters that could be a type's name.
pub(super) fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.contains('_'))
}

impl Configuration {
    pub(crate) fn read(folder: &Path, data_folder: &Path) -> io::Result<Self> {
        let mut configuration = Self::default();
        for (key, module) in modules(folder, data_folder)? {
            for entry in fs::read_dir(module)? {
                let path = entry?.path();
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if !name.starts_with('.') && ENDINGS.iter().any(|ending| name.ends_with(ending)) && path.is_file() {
                    configuration.add(&key, &name, &fs::read(&path)?);
                }
            }
        }
        Ok(configuration)
    }

    /// `key` is the module's, as core's manifest has it.
    pub(super) fn add(&mut self, key: &str, name: &str, content: &[u8]) {
        let module = key.split_terminator('.').map(|call| format!("module.{call}.")).collect();
        let text = encoding_rs::UTF_8.decode(content).0.into_owned();
        self.0.push(File { module, is_json: name.ends_with(".json"), text });
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|file| file.text.as_str())
    }

    /// `None` if a name could be hiding behind an escape.
    pub(super) fn words(&self) -> Option<BTreeSet<String>> {
        static ESCAPED_LETTER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\\[uU]00(0000)?(3[0-9]|5[fF]|[67])").expect("a valid pattern"));
        let words: BTreeSet<&str> = self.0.iter().flat_map(|file| words_in(&file.text)).collect();
        let plain = !self.0.iter().any(|file| ESCAPED_LETTER.is_match(&file.text));
        plain.then(|| words.into_iter().map(str::to_owned).collect())
    }

    /// The blocks in the files that mention `word`.
    pub(crate) fn declared(&self, word: &str) -> Vec<Declared> {
        self.0.iter().filter(|file| file.text.contains(word)).filter_map(File::declared).flatten().collect()
    }

    /// Whether a resource of this type sets `argument`. A file that cannot be parsed does, if it has both words.
    pub(super) fn sets(&self, type_name: &str, argument: &str) -> bool {
        let has =
            |file: &File, wanted: &str| file.text.contains(wanted) && words_in(&file.text).any(|word| word == wanted);
        let sets = |block: &Declared| {
            block.mode == Mode::Resource && block.type_name == type_name && block.arguments.contains(argument)
        };
        let mut candidates = self.0.iter().filter(|file| has(file, argument) && has(file, type_name));
        candidates.any(|file| file.declared().is_none_or(|blocks| blocks.iter().any(sets)))
    }
}

/// The key and folder of the root and of every module that `init` found, local ones too.
fn modules(folder: &Path, data_folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let manifest: Json = match fs::read(data_folder.join("modules/modules.json")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Json::Null,
        manifest => serde_json::from_slice(&manifest?)?,
    };
    let module = |entry: &Json| Some((entry["Key"].as_str()?.to_owned(), folder.join(entry["Dir"].as_str()?)));
    let called = manifest["Modules"].as_array().into_iter().flatten().filter_map(module);
    // The manifest keeps modules that are no longer called, and whose folders may be gone.
    let called = called.filter(|(key, folder)| !key.is_empty() && folder.exists());
    Ok([(String::new(), folder.to_owned())].into_iter().chain(called).collect())
}

impl File {
    fn declared(&self) -> Option<Vec<Declared>> {
        let modes = [(Mode::Resource, "resource"), (Mode::Data, "data")];
        let mut all = Vec::new();
        let mut add = |mode: Mode, type_name: &str, name: &str, arguments: BTreeSet<String>| {
            let address = format!("{}{}{type_name}.{name}", self.module, if mode == Mode::Data { "data." } else { "" });
            all.push(Declared { mode, type_name: type_name.to_owned(), address, arguments });
        };
        if self.is_json {
            let root: Json = serde_json::from_str(&self.text).ok()?;
            for (mode, keyword) in modes {
                for (type_name, named) in
                    members(&root).filter(|(key, _)| *key == keyword).flat_map(|(_, types)| members(types))
                {
                    members(named).for_each(|(name, body)| add(mode, type_name, name, json_arguments(body)));
                }
            }
        } else {
            let body = hcl_edit::parser::parse_body(&self.text).ok()?;
            for (mode, keyword) in modes {
                for block in body.get_blocks(keyword) {
                    if let [type_name, name] = &block.labels[..] {
                        add(mode, type_name, name, hcl_arguments(&block.body));
                    }
                }
            }
        }
        Some(all)
    }
}

fn hcl_arguments(body: &hcl_edit::structure::Body) -> BTreeSet<String> {
    let blocks = body.blocks().map(|block| match block.labels.first() {
        Some(label) if block.has_ident("dynamic") => label.as_str(),
        _ => block.ident.as_str(),
    });
    body.attributes().map(|attribute| attribute.key.as_str()).chain(blocks).map(str::to_owned).collect()
}

fn json_arguments(body: &Json) -> BTreeSet<String> {
    let dynamic = members(body).filter(|(key, _)| *key == "dynamic").flat_map(|(_, blocks)| members(blocks));
    members(body).chain(dynamic).map(|(key, _)| key.to_owned()).collect()
}

/// In JSON syntax, each level can be an object or a list of objects.
fn members(level: &Json) -> impl Iterator<Item = (&str, &Json)> {
    let objects =
        level.as_array().map_or(std::slice::from_ref(level), Vec::as_slice).iter().filter_map(Json::as_object);
    objects.flatten().map(|(key, value)| (key.as_str(), value))
}
