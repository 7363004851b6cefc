//! The files of a configuration and of its modules. A file is parsed only once a question needs it.

mod blocks;
mod expressions;
mod listing;
pub mod sensitivity;

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::Mode;
use crate::address::{within, without_keys};
use crate::state::StateFile;
use blocks::Contents;
pub use blocks::Declared;
pub use listing::Listed;
use listing::Term;

/// How many steps are followed through locals that refer to each other.
const DEEPEST_LOCAL: usize = 4;

#[derive(Clone, Default)]
pub struct Configuration(Vec<File>);

struct File {
    /// The module's address, such as `module.a.module.b`. Empty for the root.
    module: String,
    /// The path from the root module's folder.
    path: String,
    is_json: bool,
    text: String,
    /// Parsed on first use. `None` if the file does not parse.
    contents: OnceLock<Option<Contents>>,
}

/// Every run of characters that could be a type's name.
pub fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.contains('_'))
}

impl Clone for File {
    fn clone(&self) -> Self {
        Self {
            module: self.module.clone(),
            path: self.path.clone(),
            is_json: self.is_json,
            text: self.text.clone(),
            contents: OnceLock::new(),
        }
    }
}

impl File {
    fn contents(&self) -> Option<&Contents> {
        self.contents.get_or_init(|| Contents::parse(&self.module, &self.text, self.is_json)).as_ref()
    }
}

impl Configuration {
    /// Adds a file. `key` is its module's key in core's manifest, such as `a.b`, and is empty for the root.
    pub fn add(&mut self, key: &str, path: &str, content: &[u8]) {
        let module = Vec::from_iter(key.split_terminator('.').map(|call| format!("module.{call}"))).join(".");
        let text = encoding_rs::UTF_8.decode(content).0.into_owned();
        self.0.push(File {
            module,
            path: path.to_owned(),
            is_json: path.ends_with(".json"),
            text,
            contents: OnceLock::new(),
        });
    }

    /// The module, path and text of each file.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.0.iter().map(|file| (file.module.as_str(), file.path.as_str(), file.text.as_str()))
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|file| file.text.as_str())
    }

    /// Every word in the files that could be a type's name. `None` if a name could be hidden by a Unicode escape.
    pub fn words(&self) -> Option<BTreeSet<String>> {
        static ESCAPED_LETTER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\\[uU]00(0000)?(3[0-9]|5[fF]|[67])").expect("a valid pattern"));
        let words: BTreeSet<&str> = self.0.iter().flat_map(|file| words_in(&file.text)).collect();
        let plain = !self.0.iter().any(|file| ESCAPED_LETTER.is_match(&file.text));
        plain.then(|| words.into_iter().map(str::to_owned).collect())
    }

    fn mentioning(&self, word: &str) -> impl Iterator<Item = &File> {
        self.0.iter().filter(move |file| file.text.contains(word))
    }

    /// The path of one of the root module's files.
    pub fn first_of_root(&self) -> Option<&str> {
        self.files()
            .filter(|(module, ..)| module.is_empty())
            .map(|(_, path, _)| path)
            .min_by_key(|path| (!path.ends_with("main.tf"), *path))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.mentioning(word).next().is_some()
    }

    /// The blocks in the files that mention `word`.
    pub fn declared(&self, word: &str) -> impl Iterator<Item = &Declared> {
        self.mentioning(word).filter_map(File::contents).flat_map(|contents| &contents.blocks)
    }

    /// Whether every file that mentions `word` parses, so that [`Self::declared`] misses nothing.
    pub fn is_understood(&self, word: &str) -> bool {
        self.mentioning(word).all(|file| file.contents().is_some())
    }

    /// Whether a resource of this type sets `argument`. A file that cannot be parsed counts if it has both words.
    pub fn sets(&self, type_name: &str, argument: &str) -> bool {
        let has = |file: &File, wanted: &str| words_in(&file.text).any(|word| word == wanted);
        let sets =
            |block: &Declared| block.mode == Mode::Resource && block.type_name == type_name && block.sets(argument);
        let mut candidates = self.mentioning(argument).filter(|file| has(file, argument) && has(file, type_name));
        candidates.any(|file| file.contents().is_none_or(|contents| contents.blocks.iter().any(sets)))
    }

    /// Whether a `removed` block names the instance at `address`, or a module that holds it.
    pub fn is_removed(&self, address: &str) -> bool {
        let address = without_keys(address) + ".";
        let mut removed = self.mentioning("removed").filter_map(File::contents).flat_map(|contents| &contents.removed);
        removed.any(|from| address.starts_with(&format!("{from}.")))
    }

    /// The strings that `argument` of `block` lists, as far as literals, locals and references into `state` tell.
    /// `module` is the instance of the block's module, with its keys.
    pub fn listed(&self, block: &Declared, argument: &str, module: &str, state: &StateFile) -> Listed {
        let mut listed = Listed { members: BTreeSet::new(), is_complete: true };
        let mut pending = Vec::from_iter(block.terms(argument).iter().map(|term| (term, 0)));
        while let Some((term, depth)) = pending.pop() {
            match term {
                Term::Literal(text) => listed.members.extend([text.clone()]),
                Term::Reference { address, attribute } => {
                    let found = listing::stored(state, &within(module, address), attribute);
                    listed.is_complete &= found.is_some();
                    listed.members.extend(found);
                }
                Term::Local(name) => match self.local(&without_keys(module), name).filter(|_| depth < DEEPEST_LOCAL) {
                    Some(terms) => pending.extend(terms.iter().map(|term| (term, depth + 1))),
                    None => listed.is_complete = false,
                },
                Term::Opaque => listed.is_complete = false,
            }
        }
        listed
    }

    /// The terms of a local. `None` if it is not declared, or an override file gives it a second value.
    fn local(&self, module: &str, name: &str) -> Option<&[Term]> {
        let files = self.mentioning("locals").filter(|file| file.module == module);
        let mut found = files.filter_map(|file| file.contents()?.locals.get(name));
        found.next().filter(|_| found.next().is_none()).map(Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configuration(key: &str, name: &str, text: &str) -> Configuration {
        let mut configuration = Configuration::default();
        configuration.add(key, name, text.as_bytes());
        configuration
    }

    #[test]
    fn ignore_changes_is_read_in_every_form() {
        let hcl =
            |list: &str| ("a.tf", format!("resource \"t\" \"r\" {{\n lifecycle {{ ignore_changes = {list} }}\n}}"));
        let json = |list: &str| {
            (
                "a.tf.json",
                format!(r#"{{"resource": {{"t": {{"r": {{"lifecycle": [{{"ignore_changes": {list}}}]}}}}}}}}"#),
            )
        };
        for ((name, text), ignores) in [
            (hcl("all"), true),
            (hcl("[tags, users]"), true),
            (hcl(r#"["users"]"#), true),
            (hcl("[users[0].name]"), true),
            (hcl(r#"[tags["users"]]"#), false),
            (json(r#""all""#), true),
            (json(r#"["users"]"#), true),
            (json(r#"["tags"]"#), false),
        ] {
            let configuration = configuration("", name, &text);
            assert_eq!(configuration.declared("").next().unwrap().ignores("users"), ignores, "{text}");
        }
    }

    #[test]
    fn a_list_is_told_as_far_as_literals_and_references_go() {
        let state =
            br#"{"version": 4, "resources": [{"module": "module.m[0]", "mode": "managed", "type": "t", "name": "u",
            "instances": [{"index_key": "k", "attributes": {"name": "stored"}}]}]}"#;
        let state = StateFile::parse(state).unwrap();
        for (expression, members, is_complete) in [
            (r#"["a", t.u["k"].name]"#, "a stored", true),
            (r#"toset(concat(local.some, ["c"]))"#, "b c", true),
            (r#"["a", var.other]"#, "a", false),
            (r#"[t.u["absent"].name]"#, "", false),
            ("local.circular", "", false),
            ("null", "", true),
        ] {
            let text = format!(
                "locals {{\n some = [\"b\"]\n circular = local.circular\n}}\nresource \"t\" \"r\" {{ users = {expression} }}"
            );
            let configuration = configuration("m", "a.tf", &text);
            let listed =
                configuration.listed(configuration.declared("").next().unwrap(), "users", "module.m[0]", &state);
            assert_eq!((Vec::from_iter(listed.members).join(" ").as_str(), listed.is_complete), (members, is_complete));
        }
    }

    #[test]
    fn a_removed_block_covers_its_instances_and_what_its_module_holds() {
        let configuration = configuration("m", "a.tf", "removed { from = t.r }\nremoved { from = module.inner }");
        let removed = ["module.m[0].t.r[1]", "module.m.module.inner.t.x", "module.m.t.r2", "t.r"];
        assert_eq!(removed.map(|address| configuration.is_removed(address)), [true, true, false, false]);
    }
}
