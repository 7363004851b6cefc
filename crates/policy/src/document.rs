//! A parsed policy document.

use std::collections::{BTreeSet, HashSet};

use crate::json::{self, Member, Node, ParseError, Value};

/// The longest text that is parsed. No service stores a policy of a tenth of this size.
pub const MAX_BYTES: usize = 1 << 20;

/// Any JSON object, with the text that it came from. Whether a service would take it is for [`crate::check`] to say.
#[derive(Clone, Debug)]
pub struct Policy {
    text: String,
    pub(crate) root: Node,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        if text.len() > MAX_BYTES {
            return Err(ParseError::TooLarge);
        }
        if text.trim().is_empty() {
            return Err(ParseError::Empty);
        }
        let root = json::parse(text)?;
        if root.members().is_none() {
            return Err(ParseError::NotAnObject(root.type_name()));
        }
        Ok(Self { text: text.to_owned(), root })
    }

    /// A policy without statements, which stands in for one that is not there.
    pub fn empty() -> Self {
        Self::parse(r#"{"Statement":[]}"#).expect("a policy")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text to send to a service: what the author wrote, changed only as far as the services require. It is
    /// compact, since some count white space. `Version` comes first and `Statement` is a list, without which IAM is
    /// reported to "fail legacy parsing". A member that repeats another letter for letter is sent once.
    pub fn for_sending(&self) -> String {
        let mut members = without_copies(&self.root).members().unwrap_or_default().to_vec();
        members.sort_by_key(|member| member.name() != "Version");
        for member in members.iter_mut().filter(|member| member.name() == "Statement") {
            member.node = member.node.with(Value::Array(member.node.items().to_vec()));
        }
        self.root.with(Value::Object(members)).compact()
    }

    /// The principals of one type, such as `AWS`, in every statement's `Principal`.
    pub fn principals(&self, kind: &str) -> BTreeSet<&str> {
        self.values(|statement| statement.get("Principal")?.get(kind))
    }

    /// What every statement's `Resource` and `NotResource` list.
    pub fn resources(&self) -> BTreeSet<&str> {
        self.values(|statement| statement.get("Resource").or(statement.get("NotResource")))
    }

    /// The items of `Statement`, which can be a list or a single object.
    pub(crate) fn statements(&self) -> &[Node] {
        self.root.get("Statement").map(Node::items).unwrap_or_default()
    }

    fn values<'a>(&'a self, list: impl Fn(&'a Node) -> Option<&'a Node>) -> BTreeSet<&'a str> {
        self.statements().iter().filter_map(list).flat_map(Node::items).filter_map(Node::string).collect()
    }

    pub(crate) fn has_empty_principal(&self) -> bool {
        self.statements().iter().filter_map(|statement| statement.get("Principal")).any(Node::names_nobody)
    }

    pub(crate) fn names_a_principal(&self) -> bool {
        self.statements().iter().any(|statement| statement.get("Principal").or(statement.get("NotPrincipal")).is_some())
    }
}

fn without_copies(node: &Node) -> Node {
    match &node.value {
        Value::Array(items) => node.with(Value::Array(items.iter().map(without_copies).collect())),
        Value::Object(members) => {
            let mut names = HashSet::new();
            let has_repeats = !members.iter().all(|member| names.insert(member.name()));
            // Of several copies the last one stays, since some readers take the last of a repeated key.
            let mut seen = HashSet::new();
            let is_new =
                |member: &&Member| !has_repeats || seen.insert((member.name().to_owned(), member.node.compact()));
            let mut kept = Vec::from_iter(
                members.iter().rev().filter(is_new).map(|member| member.with(without_copies(&member.node))),
            );
            kept.reverse();
            node.with(Value::Object(kept))
        }
        _ => node.clone(),
    }
}
