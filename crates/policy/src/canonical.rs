//! The canonical form: two documents have the same one exactly when only their spelling differs.

use std::collections::{BTreeMap, BTreeSet};

use crate::grammar::{Kind, Rules, Slot};
use crate::json::{Node, Value};
use crate::{Dialect, Policy};

/// Whether only spelling differs. This is the only answer that may hide a diff.
pub fn same<'a>(a: &'a Policy, b: &'a Policy, dialect: impl Into<Dialect<'a>>) -> bool {
    a.text() == b.text() || Rules::new(dialect.into(), [a, b]).agree(Slot::Document, &a.root, &b.root)
}

/// A text that two policies share exactly when they are the [`same`]. Its form can change between releases.
pub fn fingerprint<'a>(policy: &'a Policy, dialect: impl Into<Dialect<'a>>) -> String {
    Rules::new(dialect.into(), [policy, policy]).form(Slot::Document, &policy.root).stable_text()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Text(String),
    /// A null, number or boolean in a place where quotes may matter.
    Literal(String),
    List(Vec<Form>),
    Set(BTreeSet<Form>),
    /// A key has several values where it was repeated.
    Map(BTreeMap<String, Vec<Form>>),
}

impl Form {
    /// Digests of this text are stored in states and journals, so its form must not change.
    fn stable_text(&self) -> String {
        fn joined<'a>(forms: impl IntoIterator<Item = &'a Form>) -> String {
            Vec::from_iter(forms.into_iter().map(Form::stable_text)).join(", ")
        }
        let quoted = |text: &str| {
            let escape = |c: char| if c == '\'' { c.to_string() } else { c.escape_debug().to_string() };
            format!("\"{}\"", text.chars().map(escape).collect::<String>())
        };
        match self {
            Self::Text(text) => format!("Text({})", quoted(text)),
            Self::Literal(text) => format!("Literal({})", quoted(text)),
            Self::List(items) => format!("List([{}])", joined(items)),
            Self::Set(items) => format!("Set({{{}}})", joined(items)),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, values)| format!("{}: [{}]", quoted(key), joined(values)));
                format!("Map({{{}}})", Vec::from_iter(entries).join(", "))
            }
        }
    }
}

impl Rules<'_> {
    pub(crate) fn agree(&self, slot: Slot, a: &Node, b: &Node) -> bool {
        self.form(slot, a) == self.form(slot, b)
    }

    pub(crate) fn form(&self, slot: Slot, node: &Node) -> Form {
        if let Slot::Principal { star_is_aws_star } = slot
            && self.is_star(node)
        {
            let star = Form::Text("*".to_owned());
            return if star_is_aws_star { map([("AWS".to_owned(), Form::Set(BTreeSet::from([star])))]) } else { star };
        }
        if let Some(entries) = self.entries(slot, node) {
            let meant = entries.into_iter().filter(|entry| !entry.void);
            return map(meant.map(|entry| (entry.key, self.form(entry.slot, &entry.member.node))));
        }
        match (slot, node.scalar()) {
            (Slot::Statements, _) => Form::Set(self.statements(node).into_iter().map(|(_, form)| form).collect()),
            (Slot::Values(kind), _) => {
                Form::Set(node.items().iter().map(|n| self.form(Slot::Value(kind), n)).collect())
            }
            (Slot::Value(kind), Some(text)) => Form::Text(self.value(kind, text)),
            (Slot::Principal { .. }, Some(text)) if node.string().is_some() => {
                Form::Text(self.value(Kind::AwsPrincipal, text))
            }
            _ => as_json(node),
        }
    }

    /// The statements that count, each with its index. Of repeated statements, only the first counts.
    pub(crate) fn statements(&self, list: &Node) -> Vec<(usize, Form)> {
        let mut seen = BTreeSet::new();
        let forms = list.items().iter().map(|statement| self.form(Slot::Statement, statement)).enumerate();
        forms.filter(|(_, form)| seen.insert(self.repeat_key(form))).collect()
    }

    /// A key that two statements share when one repeats the other. MinIO drops a repeat whatever its Sid.
    pub(crate) fn repeat_key(&self, statement: &Form) -> Form {
        let mut key = statement.clone();
        if let (true, Form::Map(members)) = (self.service.is_minio(), &mut key) {
            members.remove("Sid");
        }
        key
    }
}

fn map(pairs: impl IntoIterator<Item = (String, Form)>) -> Form {
    let mut members = BTreeMap::<String, Vec<Form>>::new();
    for (key, form) in pairs {
        members.entry(key).or_default().push(form);
    }
    Form::Map(members)
}

/// For what the grammar does not know, only JSON's own spelling is dropped: white space, escapes and key order.
fn as_json(node: &Node) -> Form {
    match &node.value {
        Value::Null | Value::Bare(_) => Form::Literal(node.compact()),
        Value::String(text) => Form::Text(text.decoded.clone()),
        Value::Array(items) => Form::List(items.iter().map(as_json).collect()),
        Value::Object(members) => map(members.iter().map(|member| (member.name().to_owned(), as_json(&member.node)))),
    }
}
