//! A block's arguments and nested blocks, in one form for both syntaxes, each with its place in the source.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use hcl_edit::expr::{Expression, Traversal, TraversalOperator};
use hcl_edit::visit::{self, Visit};
use serde_json::Value as Json;

use crate::evaluate::outcome::Place;

/// The text that spans refer to: a file, or a string in one.
pub(crate) struct Origin {
    pub(crate) text: String,
    start: Place,
    line_ends: OnceCell<Vec<usize>>,
}

pub(crate) enum Written {
    Native(Expression),
    /// A value in JSON syntax, where each string is a template.
    Json(Json),
}

pub(crate) struct Argument {
    pub(crate) written: Written,
    pub(crate) origin: Rc<Origin>,
    pub(super) offset: usize,
}

#[derive(Default)]
pub(crate) struct Body {
    pub(crate) arguments: BTreeMap<String, Argument>,
    pub(crate) blocks: Vec<Nested>,
    /// Where the block begins. Known only in the native syntax.
    pub(crate) start: Option<Place>,
}

pub(crate) struct Nested {
    pub(crate) kind: String,
    pub(crate) labels: Vec<String>,
    pub(crate) body: Body,
}

impl Origin {
    pub(crate) fn of_file(path: &str, text: &str) -> Rc<Self> {
        Rc::new(Self { text: text.to_owned(), start: Place { file: path.into(), line: 1 }, line_ends: OnceCell::new() })
    }

    /// The origin of a template in a JSON string. All of it is on one line of the file, even if it has line breaks.
    pub(crate) fn in_string(start: Place, text: &str) -> Self {
        Self { text: text.to_owned(), start, line_ends: Vec::new().into() }
    }

    pub(crate) fn place(&self, offset: usize) -> Place {
        let ends = self.line_ends.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        Place { file: self.start.file.clone(), line: self.start.line + ends.partition_point(|end| *end < offset) }
    }
}

impl Argument {
    pub(crate) fn place(&self) -> Place {
        self.origin.place(self.offset)
    }

    /// The argument's text, if it is a keyword, a bool or a plain string.
    pub(crate) fn as_word(&self) -> Option<&str> {
        let word = |flag: bool| if flag { "true" } else { "false" };
        match &self.written {
            Written::Native(Expression::Variable(name)) => Some(name.as_str()),
            Written::Native(other) => other.as_str().or(other.as_bool().map(word)),
            Written::Json(json) => json.as_str().or(json.as_bool().map(word)),
        }
    }

    /// Adds the start of each reference in the argument to `found`: up to three names, joined by dots.
    pub(crate) fn references(&self, found: &mut BTreeSet<String>) {
        match &self.written {
            Written::Native(expression) => References(found).visit_expr(expression),
            Written::Json(json) => References(found).visit_json(json),
        }
    }
}

struct References<'a>(&'a mut BTreeSet<String>);

impl References<'_> {
    fn visit_json(&mut self, json: &Json) {
        match json {
            Json::Array(items) => items.iter().for_each(|item| self.visit_json(item)),
            Json::Object(members) => members.values().for_each(|member| self.visit_json(member)),
            Json::String(text) if text.contains("${") => {
                self.visit_template(&hcl_edit::parser::parse_template(text).unwrap_or_default());
            }
            // `depends_on` has bare references.
            Json::String(text) => hcl_edit::parser::parse_expr(text).iter().for_each(|bare| self.visit_expr(bare)),
            _ => {}
        }
    }
}

impl Visit for References<'_> {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        let names = traversal.operators.iter().map_while(|step| match step.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            _ => None,
        });
        if let Some(root) = traversal.expr.as_variable() {
            self.0.insert(Vec::from_iter([root.as_str()].into_iter().chain(names).take(3)).join("."));
        }
        visit::visit_traversal(self, traversal);
    }
}

impl Nested {
    /// The type of the blocks that this one makes: its label if it is `dynamic`, and else its own.
    pub(crate) fn name(&self) -> &str {
        self.labels.first().filter(|_| self.kind == "dynamic").unwrap_or(&self.kind)
    }
}

impl Body {
    /// The place of the body's first argument, at any depth.
    pub(crate) fn first_place(&self) -> Option<Place> {
        let own = self.arguments.values().map(Argument::place);
        own.chain(self.blocks.iter().filter_map(|block| block.body.first_place())).min_by_key(|place| place.line)
    }

    pub(crate) fn word(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_word()
    }

    pub(crate) fn block(&self, kind: &str) -> Option<&Self> {
        self.blocks.iter().find(|block| block.kind == kind).map(|block| &block.body)
    }

    pub(crate) fn sets(&self, name: &str) -> bool {
        self.arguments.contains_key(name) || self.blocks.iter().any(|block| block.name() == name)
    }

    pub(crate) fn references(&self, found: &mut BTreeSet<String>) {
        self.arguments.values().for_each(|argument| argument.references(found));
        self.blocks.iter().for_each(|block| block.body.references(found));
    }

    /// Applies an override. An argument replaces that of its name, and a block all those of its type. `lifecycle` is
    /// merged instead.
    pub(super) fn lay_over(&mut self, over: Self) {
        self.blocks.retain(|block| block.kind == "lifecycle" || !over.sets(block.name()));
        over.blocks.iter().for_each(|block| drop(self.arguments.remove(block.name())));
        self.arguments.extend(over.arguments);
        self.start = self.start.take().or(over.start);
        for block in over.blocks {
            match self.blocks.iter_mut().find(|own| own.kind == "lifecycle" && block.kind == "lifecycle") {
                Some(own) => own.body.lay_over(block.body),
                None => self.blocks.push(block),
            }
        }
    }
}
