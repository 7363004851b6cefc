//! Announcing, and keeping track of, the policies that are written again for a replaced principal. The settlement writes them.

use steadyiam_catalog::TypeSpec;
use steadyiam_plugin::Change;
use steadyiam_terraform::{Diagnostic, Object};

use crate::deletions::Existing;
use crate::principals::{Mention, PolicyPlan, PolicyRef, Principal};
use crate::run::{Book, Connection, Ignored, StateView};

fn notice(book: &Book, principal: &Principal, mention: &Mention, keeps_arn: bool) -> Option<Diagnostic> {
    let named = format!("{} {:?}", principal.kind, principal.name);
    let policy = format!("{} of {}", mention.policy_ref.attribute, mention.subject);
    let cause = format!("It names {named}, which is replaced. AWS takes the new one for another identity");
    let (summary, detail) = match (mention.policy_plan, keeps_arn) {
        (PolicyPlan::Unknown, false) => return None,
        (_, false) => (
            format!("{policy} names the old ARN of {named}"),
            "The replacement gives it another path. Refer to its arn.".to_owned(),
        ),
        _ if book.state_view != StateView::Whole => (
            format!("{policy} will no longer apply to {named}"),
            format!(
                "{cause}, until the policy is written again. The next plan shows that. `steadyiam run` writes it in this apply, as does replace_triggered_by."
            ),
        ),
        (PolicyPlan::Ignored, _) => (
            format!("{policy} will no longer apply to {named}"),
            format!("{cause}, and the policy is under ignore_changes. Have whoever owns it write it again."),
        ),
        (policy_plan, _) => (
            format!("The apply will write {policy} again, for {named}"),
            format!(
                "{cause}. The policy is written when the apply ends{}.",
                if policy_plan == PolicyPlan::Unknown { ", if it turns out unchanged" } else { "" }
            ),
        ),
    };
    Some(Diagnostic::warning(summary, detail))
}

pub(super) fn on_plan(connection: &Connection, spec: &TypeSpec, change: Change<'_>) -> Vec<Diagnostic> {
    let Some((prior, planned)) = change.prior.zip(change.planned).filter(|_| !change.is_replacement) else {
        return Vec::new();
    };
    let site = connection.site();
    let mut found = Vec::new();
    for (policy_ref, principals) in PolicyRef::all_in(spec, prior) {
        let value = planned.value(policy_ref.attribute);
        // A value that is not configured mirrors another resource's policy, and one that changes is written anyway.
        if change.config.value(policy_ref.attribute).is_empty()
            || (value.is_known() && value != prior.value(policy_ref.attribute))
        {
            continue;
        }
        let mut book = connection.book();
        let is_ignored = book.state_view != StateView::Absent
            && book.ignored(&policy_ref.party, policy_ref.attribute) != Ignored::No;
        let policy_plan = match (value.is_known(), is_ignored) {
            (false, _) => PolicyPlan::Unknown,
            (true, true) => PolicyPlan::Ignored,
            (true, false) => PolicyPlan::Unchanged,
        };
        if !book.is_before_approval() {
            if policy_plan != PolicyPlan::Unknown {
                book.approved().rewrites.confirm(&policy_ref, site);
            }
            continue;
        }
        let mention = Mention { policy_ref, site: site.clone(), subject: change.subject.to_owned(), policy_plan };
        for principal in principals {
            let keeps_arn = book.principals.mentioned(&principal, mention.clone());
            found.extend(keeps_arn.and_then(|keeps_arn| notice(&book, &principal, &mention, keeps_arn)));
        }
    }
    found
}

/// Warns of each policy planned so far that names the replaced principal. `path` is its successor's, if that is known.
pub(super) fn on_replacement(book: &mut Book, existing: &Existing, path: Option<&str>) -> Vec<Diagnostic> {
    let Some(principal) = Principal::of(&existing.arn) else { return Vec::new() };
    let keeps_arn = path.is_none_or(|path| path == existing.path);
    let mentions = book.principals.replace(principal.clone(), keeps_arn);
    let is_own = |one: &Mention| one.policy_ref.party == existing.party && one.site.scope() == existing.object.scope;
    let of_others = mentions.iter().filter(|mention| !is_own(mention));
    of_others.filter_map(|mention| notice(book, &principal, mention, keeps_arn)).collect()
}

/// Call it after a create or an update that has left `state`. Notes a replaced principal's successor, and a policy that
/// was written before that successor existed.
pub(super) fn after_write(connection: &Connection, spec: &TypeSpec, change: Change<'_>, state: &Object) {
    let mut book = connection.book();
    if !book.approved().rewrites.replaces_any() {
        return;
    }
    // Nothing orders a policy that spells the ARN out, so it can be written while the old principal is still there.
    for (policy_ref, principals) in PolicyRef::all_in(spec, state) {
        let is_written =
            change.prior.is_none_or(|prior| prior.value(policy_ref.attribute) != state.value(policy_ref.attribute));
        let is_early = |one: &Principal| {
            !book.principals.recreated.contains(one)
                && book.approved.as_ref().is_some_and(|note| note.rewrites.replaces(one))
        };
        if is_written && !change.config.value(policy_ref.attribute).is_empty() && principals.iter().any(is_early) {
            book.approved().rewrites.add(&policy_ref, connection.site());
        }
    }
    let created =
        state.value("arn").as_str().and_then(Principal::of).filter(|_| change.prior.is_none() && spec.object.is_some());
    if let Some(principal) = created.filter(|one| book.approved().rewrites.replaces(one)) {
        book.principals.recreated.insert(principal);
    }
}
