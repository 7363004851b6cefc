//! What the apply of a saved plan needs to know of the run that made it, since core does not plan again what is unchanged.
//!
//! A stored format. It holds only digests, since it can stand beside an encrypted plan.

mod format_1;
mod from_plan;
mod promises;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use steadyiam_catalog::{Grant, Home, ObjectId, Scope};

use crate::digest;
use crate::ledger::{Fate, Hold};
use crate::principals::Rewrites;
pub(crate) use promises::{Promise, Promises};

pub const FORMAT: u32 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanNote {
    /// Not serialised: a saved plan has the format's number beside the note.
    #[serde(skip)]
    pub is_format_1: bool,
    /// The grants that the plan's creates and updates will hold.
    keep: BTreeSet<String>,
    /// By type and grant, those that a state only seems to mirror, and that the configuration lists.
    confirmed: BTreeSet<String>,
    /// By type and grant, those that a state lists while the resource's new list is known only after apply.
    possible: BTreeSet<String>,
    /// The grants that no resource holds, and that the plan said it would remove.
    strays: BTreeSet<String>,
    /// The objects that the plan deletes.
    #[serde(rename = "doomed")]
    deleted: BTreeSet<String>,
    renamed: BTreeSet<String>,
    /// The objects whose name or path was not known, and whose id and ARN were planned as unchanged.
    unchanged_ids: BTreeSet<String>,
    /// The disabled users that the plan enables.
    enabled: BTreeSet<String>,
    /// The journal's entries that were named with the plan.
    named: BTreeSet<String>,
    #[serde(rename = "replacements")]
    pub(crate) approved: Approved,
    /// The plan was neither targeted nor refresh-only.
    pub is_full: bool,
}

/// What the plan said about the objects that it deletes or replaces.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Approved {
    pub(crate) promises: Promises,
    pub(crate) rewrites: Rewrites,
}

impl Approved {
    /// Whether the plan announced a write that stock would not make.
    pub(crate) fn needs_us(&self) -> bool {
        self.promises.has(&[Promise::PutBack, Promise::PutBackIfKept]) || self.rewrites.has_any()
    }
}

/// `grant` as the note keys it. An unknown scope has no name that would hold in the next run, so it is stored as any
/// scope.
fn in_stored_scope(grant: &Grant) -> Grant {
    if grant.scope.is_resolved() { grant.clone() } else { anywhere(grant) }
}

fn anywhere(grant: &Grant) -> Grant {
    Grant { link: grant.link.clone(), scope: Scope { home: Home::Unresolved(String::new()), region: None } }
}

fn key_digest(type_name: &str, grant: &Grant) -> String {
    digest(&format!("{type_name}{}", grant.stable_key()))
}

impl PlanNote {
    fn has(&self, digests: &BTreeSet<String>, type_name: &str, grant: &Grant) -> bool {
        match self.is_format_1 {
            _ if digests.is_empty() => false,
            true => format_1::digests(grant).iter().any(|key_digest| digests.contains(key_digest)),
            false => {
                digests.contains(&key_digest(type_name, grant))
                    || digests.contains(&key_digest(type_name, &anywhere(grant)))
            }
        }
    }

    pub(crate) fn promising(self, approved: Approved) -> Self {
        Self { approved, ..self }
    }

    /// A plan has raised the hold of a resource of `type_name`.
    pub(crate) fn raised(&mut self, type_name: &str, grant: &Grant, hold: Hold) {
        let (digests, type_name) = match hold {
            Hold::Holds => (&mut self.confirmed, type_name),
            Hold::May => (&mut self.possible, type_name),
            _ => (&mut self.keep, ""),
        };
        digests.insert(key_digest(type_name, &in_stored_scope(grant)));
    }

    pub(crate) fn keeps(&self, grant: &Grant) -> bool {
        self.has(&self.keep, "", grant)
    }

    /// The hold of a resource of `type_name` whose state lists `grant`.
    pub(crate) fn hold_of(&self, type_name: &str, grant: &Grant) -> Hold {
        let noted = [(&self.confirmed, Hold::Holds), (&self.possible, Hold::May)];
        noted
            .into_iter()
            .find(|(digests, _)| self.has(digests, type_name, grant))
            .map_or(Hold::Mirrors, |(_, hold)| hold)
    }

    pub(crate) fn announce(&mut self, stray: &Grant) {
        self.strays.insert(key_digest("", &in_stored_scope(stray)));
    }

    pub(crate) fn has_announced(&self, stray: &Grant) -> bool {
        self.has(&self.strays, "", stray)
    }

    pub(crate) fn expect(&mut self, object: &ObjectId, fate: &Fate) {
        if *fate == Fate::ToDelete { &mut self.deleted } else { &mut self.renamed }
            .insert(digest(&object.stable_key()));
    }

    pub(crate) fn fate(&self, object: &ObjectId) -> Option<Fate> {
        let key_digest = if self.is_format_1 { format_1::object_digest(object) } else { digest(&object.stable_key()) };
        let renamed = || self.renamed.contains(&key_digest).then_some(Fate::ToRename(None));
        self.deleted.contains(&key_digest).then_some(Fate::ToDelete).or_else(renamed)
    }

    pub(crate) fn plan_unchanged_id(&mut self, object: &ObjectId) {
        self.unchanged_ids.insert(digest(&object.stable_key()));
    }

    pub(crate) fn has_unchanged_id(&self, object: &ObjectId) -> bool {
        self.unchanged_ids.contains(&digest(&object.stable_key()))
    }

    pub(crate) fn plan_to_enable(&mut self, user: &ObjectId) {
        self.enabled.insert(digest(&user.stable_key()));
    }

    pub(crate) fn enables(&self, user: &ObjectId) -> bool {
        self.enabled.contains(&digest(&user.stable_key()))
    }

    pub(crate) fn name(&mut self, entry_key: &str) {
        self.named.insert(digest(entry_key));
    }

    /// A release that wrote format 1 named all that its journal had.
    pub(crate) fn has_named(&self, entry_key: &str) -> bool {
        self.is_format_1 || self.named.contains(&digest(entry_key))
    }

    /// Whether an apply without the note would leave something that the plan said it would remove.
    pub fn promises_removals(&self) -> bool {
        !self.strays.is_empty() || !self.named.is_empty() || self.approved.promises.is_needed_to_delete()
    }
}

#[cfg(test)]
mod tests {
    use steadyiam_catalog::{ObjectKind, Relation};

    use super::*;

    #[test]
    fn the_stored_form_is_fixed() {
        let scope = Scope { home: Home::Account("1".to_owned()), region: None };
        let grant = Relation::InlinePolicies(ObjectKind::Role).of("r", scope).grant("p");
        let mut note = PlanNote::default();
        note.raised("t", &grant, Hold::Planned);
        note.raised("t", &grant, Hold::Holds);
        let key = r#"[["inline","iam:role","r","p"],{"home":{"account":"1"}}]"#;
        let stored = serde_json::json!({
            "keep": [digest(key)], "confirmed": [digest(&format!("t{key}"))], "possible": [], "strays": [], "doomed": [],
            "renamed": [], "unchanged_ids": [], "enabled": [], "named": [], "is_full": false,
            "replacements": {
                "promises": {"ties": {}, "returning": [], "in_the_way": [], "bounding": []},
                "rewrites": {"replaced": [], "due": {}, "if_unchanged": {}},
            },
        });
        assert_eq!(serde_json::to_value(&note).unwrap(), stored);
    }
}
