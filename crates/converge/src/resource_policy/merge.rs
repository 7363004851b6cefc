//! Changing some statements of a policy, and leaving the others as they are. Pure.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Members, Statements, is_blank};
use steadyiam_policy::{Policy, Service, fingerprint};

/// The only Version in which `${...}` is a variable.
const CURRENT_VERSION: &str = "2012-10-17";

#[derive(Clone, Default)]
pub(crate) struct Edit {
    /// For each Sid, a policy of just that statement.
    pub(crate) puts: Members,
    pub(crate) removals: BTreeSet<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Merged {
    Policy(String),
    /// What remains would lock the key out, so it has the default statement too.
    WithDefault(String),
    /// No statement is left.
    Empty,
}

impl Edit {
    /// This edit and then `later`.
    pub(crate) fn then(mut self, later: &Self) -> Self {
        self.puts.retain(|sid, _| !later.removals.contains(sid));
        self.removals.extend(later.removals.iter().cloned());
        self.puts.extend(later.puts.clone());
        self.removals.retain(|sid| !self.puts.contains_key(sid));
        self
    }
}

/// `default` is the policy of a new object. The error says why the edit cannot be made, and what to do.
pub(crate) fn merge(
    base: Option<&str>,
    edit: &Edit,
    service: Service,
    default: Option<&str>,
) -> Result<Merged, String> {
    let unreadable = "What it has now is not a policy with a list of statements. Correct that by hand.";
    let base = base.filter(|text| !is_blank(text)).map(|text| Statements::parse(text).ok_or(unreadable));
    let base = base.transpose()?.unwrap_or_default();
    let mut merged = with(&base.filtered(|sid| !edit.removals.contains(sid)), &edit.puts)?;
    if merged.list.is_empty() {
        return Ok(Merged::Empty);
    }
    if service == Service::MinioBucket {
        refuse_twins(&merged, service)?;
    }
    if service != Service::Kms || !merged.locks_key_out() || (base.locks_key_out() && !base.list.is_empty()) {
        return Ok(Merged::Policy(merged.text()));
    }
    let is_for_removals = !with(&base, &edit.puts)?.locks_key_out();
    merged.list.extend(default.and_then(Statements::parse).filter(|_| is_for_removals).unwrap_or_default().list);
    if merged.locks_key_out() {
        let why = "Nobody could change the key's policy afterwards. Keep a statement that allows kms:PutKeyPolicy.";
        return Err(why.to_owned());
    }
    Ok(Merged::WithDefault(merged.text()))
}

/// Each of `puts` takes the place of the statements with its Sid, or else comes last.
fn with(base: &Statements, puts: &Members) -> Result<Statements, String> {
    let mut merged = base.clone();
    // Keyed by whether `${` is a variable under a statement's own Version: the Sid of one such statement.
    let mut readings = BTreeMap::new();
    let others = base.list.iter().filter(|one| one.has_variable && !puts.contains_key(&one.sid));
    let is_current = |all: &Statements| all.version().as_deref() == Some(CURRENT_VERSION);
    readings.extend(others.map(|one| (is_current(base), one.sid.clone())));
    let mut version = base.version();
    for (sid, own) in puts.iter().filter_map(|(sid, text)| Some((sid, Statements::parse(text)?))) {
        readings.extend(own.list.iter().filter(|one| one.has_variable).map(|_| (is_current(&own), sid.clone())));
        version = version.max(own.version());
        let at = merged.list.iter().position(|one| one.sid == *sid).unwrap_or(merged.list.len());
        merged.list.retain(|one| one.sid != *sid);
        merged.list.splice(at..at, own.list);
    }
    match (readings.get(&true), readings.get(&false)) {
        (Some(variable), Some(text)) => {
            return Err(format!(
                "A policy has one Version, but ${{...}} is a variable in the statement {variable:?} and plain text in {text:?}. Give both Version {CURRENT_VERSION}."
            ));
        }
        (None, Some(_)) if version.as_deref() == Some(CURRENT_VERSION) => merged.set_version(Some("2008-10-17")),
        _ => merged.set_version(version.as_deref()),
    }
    Ok(merged)
}

/// MinIO keeps only the first of two statements that differ in nothing but their Sid.
fn refuse_twins(all: &Statements, service: Service) -> Result<(), String> {
    let mut seen = BTreeMap::new();
    for statement in &all.list {
        let key = Policy::parse(&statement.without_sid()).map(|policy| fingerprint(&policy, service));
        if let Some(twin) = key.ok().and_then(|key| seen.insert(key, &statement.sid)) {
            let sid = &statement.sid;
            return Err(format!(
                "The statements {twin:?} and {sid:?} differ only in their Sid, and MinIO would drop one. Keep just one. To change a Sid, do so within one resource."
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn allow(sid: &str, action: &str) -> Json {
        json!({"Sid": sid, "Effect": "Allow", "Principal": {"AWS": "111122223333"}, "Action": action, "Resource": "*"})
    }

    fn policy(version: &str, statements: &[&Json]) -> String {
        json!({"Version": version, "Statement": statements}).to_string()
    }

    fn edit(puts: &str, removals: &[&str]) -> Edit {
        let puts = Statements::parse(puts).unwrap_or_default().by_sid();
        Edit { puts, removals: removals.iter().map(|sid| (*sid).to_owned()).collect() }
    }

    #[test]
    fn only_the_named_statements_change() {
        let [a, b, new_b, nameless] =
            [("a", "s3:A"), ("b", "s3:B"), ("b", "s3:New"), ("", "s3:C")].map(|(sid, action)| allow(sid, action));
        let of = |statements: &[&Json]| policy(CURRENT_VERSION, statements);
        for (base, edit, merged) in [
            (None, edit(&of(&[&a]), &[]), Merged::Policy(of(&[&a]))),
            (Some(of(&[&nameless])), edit(&of(&[&a]), &[]), Merged::Policy(of(&[&nameless, &a]))),
            (Some(of(&[&b, &a, &b])), edit(&of(&[&new_b]), &[]), Merged::Policy(of(&[&new_b, &a]))),
            (Some(of(&[&a, &nameless])), edit("", &["a", "b"]), Merged::Policy(of(&[&nameless]))),
            (Some(of(&[&a])), edit("", &["a"]), Merged::Empty),
        ] {
            assert_eq!(merge(base.as_deref(), &edit, Service::S3, None), Ok(merged));
        }
        assert!(merge(Some("<html>"), &edit(&of(&[&a]), &[]), Service::S3, None).is_err());
    }

    #[test]
    fn no_statement_changes_its_meaning_with_the_version() {
        let (old, new) = ("2008-10-17", CURRENT_VERSION);
        let [plain, marked, ours_plain, ours_marked] =
            [("a", "s3:A"), ("a", "${x}"), ("b", "s3:B"), ("b", "${y}")].map(|(sid, action)| allow(sid, action));
        for (theirs, ours, version) in [
            ((old, &plain), (new, &ours_marked), Some(new)),
            ((old, &marked), (new, &ours_plain), Some(old)),
            ((new, &plain), (old, &ours_marked), Some(old)),
            ((new, &marked), (old, &ours_plain), Some(new)),
            ((old, &marked), (new, &ours_marked), None),
            ((new, &marked), (old, &ours_marked), None),
        ] {
            let merged =
                merge(Some(&policy(theirs.0, &[theirs.1])), &edit(&policy(ours.0, &[ours.1]), &[]), Service::S3, None);
            assert_eq!(merged.ok(), version.map(|version| Merged::Policy(policy(version, &[theirs.1, ours.1]))));
        }
    }

    #[test]
    fn a_key_is_never_locked_out() {
        let of = |statements: &[&Json]| policy(CURRENT_VERSION, statements);
        let [admin, user, root] =
            [("admin", "kms:Put*"), ("use", "kms:Decrypt"), ("root", "kms:*")].map(|(sid, action)| allow(sid, action));
        let deny = json!({"Sid": "no", "Effect": "Deny", "Principal": "*", "Action": "kms:*", "Resource": "*"});
        let merged = |edit: Edit| merge(Some(&of(&[&admin, &user])), &edit, Service::Kms, Some(&of(&[&root]))).ok();
        assert_eq!(merged(edit("", &["use"])), Some(Merged::Policy(of(&[&admin]))));
        assert_eq!(merged(edit("", &["admin"])), Some(Merged::WithDefault(of(&[&user, &root]))));
        assert_eq!(merged(edit(&of(&[&root]), &["admin"])), Some(Merged::Policy(of(&[&user, &root]))));
        assert_eq!(merged(edit(&of(&[&allow("admin", "kms:Get*")]), &[])), None);
        assert_eq!(merged(edit(&of(&[&deny]), &[])), None);
    }
}
