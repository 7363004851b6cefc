//! What the journal's entries stand for: whether a state holds one, and clearing away those that no resource took over.

use std::collections::{HashMap, HashSet};

use steadyiam_converge::journal::Entry;
use steadyiam_plugin::state_file::StateFile;
use steadyiam_plugin::{Diagnostic, Result};

use crate::Client;
use crate::iam::{Holding, Kind, Subject};
use crate::ownership::{Relation, names_in};

/// The kinds of link, as the journal names them.
const LINKS: [(&str, Relation); 7] = [
    ("user_inline_policy", Relation::InlinePolicies(Kind::User)),
    ("group_inline_policy", Relation::InlinePolicies(Kind::Group)),
    ("role_inline_policy", Relation::InlinePolicies(Kind::Role)),
    ("user_attachment", Relation::AttachedPolicies(Kind::User)),
    ("group_attachment", Relation::AttachedPolicies(Kind::Group)),
    ("role_attachment", Relation::AttachedPolicies(Kind::Role)),
    ("membership", Relation::GroupsOfUser),
];

pub(crate) fn entry(client: &Client, kind: &str, names: Vec<String>) -> Entry {
    let account = client.account().unwrap_or_default().to_owned();
    Entry { account, kind: kind.to_owned(), names, generated_for: None, at: jiff::Timestamp::now().as_second() }
}

pub(crate) fn link_entry(client: &Client, relation: Relation, owner: &str, member: &str) -> Entry {
    let (relation, owner, member) = relation.as_iam_has_it(owner, member);
    let kind = LINKS.iter().find(|(_, other)| *other == relation).map_or("", |(kind, _)| kind);
    entry(client, kind, vec![owner.to_owned(), member.to_owned()])
}

fn link(entry: &Entry) -> Option<(Relation, &str, &str)> {
    let [owner, member] = &entry.names[..] else { return None };
    LINKS.iter().find(|(kind, _)| *kind == entry.kind).map(|(_, relation)| (*relation, owner.as_str(), member.as_str()))
}

pub fn describe(entry: &Entry) -> String {
    let object = || format!("{} {:?}", entry.kind, entry.names.concat());
    link(entry).map_or_else(object, |(relation, owner, member)| relation.grant(owner, member).to_string())
}

/// The objects and links in a state.
pub struct Held(HashMap<String, Vec<Option<String>>>);

impl Held {
    pub fn by(state: &StateFile) -> Self {
        let mut held = HashMap::<_, Vec<_>>::new();
        names_in(state, |name, account| held.entry(name.to_lowercase()).or_default().push(account.map(str::to_owned)));
        Self(held)
    }

    pub fn has(&self, entry: &Entry) -> bool {
        let mut accounts = self.0.get(&describe(entry).to_lowercase()).into_iter().flatten();
        accounts
            .any(|account| entry.account.is_empty() || account.as_ref().is_none_or(|account| *account == entry.account))
    }
}

/// What became of an orphan.
pub enum Swept {
    Deleted,
    /// It need not be a dead apply's.
    Left,
    /// A configuration lists it, though the state does not show that.
    Wanted,
    Failed(Diagnostic),
}

/// Deletes the `orphans` that can only be a dead apply's: objects with generated names, and links that have one at an end.
/// Gives each orphan of this account, with what became of it. `known` are the journal's other entries.
pub async fn sweep<'a>(client: &Client, orphans: &'a [Entry], known: &[Entry]) -> Vec<(&'a Entry, Swept)> {
    let is_here = |entry: &&Entry| entry.account == client.account().unwrap_or_default();
    let generated = orphans.iter().chain(known).filter(is_here).filter(|entry| entry.generated_for.is_some());
    let generated: HashSet<&str> = generated.flat_map(|entry| &entry.names).map(String::as_str).collect();
    // Links first, then profiles, which hold roles, and policies last, which can be boundaries.
    let rank = |entry: &Entry| {
        (link(entry).is_none(), entry.kind != "aws_iam_instance_profile", entry.kind == "aws_iam_policy")
    };
    let mut orphans: Vec<&Entry> = orphans.iter().filter(is_here).collect();
    orphans.sort_by_key(|entry| rank(entry));
    let mut outcomes = Vec::new();
    for entry in orphans {
        let is_ours = entry.names.iter().any(|name| generated.contains(name.rsplit('/').next().unwrap_or_default()));
        let outcome = match link(entry) {
            Some((relation, owner, member)) if client.ledger.is_added(&relation.grant(owner, member)) => Swept::Wanted,
            _ if is_ours => remove(client, entry).await.map_or_else(Swept::Failed, |()| Swept::Deleted),
            _ => Swept::Left,
        };
        outcomes.push((entry, outcome));
    }
    outcomes
}

async fn remove(client: &Client, entry: &Entry) -> Result<()> {
    let (iam, name) = (client.iam()?, entry.names.concat());
    if let Some((relation, owner, member)) = link(entry) {
        let (about, holding) = relation.link(owner, member);
        return Ok(iam.release(about, &holding).await?);
    }
    let arn = if entry.kind == "aws_iam_policy" { iam.own_policy_named(&name).await? } else { None };
    let about = match (entry.kind.as_str(), &arn) {
        ("aws_iam_role", _) => Subject::Entity(Kind::Role, &name),
        ("aws_iam_instance_profile", _) => Subject::Profile(&name),
        (_, Some(arn)) => Subject::Policy(arn),
        // An inline policy has gone with its link.
        _ => return Ok(()),
    };
    let is_part = |holding: &Holding| {
        matches!((about, holding), (_, Holding::Version(_)) | (Subject::Profile(_), Holding::UsedBy(..)))
    };
    iam.delete(about, &is_part, "Something has started to use it. Import it, or delete it by hand.").await
}
