//! A document being merged, and how stock writes it out.

use serde_json::{Map, Value as Json};
use steadyiam_converge::as_go_writes;
use steadyiam_terraform::{Diagnostic, Result, StringSet};

pub(super) const STATEMENT_KEYS: [&str; 9] =
    ["Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Principal", "NotPrincipal", "Condition"];

/// Its members are in the order of [`STATEMENT_KEYS`], with unknown ones last.
pub(super) type Statement = Map<String, Json>;

#[derive(Default)]
pub(super) struct Document {
    pub(super) version: String,
    pub(super) id: String,
    pub(super) statements: Vec<Statement>,
    pub(super) unknown: Map<String, Json>,
}

fn sid(statement: &Statement) -> Option<&str> {
    statement.get("Sid")?.as_str()
}

impl Document {
    /// Fails if a Sid is already in `taken`.
    pub(super) fn claim_sids(&self, taken: &mut StringSet, place: &str) -> Result<()> {
        match self.statements.iter().filter_map(sid).find(|sid| !taken.insert((*sid).to_owned())) {
            Some(sid) => Err(Diagnostic::error(
                format!("Duplicate Sid {sid:?} in {place}"),
                "Remove it, or give each statement its own.",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.version = other.version.max(std::mem::take(&mut self.version));
        if !other.id.is_empty() {
            self.id = other.id;
        }
        self.unknown.extend(other.unknown);
        for statement in other.statements {
            match sid(&statement).and_then(|new| self.statements.iter().position(|old| sid(old) == Some(new))) {
                Some(index) => self.statements[index] = statement,
                None => self.statements.push(statement),
            }
        }
    }

    /// The document's text, indented and minified.
    pub(super) fn render(self) -> (String, String) {
        let mut root = Map::new();
        root.insert("Version".to_owned(), self.version.into());
        if !self.id.is_empty() {
            root.insert("Id".to_owned(), self.id.into());
        }
        if !self.statements.is_empty() {
            root.insert("Statement".to_owned(), self.statements.into_iter().map(Json::Object).collect());
        }
        root.extend(self.unknown);
        let root = Json::Object(root);
        (as_go_writes(&format!("{root:#}")), as_go_writes(&root.to_string()))
    }
}

pub(super) fn one_or_many(mut values: Vec<String>) -> Json {
    if values.len() == 1 { values.remove(0).into() } else { values.into() }
}

pub(super) fn descending(mut values: Vec<String>) -> Vec<String> {
    values.sort_by(|a, b| b.cmp(a));
    values
}
