//! The shape of the code, as ARCHITECTURE.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree};

type Module = Vec<String>;

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

#[test]
fn the_pure_crates_need_no_sdk_and_no_runtime() {
    for name in ["policy", "terraform", "catalog", "access"] {
        let arguments = ["tree", "--offline", "--prefix=none", "--edges=normal,dev,build", "--package"];
        let tree = Command::new(env!("CARGO")).args(arguments).arg(format!("steadyiam-{name}")).output().unwrap();
        assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
        let tree = String::from_utf8(tree.stdout).unwrap();
        assert!(tree.lines().any(|line| line.starts_with("serde")), "{tree}");
        let impure = ["tokio", "aws-", "hyper", "reqwest", "steadyiam-testkit"];
        assert_eq!(tree.lines().find(|line| impure.iter().any(|start| line.starts_with(start))), None, "{name}");
    }
}

/// The paths that one file names, each with the name that a `use` gives it. Unit tests are left out.
#[derive(Default)]
struct Mentions(Vec<(Module, Option<String>)>);

impl Mentions {
    fn add(&mut self, start: Module, tree: &UseTree) {
        let then = |name: &syn::Ident| [start.clone(), vec![name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add(then(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add(start.clone(), tree)),
            UseTree::Name(name) => self.0.push((then(&name.ident), Some(name.ident.to_string()))),
            UseTree::Rename(rename) => self.0.push((then(&rename.ident), Some(rename.rename.to_string()))),
            UseTree::Glob(_) => self.0.push((start, None)),
        }
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push((path.segments.iter().map(|segment| segment.ident.to_string()).collect(), None));
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

struct Crate(BTreeMap<Module, Mentions>);

impl Crate {
    fn parse(files: impl IntoIterator<Item = (PathBuf, String)>) -> Self {
        let parse = |(path, text): (PathBuf, String)| {
            let mut module =
                Module::from_iter(path.with_extension("").iter().map(|step| step.to_str().unwrap().to_owned()));
            module.retain(|step| !["mod", "lib", "main"].contains(&step.as_str()));
            let mut mentions = Mentions::default();
            syn::parse_file(&text).unwrap().items.iter().for_each(|item: &Item| mentions.visit_item(item));
            (module, mentions)
        };
        Self(
            files
                .into_iter()
                .map(parse)
                .filter(|(module, _)| module.last().is_none_or(|name| name != "tests"))
                .collect(),
        )
    }

    /// The module that defines what `path` names in `from`, through any re-exports.
    fn resolve(&self, from: &Module, path: &[String]) -> Module {
        let Some((step, rest)) = path.split_first() else { return from.clone() };
        let child = [&from[..], std::slice::from_ref(step)].concat();
        let imported = self.0[from].0.iter().find(|(path, name)| name.as_ref() == Some(step) && path[0] != *step);
        match (step.as_str(), imported) {
            ("crate", _) => self.resolve(&Vec::new(), rest),
            ("super", _) => self.resolve(&from[..from.len() - 1].to_vec(), rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some((path, _))) => self.resolve(from, &[path, rest].concat()),
            (_, None) => from.clone(),
        }
    }

    /// The imports between sibling modules that lie on a cycle. A module and its submodules count as one.
    fn in_cycles(&self) -> BTreeSet<String> {
        let mut edges = BTreeSet::new();
        for (from, mentions) in &self.0 {
            for (path, _) in mentions.0.iter().filter(|(path, _)| ["crate", "super"].contains(&path[0].as_str())) {
                let to = self.resolve(from, path);
                if let Some(fork) = from.iter().zip(&to).position(|(one, other)| one != other) {
                    edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
                }
            }
        }
        loop {
            let (starts, ends): (BTreeSet<String>, BTreeSet<String>) = edges.iter().cloned().unzip();
            if edges.extract_if(.., |(from, to)| !ends.contains(from) || !starts.contains(to)).count() == 0 {
                return edges.into_iter().map(|(from, to)| format!("{from} -> {to}")).collect();
            }
        }
    }
}

fn sources(name: &str) -> Vec<(PathBuf, String)> {
    let root = crates().join(name).join("src");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let rust = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    rust.map(|path| (path.strip_prefix(&root).unwrap().to_owned(), fs::read_to_string(&path).unwrap())).collect()
}

const SHIPPED: [&str; 9] =
    ["access", "aws", "catalog", "converge", "minio", "plugin", "policy", "steadyiam", "terraform"];

#[test]
fn no_modules_of_a_crate_import_each_other() {
    let example = [("lib.rs", "pub use a::A;"), ("a.rs", "use crate::b::B;"), ("b.rs", "fn f(_: crate::A) {}")];
    assert_eq!(Crate::parse(example.map(|(path, text)| (path.into(), text.to_owned()))).in_cycles().len(), 2);
    let cycles = SHIPPED.map(|name| (name, Crate::parse(sources(name)).in_cycles()));
    assert!(cycles.iter().all(|(_, found)| found.is_empty()), "{cycles:#?}");
}

/// A provider's own types have to say their names once, where they are declared.
#[test]
fn only_the_catalog_and_declarations_name_a_type() {
    let is_type = |word: &str| {
        steadyiam_catalog::spec(word).is_some() || ["aws_", "aws_iam_", "minio_", "_policy"].contains(&word)
    };
    for name in SHIPPED.into_iter().filter(|name| *name != "catalog") {
        for (path, text) in sources(name).into_iter().filter(|(path, _)| !path.ends_with("tests.rs")) {
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let mut quoted = code.split('"').skip(1).step_by(2);
            let found = quoted.find(|word| is_type(word)).filter(|_| !code.contains("Declaration::new("));
            assert_eq!(found, None, "{name}: {path:?}");
        }
    }
}
