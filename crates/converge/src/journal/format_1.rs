//! The lines of format 1, which had only IAM's creates and links, and nothing that proves whose they are.

use serde::Deserialize;
use steadyiam_catalog::ObjectKind::{Group, Policy, Role, User};
use steadyiam_catalog::{Home, Relation, Scope};

use super::entry::{Addition, Creation, Entry};

const LINKS: [(&str, Relation); 7] = [
    ("user_inline_policy", Relation::InlinePolicies(User)),
    ("group_inline_policy", Relation::InlinePolicies(Group)),
    ("role_inline_policy", Relation::InlinePolicies(Role)),
    ("user_attachment", Relation::AttachedPolicies(User, Policy)),
    ("group_attachment", Relation::AttachedPolicies(Group, Policy)),
    ("role_attachment", Relation::AttachedPolicies(Role, Policy)),
    ("membership", Relation::GroupsOfUser(User, Group)),
];

#[derive(Deserialize)]
struct Line {
    /// Empty if it was not known.
    account: String,
    /// A resource type, or a kind of link.
    kind: String,
    /// The object's name, or the names at a link's two ends.
    names: Vec<String>,
    generated_for: Option<String>,
    at: i64,
}

pub(super) fn entry(line: &[u8]) -> Option<Entry> {
    let Line { account, kind, names, generated_for, at } = serde_json::from_slice(line).ok()?;
    let scope = Scope {
        home: if account.is_empty() { Home::Unresolved(account) } else { Home::Account(account) },
        region: None,
    };
    Some(match (LINKS.iter().find(|(name, _)| *name == kind), &names[..]) {
        (Some((_, relation)), [owner, member]) => Entry::Addition(Addition {
            grant: relation.of(owner, scope).grant(member),
            at,
            content: None,
            is_proved: false,
        }),
        _ => Entry::Creation(Creation {
            type_name: kind,
            name: names.concat(),
            scope,
            at,
            generated_for,
            content: None,
            receipt: None,
            is_made: false,
            after_rename_to: None,
            label: None,
        }),
    })
}
