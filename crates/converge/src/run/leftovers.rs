//! Telling the user what dead runs left, before anything is approved. Pure.

use std::fmt;
use std::path::{Path, PathBuf};

use steadyiam_catalog::{Presence, ownerships};
use steadyiam_terraform::{Diagnostic, printable};

use crate::inventory::Inventory;
use crate::journal::{Addition, Creation, Debt, Entry, Leftover};
use crate::ledger::Holder;
use crate::plan_note::PlanNote;

/// What a full apply does about a leftover that no resource takes up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftoverAction {
    Removed,
    /// The leftover cannot be shown to be this state's, so it is left in place.
    Left,
}

/// A leftover that no resource in the state holds.
#[derive(Clone, Debug)]
pub struct NamedLeftover {
    pub entry: Entry,
    pub action: LeftoverAction,
    pub file: PathBuf,
}

impl LeftoverAction {
    /// A name that the user chose can be anybody's, and a format 1 entry, which has no content, proves nothing.
    pub(crate) fn of(leftover: &Leftover) -> Self {
        let is_proved = match &leftover.entry {
            Entry::Creation(Creation { generated_for, content, .. }) => generated_for.is_some() && content.is_some(),
            Entry::Addition(addition) => addition.is_proved,
            Entry::Debt(_) => true,
        };
        if is_proved && leftover.is_ours { Self::Removed } else { Self::Left }
    }
}

pub(crate) fn how_to_dismiss(file: &Path) -> String {
    format!("To dismiss this, delete {}.", printable(&file.display().to_string()))
}

/// Whether a resource in `stored` has what `entry` is about.
pub(crate) fn is_held(entry: &Entry, stored: &Inventory) -> bool {
    match entry {
        // A generated name has no namesake, so it is held even if its server has another address by now.
        Entry::Creation(Creation { type_name, name, generated_for: Some(_), .. }) => stored.has_name(type_name, name),
        // If the state has missed a rename, this name in it still means the old object. So both names must be there.
        Entry::Creation(Creation { type_name, name, scope, after_rename_to, .. }) => {
            after_rename_to.iter().chain([name]).all(|name| stored.may_have(type_name, name, scope))
        }
        Entry::Addition(Addition { grant, .. }) | Entry::Debt(Debt { grant, .. }) => {
            let is_only_site = stored.providers.len() == 1 || !grant.scope.is_resolved();
            // A value such as a bucket's `acl` shows that the policy was written, though not that it is still there.
            let has_written = |holder: &Holder| {
                ownerships(&holder.party.type_name).iter().any(|one| one.presence == Presence::WrittenOnChange)
            };
            let holds =
                |holder: &Holder| holder.is_sure() || (matches!(entry, Entry::Addition(_)) && has_written(holder));
            stored.ledger.holders(grant).iter().any(holds)
                || stored.has_policy(grant)
                || (is_only_site && stored.ledger.possible_holders(grant).any(holds))
        }
    }
}

/// Marks the leftovers that `stored` does not hold as named, and gives them. The apply of a saved plan can name only
/// what that plan did.
pub(super) fn name(
    leftovers: &mut [Leftover],
    stored: &Inventory,
    saved_note: Option<&PlanNote>,
    note: &mut PlanNote,
) -> Vec<NamedLeftover> {
    let mut named = Vec::<NamedLeftover>::new();
    for leftover in leftovers {
        leftover.was_held = is_held(&leftover.entry, stored);
        let key = leftover.entry.key();
        leftover.is_named = !leftover.was_held && saved_note.is_none_or(|saved_note| saved_note.has_named(&key));
        let is_told_twice = matches!(&leftover.entry, Entry::Creation(creation) if creation.makes_only_a_grant());
        if leftover.is_named {
            note.name(&key);
        }
        if leftover.is_named && !is_told_twice {
            named.retain(|other| {
                other.entry.subject() != leftover.entry.subject() || other.action == LeftoverAction::Removed
            });
            if named.iter().all(|other| other.entry.subject() != leftover.entry.subject()) {
                named.push(NamedLeftover {
                    entry: leftover.entry.clone(),
                    action: LeftoverAction::of(leftover),
                    file: leftover.file.clone(),
                });
            }
        }
    }
    named
}

impl fmt::Display for NamedLeftover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (past, future) = match (&self.entry, self.action) {
            (Entry::Creation(_), LeftoverAction::Removed) => {
                ("was being created", "takes it over if it is still configured, and otherwise deletes it")
            }
            (Entry::Creation(_), LeftoverAction::Left) => (
                "was being created",
                "takes it over if it is still configured and is as it was sent, and otherwise leaves it",
            ),
            (Entry::Addition(_), LeftoverAction::Removed) => {
                ("was being added", "removes it unless it is still configured or has been changed")
            }
            (Entry::Addition(_), LeftoverAction::Left) => {
                ("was being added", "leaves it, since it may have been there before")
            }
            (Entry::Debt(_), LeftoverAction::Removed) => {
                ("was still to be removed", "removes it unless it is configured or has been changed")
            }
            (Entry::Debt(_), LeftoverAction::Left) => {
                ("was still to be removed", "leaves it, since the state has been written or moved since")
            }
        };
        write!(f, "{} {past}. A full apply {future}.", self.entry)
    }
}

impl NamedLeftover {
    /// One line for each, and how to dismiss them.
    pub fn list(all: &[Self]) -> String {
        let mut files = Vec::from_iter(all.iter().map(|named| how_to_dismiss(&named.file)));
        files.dedup();
        all.iter()
            .map(|named| format!("- {}", printable(&named.to_string())))
            .chain(files)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

pub(super) fn notice(named: &[NamedLeftover]) -> Option<Diagnostic> {
    let detail = || format!("No resource in the state holds these:\n{}", NamedLeftover::list(named));
    (!named.is_empty()).then(|| Diagnostic::warning("An earlier apply left work unfinished", detail()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use steadyiam_terraform::state::StateFile;

    use super::*;
    use crate::inventory::Evidence;

    #[test]
    fn a_generated_name_is_held_in_any_scope_and_a_chosen_one_only_in_its_own() {
        let attributes = json!({"id": "app", "name": "app", "arn": "arn:aws:iam::100000000001:user/app"});
        let user =
            json!({"mode": "managed", "type": "aws_iam_user", "name": "x", "instances": [{"attributes": attributes}]});
        let state = StateFile::parse(json!({"version": 4, "resources": [user]}).to_string().as_bytes()).unwrap();
        let stored = Inventory::of(&state, None, Evidence::Accounts);
        for (name, account, generated_for, held) in [
            ("app", "100000000001", None, true),
            ("app", "100000000002", None, false),
            ("app", "100000000002", Some("digest"), true),
            ("other", "100000000001", Some("digest"), false),
        ] {
            let creation = json!({"type": "aws_iam_user", "name": name, "scope": {"home": {"account": account}},
                "at": 0, "generated_for": generated_for, "is_made": true});
            let entry = Entry::Creation(serde_json::from_value(creation).unwrap());
            assert_eq!(is_held(&entry, &stored), held, "{entry:?}");
        }
    }
}
