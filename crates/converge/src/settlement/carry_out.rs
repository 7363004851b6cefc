//! Carries out on the service what was decided for one debt or journal entry.

use steadyiam_catalog::{Grant, Home};
use steadyiam_terraform::{Object, Result};

use super::decide::{Item, Step};
use super::service::{Found, Service};
use super::unchanged::{is_unchanged, stored_resource};
use crate::driver::PolicyGrant;
use crate::guardrail::rank_on_service;
use crate::journal::{Addition, Debt, Entry};
use crate::put_back_queue::Rank;
use crate::{Backend, Objects};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum StepOutcome {
    Removed,
    /// It was not there.
    Absent,
    /// It is there, and need not be this state's.
    Left,
    /// Somebody has replaced it since.
    Changed,
    /// It is left to a later run, with a reason if the user is to be told.
    Kept(Option<String>),
}

/// The provider block through which `entry` can be reached.
pub(super) fn service_for<'a>(
    entry: &Entry,
    services: &'a [Box<dyn Service>],
) -> Option<(&'a dyn Service, &'a dyn Objects)> {
    let reaches = |objects: &dyn Objects| {
        let site = objects.connection().site();
        match (entry, &entry.scope().home) {
            (Entry::Debt(debt), _) if !debt.grant.link.is_native() => debt.site == *site,
            (Entry::Addition(Addition { grant, .. }), Home::Global) => {
                let named = grant.link.subject().name.as_str();
                matches!(&site.home, Home::Account(id) if named.contains(id)) || matches!(site.home, Home::Block(_))
            }
            // Only format 1 has these, which was AWS's alone and is never acted on.
            (_, Home::Unresolved(_)) => matches!(site.home, Home::Block(_)),
            (_, home) => site.home == *home,
        }
    };
    services.iter().filter_map(|service| Some((&**service, service.objects()?))).find(|(_, objects)| reaches(*objects))
}

/// `sent` has the content digests of all entries about the same object or grant.
pub(super) async fn carry_out(item: &Item, sent: &[&str], services: &[Box<dyn Service>]) -> StepOutcome {
    if let Step::Keep(why) = &item.step {
        return StepOutcome::Kept(why.clone());
    }
    match (service_for(&item.entry, services), &item.step) {
        (Some((service, objects)), _) => attempt(item, sent, service, objects)
            .await
            .unwrap_or_else(|error| StepOutcome::Kept(Some(error.to_string()))),
        (None, Step::Name) => StepOutcome::Left,
        (None, _) => StepOutcome::Kept(Some("no provider block in the configuration reaches it".to_owned())),
    }
}

async fn attempt(item: &Item, sent: &[&str], service: &dyn Service, objects: &dyn Objects) -> Result<StepOutcome> {
    let (may_remove, backend): (_, &dyn Backend) = (item.step != Step::Name, objects);
    match &item.entry {
        Entry::Creation(creation) => Ok(match service.inspect(creation, may_remove).await? {
            Found::Nothing => StepOutcome::Absent,
            Found::Created(found) if may_remove => objects.delete(creation, &found).await.map(|()| StepOutcome::Removed)?,
            Found::Created(_) | Found::Namesake => StepOutcome::Left,
        }),
        Entry::Addition(Addition { grant, .. }) | Entry::Debt(Debt { grant, .. }) if !may_remove => {
            Ok(if !can_reach(backend, grant) || backend.has(grant).await? { StepOutcome::Left } else { StepOutcome::Absent })
        }
        entry if !item.is_own && !is_unchanged(entry, sent, service, backend).await? => Ok(StepOutcome::Changed),
        Entry::Addition(addition) => remove(backend, &addition.grant).await,
        Entry::Debt(debt) if item.step == Step::RemoveUnlessGuardrail && restricts(backend, debt).await => Ok(StepOutcome::Kept(Some(
            "it restricts access, and the resource that was to hold it has failed. The configuration still wants it".to_owned(),
        ))),
        Entry::Debt(debt) => match stored_resource(debt)? {
            Some((type_name, state)) => {
                service.stock().await?.destroy(type_name, &state).await?;
                backend.connection().removed(&debt.grant);
                Ok(StepOutcome::Removed)
            }
            None => remove(backend, &debt.grant).await,
        },
    }
}

/// Whether `backend` has the calls for `grant`, and needs no stock.
fn can_reach(backend: &dyn Backend, grant: &Grant) -> bool {
    grant.link.is_native() || matches!(PolicyGrant::of(backend, grant, &Object::default()), Ok(Some(_)))
}

async fn remove(backend: &dyn Backend, grant: &Grant) -> Result<StepOutcome> {
    backend.remove(grant).await?;
    backend.connection().removed(grant);
    Ok(StepOutcome::Removed)
}

/// Whether removing the grant could widen access. True if its policies cannot be read.
async fn restricts(backend: &dyn Backend, debt: &Debt) -> bool {
    let denies =
        async || rank_on_service(backend, &debt.grant).await.map_or(true, |rank| rank.is_some_and(Rank::is_guardrail));
    debt.restricts || (debt.grant.link.is_native() && denies().await)
}
