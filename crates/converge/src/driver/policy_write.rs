//! Taking an object's one policy, or some of its statements, to what a plan promised. That is one write, so it lands whole.

use std::collections::BTreeSet;

use steadyiam_catalog::{Grant, GrantSet, Grants, Members, Ownership, Statements, TypeSpec, spec};
use steadyiam_terraform::{Apply, Cause, Diagnostic, Field, Object, Result};

use super::steps::{self, Adding};
use crate::inventory::party;
use crate::ledger::State;
use crate::resource_policy::{Request, Target, WriteOutcome, is_rewritten_again, note_rewritten};
use crate::run::{Book, Decision};
use crate::{Backend, PolicyStore};

/// Whether a resource in this state has `grant`, or had it until this apply.
pub(super) fn is_in_this_state(book: &Book, grant: &Grant) -> bool {
    book.ledger.state(grant) != State::InUse || book.ledger.possible_holders(grant).any(|one| one.row.is_some())
}

pub(super) fn store_of<'a>(
    backend: &'a dyn Backend,
    set: &GrantSet,
    resource: &Object,
) -> Result<Box<dyn PolicyStore + 'a>> {
    let object = set.owner_id();
    let unknown =
        || Diagnostic::error(format!("Cannot tell which service has {}", object.entity), "Check that argument.");
    backend.policy_store(&object, resource)?.ok_or_else(unknown)
}

/// The statements of `whole` that have one of `sids`, in a document like `own`. `None` if it has none of them.
pub fn own_statements(whole: &str, sids: &BTreeSet<String>, own: &str) -> Option<String> {
    let found = Statements::parse(whole)?.filtered(|sid| sids.contains(sid));
    let own = Statements::parse(own);
    let has_variable = found.list.iter().any(|one| one.has_variable);
    // The Version is the whole policy's, and matters to a statement only if that has a variable.
    let version = own.as_ref().filter(|_| !has_variable).unwrap_or(&found).version();
    let mut own = own.unwrap_or_default();
    own.set_version(version.as_deref());
    own.list = found.list;
    (!own.list.is_empty()).then(|| own.text())
}

/// Creates, updates or deletes what a resource of a policy type or a statement type holds.
/// Gives what the service's replies say of its other attributes.
pub async fn write_policy(backend: &dyn Backend, apply: &mut Apply) -> Result<Object> {
    let Some((spec, ownership)) = spec(&apply.type_name).and_then(|spec| Some((spec, spec.owns.first()?))) else {
        return Ok(Object::default());
    };
    let site = backend.connection().site();
    let is_destroy = *apply.planned() == Object::default();
    let resource = if is_destroy { apply.prior() } else { apply.planned() }.clone();
    let nameless = || Diagnostic::error(format!("{} names no object", spec.name), "Give it the name of one.");
    let set = ownership.set(&resource, site).ok_or_else(nameless)?;
    let mut had = ownership.grants(apply.prior(), site);
    let party = party(spec, apply.prior());
    let is_left = |grant: &Grant| !set.contains(grant) || (is_destroy && ownership.is_left_by_destroy(&resource));
    for (grant, _) in Vec::from_iter(had.extract_if(.., |grant, _| is_left(grant))) {
        steps::leave(backend, &party, &grant).await?;
    }
    let store = store_of(backend, &set, &resource)?;
    let task = Task { backend, spec, ownership, set, store: &*store, resource: &resource, had };
    let result = task.carry_out(apply).await;
    if ownership.is_of_statements() && !is_destroy && result.as_ref().is_err_and(|error| error.cause == Cause::Other) {
        // The write may have landed, so the resource has to enter the state.
        apply.created();
    }
    result
}

struct Task<'a> {
    backend: &'a dyn Backend,
    spec: &'a TypeSpec,
    ownership: &'a Ownership,
    set: GrantSet,
    store: &'a dyn PolicyStore,
    resource: &'a Object,
    had: Grants,
}

impl Task<'_> {
    fn attribute(&self) -> Field<String> {
        Field::new(self.ownership.attribute())
    }

    /// The members that have to be written, each in the configuration's spelling.
    fn due(&self, apply: &Apply) -> Members {
        let connection = self.backend.connection();
        let written = self.ownership.members(apply.config());
        let options = |object: &Object| self.spec.without_policies(object);
        // The service checks a policy against an option such as `block_public_policy` only when it is written.
        let has_new_options = !self.ownership.is_of_statements() && options(apply.prior()) != options(apply.planned());
        let mut due = self.ownership.members(apply.planned());
        due.retain(|member, planned| {
            let grant = self.set.grant(member);
            let is_held = self.had.get(&grant).is_some_and(|had| self.store.is_same(had, planned));
            if let Some(text) = written.get(member).filter(|text| self.store.is_same(text, planned)) {
                planned.clone_from(text);
            }
            !is_held || has_new_options || connection.was_removed(&grant)
        });
        due
    }

    async fn carry_out(&self, apply: &mut Apply) -> Result<Object> {
        let &Self { backend, spec, ownership, .. } = self;
        let connection = backend.connection();
        let party = party(spec, apply.prior());
        let wanted = ownership.grants(apply.planned(), connection.site());
        let dropped = Vec::from_iter(self.had.iter().filter(|(grant, _)| !wanted.contains_key(grant)));
        let due = self.due(apply);
        let mut additions = Vec::new();
        for (member, text) in &due {
            additions.push(Adding::of(backend, self.set.grant(member), text, Some(self.store.digest(text))).await);
        }
        let _put_back_lock = steps::lock_put_back_for(connection, &additions).await;
        let mut locks = Vec::new();
        for grant in BTreeSet::from_iter(additions.iter().map(|one| &one.grant).chain(dropped.iter().map(|one| one.0)))
        {
            locks.push(connection.lock(grant).await);
        }
        let mut request = Request { connection: connection.number, ..Request::default() };
        let mut begun = Vec::new();
        for (mut addition, (member, text)) in additions.into_iter().zip(due) {
            if !self.had.contains_key(&addition.grant) && !is_in_this_state(&connection.book(), &addition.grant) {
                request.new_sids.insert(member.clone());
            }
            if addition.begin(backend, &party, self.resource).await.map_err(|error| error.because(Cause::Refused))? {
                request.edit.puts.insert(member, text);
                begun.push(addition);
            }
        }
        for (grant, text) in dropped {
            let debt = steps::debt(backend, spec, ownership, grant.clone(), text);
            match connection.book().release(&party, debt).map_err(|error| error.because(Cause::Refused))? {
                Decision::Remove => {
                    request.edit.removals.insert(self.set.relation.member_in(&grant.link).to_owned());
                }
                Decision::Keep(warning) => apply.warnings.extend(warning),
            }
        }
        let (removals, is_put) = (request.edit.removals.clone(), !request.edit.puts.is_empty());
        let result = self.write(apply, request).await;
        begun.into_iter().for_each(|addition| addition.finish(connection, &party, result.as_ref().err()));
        let outcome = result?;
        removals.iter().for_each(|member| connection.removed(&self.set.grant(member)));
        apply.warnings.extend(outcome.warnings.iter().cloned());
        if is_put {
            self.note(apply, &outcome);
        }
        Ok(outcome.attributes)
    }

    async fn write(&self, apply: &Apply, request: Request) -> Result<WriteOutcome> {
        let (object, policies) = (self.set.owner_id(), self.backend.connection().policies());
        let target = Target { object: &object, store: self.store };
        let [planned, prior] = [apply.planned(), apply.prior()].map(|state| state.get(self.attribute()));
        let meaning = (self.store.meaning(), self.store.realm());
        let is_rewritten_again = is_rewritten_again(&apply.private, meaning, [&planned, &prior]);
        let prior = Some(prior.as_str()).filter(|_| !self.had.is_empty());
        match (request.edit.puts.values().next(), request.edit.removals.is_empty()) {
            (None, true) => Ok(WriteOutcome::default()),
            _ if self.ownership.is_of_statements() => {
                policies.edit(target, Request { is_rewritten_again, ..request }).await
            }
            (Some(text), _) => policies.put(target, text, prior, is_rewritten_again).await,
            (None, false) => policies.reset(target, prior).await.map(|()| WriteOutcome::default()),
        }
    }

    /// Notes in `apply` the policy before the write, which a stale refresh can still show, and any rewrite by the
    /// service.
    fn note(&self, apply: &mut Apply, outcome: &WriteOutcome) {
        let planned = apply.planned().get(self.attribute());
        let sids = self.ownership.members(apply.planned()).into_keys().collect();
        let own = |whole: &Option<String>| match whole {
            Some(whole) if self.ownership.is_of_statements() => own_statements(whole, &sids, &planned),
            whole => whole.clone(),
        };
        own(&outcome.before).into_iter().for_each(|text| apply.passed(self.attribute(), text));
        if let Some(stored) = own(&outcome.after) {
            note_rewritten(apply, self.attribute(), (&self.set.owner_id().document(), self.store), &stored);
        }
    }
}
