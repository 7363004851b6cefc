//! A policy that the service stores otherwise than it was sent, in more than spelling.

use steadyiam_catalog::Grant;
use steadyiam_policy::{Change, Dialect, changes};
use steadyiam_terraform::{Apply, Diagnostic, Field, Meaning, Plan, Private};

use crate::policy_text::{Sids, where_different};
use crate::principals::unique_ids;
use crate::{PolicyStore, PolicyText};

/// The digests of the last policy that the service rewrote, and of what it stored, as a JSON list.
const NOTE: &str = "steadyiam.rewritten";
const MOST_NAMED: usize = 10;
const ADVICE: &str = "Every plan will show this as a change. If the two mean the same, write what the service has.";

/// Whether the service is known to store the text `sent` as the text `stored`.
pub(crate) fn is_rewritten_again(
    private: &Private,
    (meaning, realm): (PolicyText, Option<&str>),
    [sent, stored]: [&str; 2],
) -> bool {
    private
        .get::<[String; 2]>(NOTE)
        .is_some_and(|noted| noted == [sent, stored].map(|text| meaning.digest(text, realm)))
}

/// For the plan of a resource whose `attribute` is a policy.
pub fn warn_if_rewritten_again(plan: &mut Plan, attribute: Field<String>, meaning: (PolicyText, Option<&str>)) {
    let Some((sent, stored)) = plan.planned.given(attribute).zip(plan.prior.as_ref().map(|one| one.get(attribute)))
    else {
        return;
    };
    if is_rewritten_again(&plan.private, meaning, [&sent, &stored]) {
        let detail = format!("The last apply sent this very policy, and the service stored the old value. {ADVICE}");
        let summary = format!("The service undoes this change to {}", attribute.name);
        plan.diagnostics.push(Diagnostic::warning(summary, detail).at(attribute.name));
    }
}

fn line(Change { statement, path, old, new, .. }: &Change) -> String {
    let place =
        Vec::from_iter(statement.as_deref().into_iter().chain(Some(path.as_str()).filter(|path| !path.is_empty())));
    let [sent, stored] = [old, new].map(|value| value.as_deref().unwrap_or("nothing"));
    format!("- {}: sent {sent}, stored {stored}\n", place.join(", "))
}

/// A warning that names each value in which `stored` is not what was `sent`, if there is any.
pub(crate) fn rewritten(policy: &Grant, store: &dyn PolicyStore, [sent, stored]: [&str; 2]) -> Option<Diagnostic> {
    // A new principal shows as its id for a moment, which the next refresh waits out.
    if store.is_same(stored, sent) || !unique_ids(stored).is_subset(&unique_ids(sent)) {
        return None;
    }
    let meaning = store.meaning();
    let warning = |list: String| {
        Diagnostic::warning(format!("The service does not have {policy} as it was sent"), format!("{list}\n{ADVICE}"))
    };
    let (Ok(sent), Ok(stored)) = (meaning.parse(sent), meaning.parse(stored)) else {
        return Some(warning("One of the two is not a policy.\n".to_owned()));
    };
    let all = changes(&sent, &stored, Dialect::new(meaning.service(), store.realm()));
    let more = all.len().checked_sub(MOST_NAMED + 1).map(|more| format!("- and {} more\n", more + 1));
    let without_values =
        format!("The two differ in {}. {ADVICE}", where_different(&sent, &stored, meaning.service(), Sids::Hidden));
    Some(warning(all.iter().take(MOST_NAMED).map(line).chain(more).collect()).or_without_values(without_values))
}

/// After a write of `attribute` that has left the policy `stored`. If the service has rewritten it, the state gets what the
/// service has, and the user is told.
pub(crate) fn note_rewritten(
    apply: &mut Apply,
    attribute: Field<String>,
    (policy, store): (&Grant, &dyn PolicyStore),
    stored: &str,
) {
    let sent = apply.planned().get(attribute);
    let Some(warning) = rewritten(policy, store, [&sent, stored]) else { return apply.private.remove(NOTE) };
    apply.warnings.push(warning.at(attribute.name));
    apply.private.set(NOTE, &[&sent, stored].map(|text| store.digest(text)));
    let respelled = store.meaning().respell(stored, &sent, store.realm());
    apply.revise(attribute, respelled);
}
