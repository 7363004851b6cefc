//! Telling the ledger what a plan wants, and the user what it does to grants that it does not show.

use steadyiam_catalog::{Grant, Grants, Listing, Ownership, Presence, Style, TypeSpec, spec};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Diagnostic, Object};

use super::desired::desired;
use super::preexisting::{self, any_owner};
use super::replace::put_back;
use super::{deletion_preview, statements};
use crate::conflicts::{Claim, Conflicts, Context, Planner, Removal};
use crate::inventory::party;
use crate::ledger::{Fate, Hold, State};
use crate::put_back_queue::Rank;
use crate::run::{Book, Connection, Desired, Ignored, StateView};
use crate::{Backend, PolicyText};

/// With more candidates than this, addresses do not help to find a resource.
const MOST_ADDRESSES: usize = 6;

/// One resource's plan for one set.
struct SetPlan<'a> {
    connection: &'a Connection,
    by: Planner,
    spec: &'a TypeSpec,
    ownership: &'a Ownership,
    change: Change<'a>,
    /// The grants that the resource's prior state lists.
    had: Grants,
}

pub async fn on_plan(backend: &dyn Backend, change: Change<'_>) -> Vec<Diagnostic> {
    let connection = backend.connection();
    let nothing = Object::default();
    let spec = spec(change.type_name);
    let prior = change.prior.unwrap_or(&nothing);
    spec.iter().for_each(|spec| connection.book().observe(&party(spec, prior), connection.site()));
    if connection.book().has_ended || (connection.book().options.is_destroying && change.planned.is_some()) {
        return Vec::new();
    }
    spec.iter().for_each(|spec| expect_fate(connection, spec, change));
    let mut found = deletion_preview::on_plan(backend, change).await;
    // This writes only during an apply, since nothing is missing before. If a resource's list has turned out unchanged,
    // this plan is its last call, and so the last chance to put its grants back.
    put_back(backend, Rank::Runs).await;
    let Some(spec) = spec else { return found };
    let is_unknown = |object: &Object| spec.policies_in(object).iter().any(|policy| !policy.value.is_known());
    if change.planned.is_some_and(is_unknown) && is_unknown(change.config) {
        connection.book().has_unknown_policy = true;
    }
    let by = Planner { party: party(spec, prior), subject: change.subject.to_owned() };
    for ownership in &spec.owns {
        let had = change.prior.map(|prior| ownership.grants(prior, connection.site())).unwrap_or_default();
        let plan = SetPlan { connection, by: by.clone(), spec, ownership, change, had };
        match change.planned {
            Some(planned) => found.extend(plan.write(backend, planned).await),
            None if ownership.presence == Presence::Always && !ownership.is_left_by_destroy(prior) => {
                let style = if ownership.owns_whole_set() { Style::Additive } else { ownership.style };
                found.extend(plan.had.keys().filter_map(|grant| plan.remove(grant, style, true)));
            }
            None => {}
        }
        found.extend(plan.beside_statements());
        if ownership.is_of_statements() && found.iter().all(|one| !one.is_error) {
            found.extend(statements::look(backend, ownership, change).await);
        }
    }
    found
}

fn expect_fate(connection: &Connection, spec: &TypeSpec, change: Change<'_>) {
    let object = |state: &Object| spec.object_id(state, connection.site());
    let Some(old) = change.prior.and_then(object).filter(|_| spec.makes_new_object()) else { return };
    match change.planned.map(object) {
        None => connection.book().expect(old, Fate::ToDelete),
        Some(new) if old.entity.kind.can_be_renamed() && new.as_ref() != Some(&old) => {
            connection.book().expect(old, Fate::ToRename(new.map(|new| new.entity.name)));
        }
        Some(_) => {}
    }
}

impl SetPlan<'_> {
    /// Records the plan of a create, an update or no change, and gives its conflicts and warnings.
    async fn write(&self, backend: &dyn Backend, planned: &Object) -> Vec<Diagnostic> {
        let &Self { connection, ownership, change, .. } = self;
        let site = self.connection.site();
        let Some(desired) = desired(connection, (self.spec, ownership), change.prior, planned, change.config) else {
            return Vec::new();
        };
        // Core asks once for a plan that keeps a generated name, even when it is about to replace the resource.
        if ownership.is_generated_in(change.config) {
            return Vec::new();
        }
        let after = ownership.grants(planned, site);
        let is_complete = ownership.is_complete(planned, site);
        if ownership.presence == Presence::WrittenOnChange {
            for grant in after.keys().filter(|_| after != self.had) {
                connection.book().raise(&self.by.party, grant, Hold::Planned);
            }
            return Vec::new();
        }
        let mut found = Vec::new();
        let mut dropped = self.dropped(planned);
        // Core drops the warnings of a replacement's second plan, so its create is looked at in the first.
        if self.starts_afresh(planned, &after) {
            match preexisting::look(backend, (self.spec, ownership), change, planned).await {
                Ok((strays, warnings)) => {
                    dropped.extend(strays);
                    found.extend(warnings);
                }
                Err(error) => {
                    found.push(Diagnostic::warning(
                        format!("Cannot tell what {} would replace", change.subject),
                        error.to_string(),
                    ));
                }
            }
        }
        // Stock does not ask the ledger, so a shared set that it serves counts as exclusive.
        let style =
            if ownership.style == Style::Shared && change.stock.is_some() { Style::Exclusive } else { ownership.style };
        dropped.retain(|grant| !after.contains_key(grant));
        found.extend(dropped.iter().filter_map(|grant| self.remove(grant, style, is_complete)));
        if ownership.style != Style::Allowlist {
            for grant in dropped.iter().filter(|grant| !is_complete && self.had.contains_key(grant)) {
                connection.book().raise(&self.by.party, grant, Hold::May);
            }
            found.extend(self.claim(planned, &desired, &after));
        }
        found
    }

    /// An error if one resource writes an object's whole policy, and another a statement of it.
    fn beside_statements(&self) -> Option<Diagnostic> {
        let &Self { connection, ownership, change, .. } = self;
        let site = connection.site();
        let mut after = Vec::from_iter(change.planned.iter().flat_map(|one| ownership.grants(one, site).into_keys()));
        // The object is enough, while the statements are not known yet.
        let of_statements = change.planned.filter(|_| ownership.is_of_statements());
        after.extend(of_statements.and_then(|planned| ownership.set(planned, site)).map(|set| set.grant("")));
        let (attribute, mut book) = (ownership.attribute(), connection.book());
        let is_written = match ownership.presence {
            Presence::Always => change.planned.is_some() || !ownership.is_left_by_destroy(change.prior?),
            Presence::WrittenOnChange => change.planned.is_some(),
            // Under `ignore_changes`, an object's own policy is only a first value.
            _ => ownership.is_set_in(change.config) && book.ignored(&self.by.party, attribute) == Ignored::No,
        };
        let grants = after.iter().map(|grant| (grant, true)).chain(self.had.keys().map(|grant| (grant, false)));
        let mut found = grants.filter(|_| is_written).filter_map(|(grant, is_kept)| {
            with_conflicts(&mut book, |conflicts, context| conflicts.writes(grant, &self.by, is_kept, context))
        });
        found.next()
    }

    /// Whether the resource is about to write where its state says nothing of what is there.
    fn starts_afresh(&self, planned: &Object, after: &Grants) -> bool {
        let ownership = self.ownership;
        let site = self.connection.site();
        match (ownership.presence, self.change.prior) {
            (Presence::Always, None) => true,
            (Presence::Always, Some(_)) if matches!(ownership.listing, Listing::One(_)) => {
                !after.keys().eq(self.had.keys())
            }
            (Presence::Always, Some(prior)) => ownership.set(prior, site) != ownership.set(planned, site),
            (Presence::IfSet, Some(prior)) => prior.value(ownership.attribute()).is_null(),
            _ => false,
        }
    }

    /// The grants of the prior state that the apply removes, unless the planned state has them too.
    fn dropped(&self, planned: &Object) -> Vec<Grant> {
        let ownership = self.ownership;
        let site = self.connection.site();
        let Some(prior) = self.change.prior else { return Vec::new() };
        let set = ownership.set(planned, site);
        if !ownership.owns_whole_set() || set == ownership.set(prior, site) {
            return self.had.keys().cloned().collect();
        }
        // The diff shows these members going, and a renamed owner takes them along.
        let set = set.unwrap_or_else(|| any_owner(ownership.relation, &site.scope()));
        let kept = ownership.members(planned);
        let going = Vec::from_iter(
            ownership.members(prior).keys().filter(|name| !kept.contains_key(*name)).map(|name| set.grant(name)),
        );
        if ownership.presence == Presence::Always {
            going.iter().for_each(|grant| self.connection.book().note.announce(grant));
            return Vec::new();
        }
        going
    }

    fn claim(&self, planned: &Object, desired: &Desired, after: &Grants) -> Vec<Diagnostic> {
        let Some(set) = self.ownership.set(planned, self.connection.site()) else { return Vec::new() };
        let meaning = PolicyText::of_members(self.spec, self.ownership);
        let mut found = Vec::new();
        for (member, document) in &desired.members {
            let grant = set.grant(member);
            let mut book = self.connection.book();
            let is_new = !self.had.contains_key(&grant);
            let is_unchanged = self.had.get(&grant) == after.get(&grant);
            let had = book.raise(&self.by.party, &grant, if is_unchanged { Hold::Holds } else { Hold::Planned });
            // No call follows for a resource that seems unchanged, and the plan did not announce putting this back.
            let is_lost = book.ledger.state(&grant) == State::Removed && !book.put_back_queue.knows(&grant);
            if self.change.prior == Some(planned) && is_lost {
                let detail =
                    format!("{} wants it, which was not known in time. Apply again to put it back.", self.by.subject);
                found.push(Diagnostic::warning(format!("This apply has removed {grant}"), detail));
            }
            // Under `ignore_changes`, a create's document is only a first value, which another resource may overwrite.
            let is_first_value = self.change.prior.is_none()
                && book.state_view != StateView::Absent
                && self
                    .ownership
                    .refreshed_attribute()
                    .is_some_and(|name| book.ignored(&self.by.party, name) != Ignored::No);
            let document = meaning.zip(Some(document.clone()).filter(|text| !text.is_empty() && !is_first_value));
            let claim =
                Claim { by: self.by.clone(), document, is_new, shows_in_state: is_new || had >= Some(Hold::Holds) };
            found.extend(with_conflicts(&mut book, |conflicts, context| conflicts.claim(&grant, claim, context)));
        }
        found
    }

    fn remove(&self, grant: &Grant, style: Style, is_certain: bool) -> Option<Diagnostic> {
        let mut book = self.connection.book();
        let removal = Removal { by: self.by.clone(), style, is_certain };
        let conflict = with_conflicts(&mut book, |conflicts, context| conflicts.remove(grant, removal, context));
        let StateView::Unreadable(why) = &book.state_view else { return conflict };
        let detail = format!("steadyiam cannot tell who else holds {grant}: {why}");
        conflict.or(Some(Diagnostic::warning("The apply will refuse to remove a grant", detail)))
    }
}

/// Calls `ask` with the conflicts taken out of the book, so that the rest of the book can be borrowed to name
/// resources.
fn with_conflicts<T>(book: &mut Book, ask: impl FnOnce(&mut Conflicts, &Context<'_>) -> T) -> T {
    let mut conflicts = std::mem::take(&mut book.conflicts);
    let name = |planner: &Planner, grant: &Grant| match &book.addresses(&planner.party, grant)[..] {
        addresses if addresses.is_empty() || addresses.len() > MOST_ADDRESSES => planner.subject.clone(),
        addresses => format!("{} ({})", planner.subject, addresses.join(" or ")),
    };
    let answer = ask(&mut conflicts, &Context { can_share: book.state_view != StateView::Absent, name: &name });
    book.conflicts = conflicts;
    answer
}
