//! What one file declares, in the native or the JSON syntax: its resources, data sources, locals and `removed` blocks.

use std::collections::BTreeMap;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use serde_json::Value as Json;

use super::listing::{self, Term};
use crate::Mode;
use crate::address::{within, without_keys};

const MODES: [(Mode, &str); 2] = [(Mode::Resource, "resource"), (Mode::Data, "data")];

#[derive(Default)]
pub(super) struct Contents {
    pub(super) blocks: Vec<Declared>,
    pub(super) locals: BTreeMap<String, Vec<Term>>,
    /// The addresses that `removed` blocks name.
    pub(super) removed: Vec<String>,
}

/// A `resource` or `data` block.
pub struct Declared {
    pub mode: Mode,
    pub type_name: String,
    pub address: String,
    /// The arguments and the nested blocks, by name.
    arguments: Arguments,
    lifecycle: Lifecycle,
}

#[derive(Default)]
struct Lifecycle {
    /// The top-level names in `ignore_changes`, or `all`.
    ignored: Vec<String>,
    has_triggers: bool,
    creates_first: bool,
}

type Arguments = BTreeMap<String, Vec<Term>>;

impl Declared {
    /// Whether the block has this argument. Its value can still be null.
    pub fn sets(&self, argument: &str) -> bool {
        self.arguments.contains_key(argument)
    }

    /// Whether `ignore_changes` covers the argument, or a part of it.
    pub fn ignores(&self, argument: &str) -> bool {
        self.lifecycle.ignored.iter().any(|name| name == argument || name == "all" || name == "*")
    }

    /// Whether the block has `replace_triggered_by`.
    pub fn has_replace_triggers(&self) -> bool {
        self.lifecycle.has_triggers
    }

    /// Whether the block itself has `create_before_destroy = true`. It can also inherit that from a dependent block.
    pub fn creates_before_destroy(&self) -> bool {
        self.lifecycle.creates_first
    }

    pub(super) fn terms(&self, argument: &str) -> &[Term] {
        self.arguments.get(argument).map_or(&[], Vec::as_slice)
    }

    fn new(module: &str, mode: Mode, [type_name, name]: [&str; 2], arguments: Arguments, lifecycle: Lifecycle) -> Self {
        let address = within(module, &format!("{}{type_name}.{name}", if mode == Mode::Data { "data." } else { "" }));
        Self { mode, type_name: type_name.to_owned(), address, arguments, lifecycle }
    }
}

impl Contents {
    pub(super) fn parse(module: &str, text: &str, is_json: bool) -> Option<Self> {
        Some(if is_json {
            Self::of_json(module, &serde_json::from_str(text).ok()?)
        } else {
            Self::of_hcl(module, &crate::syntax::parse_body(text).ok()?.tree)
        })
    }

    fn of_hcl(module: &str, file: &Body) -> Self {
        let mut contents = Self::default();
        for (mode, keyword) in MODES {
            for block in file.get_blocks(keyword) {
                let [type_name, name] = &block.labels[..] else { continue };
                let setting = |name| block.body.get_blocks("lifecycle").find_map(|one| one.body.get_attribute(name));
                let lifecycle = Lifecycle {
                    ignored: setting("ignore_changes").map(|list| first_names(&list.value)).unwrap_or_default(),
                    has_triggers: setting("replace_triggered_by").is_some(),
                    creates_first: setting("create_before_destroy")
                        .is_some_and(|one| one.value.as_bool() == Some(true)),
                };
                contents.blocks.push(Declared::new(
                    module,
                    mode,
                    [type_name, name],
                    hcl_arguments(&block.body),
                    lifecycle,
                ));
            }
        }
        contents.locals = file.get_blocks("locals").flat_map(|block| hcl_arguments(&block.body)).collect();
        let from = |body: &Body| listing::address(body.get_attribute("from")?.value.as_traversal()?);
        let removed = file.get_blocks("removed").filter_map(|block| from(&block.body));
        contents.removed = removed.map(|from| within(module, &without_keys(&from))).collect();
        contents
    }

    fn of_json(module: &str, file: &Json) -> Self {
        let mut contents = Self::default();
        for (mode, keyword) in MODES {
            for (type_name, named) in within_key(file, keyword) {
                for (name, body) in members(named) {
                    let setting = |name| within_key(body, "lifecycle").filter(move |(key, _)| *key == name);
                    let names = setting("ignore_changes").flat_map(|(_, list)| items(list)).filter_map(Json::as_str);
                    let lifecycle = Lifecycle {
                        ignored: names.map(first_name).collect(),
                        has_triggers: setting("replace_triggered_by").next().is_some(),
                        creates_first: setting("create_before_destroy").any(|(_, value)| *value == true),
                    };
                    contents.blocks.push(Declared::new(
                        module,
                        mode,
                        [type_name, name],
                        json_arguments(body),
                        lifecycle,
                    ));
                }
            }
        }
        contents.locals =
            within_key(file, "locals").map(|(name, value)| (name.to_owned(), listing::of_json(value))).collect();
        let removed =
            within_key(file, "removed").filter(|(key, _)| *key == "from").filter_map(|(_, from)| from.as_str());
        contents.removed = removed.map(|from| within(module, &without_keys(from))).collect();
        contents
    }
}

fn first_name(path: &str) -> String {
    path.split(['.', '[']).next().unwrap_or_default().to_owned()
}

fn first_names(list: &Expression) -> Vec<String> {
    match list {
        Expression::Array(items) => items.iter().flat_map(first_names).collect(),
        Expression::Traversal(traversal) => first_names(&traversal.expr),
        Expression::Variable(name) => vec![name.as_str().to_owned()],
        Expression::String(path) => vec![first_name(path)],
        _ => Vec::new(),
    }
}

fn hcl_arguments(body: &Body) -> Arguments {
    let blocks = body.blocks().map(|block| match block.labels.first() {
        Some(label) if block.has_ident("dynamic") => label.as_str(),
        _ => block.ident.as_str(),
    });
    let attributes = body.attributes().map(|attribute| (attribute.key.as_str(), listing::of_hcl(&attribute.value)));
    let all = attributes.chain(blocks.map(|name| (name, vec![Term::Opaque])));
    all.map(|(name, terms)| (name.to_owned(), terms)).collect()
}

fn json_arguments(body: &Json) -> Arguments {
    let dynamic = within_key(body, "dynamic").map(|(name, _)| (name, vec![Term::Opaque]));
    let all = members(body).map(|(name, value)| (name, listing::of_json(value))).chain(dynamic);
    all.map(|(name, terms)| (name.to_owned(), terms)).collect()
}

/// In JSON syntax, each level can be one object or a list of them.
fn items(level: &Json) -> &[Json] {
    level.as_array().map_or(std::slice::from_ref(level), Vec::as_slice)
}

pub(super) fn members(level: &Json) -> impl Iterator<Item = (&str, &Json)> {
    items(level).iter().filter_map(Json::as_object).flatten().map(|(key, value)| (key.as_str(), value))
}

fn within_key<'a>(level: &'a Json, wanted: &'a str) -> impl Iterator<Item = (&'a str, &'a Json)> {
    members(level).filter(move |(key, _)| *key == wanted).flat_map(|(_, inner)| members(inner))
}
