//! Whether a grant is still the one that a dead run's entry is about. Anyone can have replaced it since.

use steadyiam_catalog::{Grant, ownerships, spec};
use steadyiam_terraform::{Diagnostic, Object, Result, Value};

use super::service::Service;
use crate::driver::PolicyGrant;
use crate::journal::{Addition, Debt, Entry};
use crate::{Backend, PolicyText};

/// The type and the state of the resource through which stock can reach the grant of `debt`.
pub(super) fn stored_resource(debt: &Debt) -> Result<Option<(&str, Object)>> {
    let Some((type_name, attributes)) = &debt.resource else { return Ok(None) };
    let damaged = || Diagnostic::error("Cannot read the journal", format!("Its entry for {} is damaged.", debt.grant));
    Ok(Some((type_name, Object::from_value(Value::from(attributes.clone())).ok_or_else(damaged)?)))
}

/// The digest of the document that is there now. `None` if there is none.
async fn content_now(
    entry: &Entry,
    grant: &Grant,
    service: &dyn Service,
    backend: &dyn Backend,
) -> Result<Option<String>> {
    if let Entry::Debt(debt) = entry
        && let Some((type_name, state)) = stored_resource(debt)?
    {
        let with_meaning = |ownership| Some((ownership, PolicyText::of_members(spec(type_name)?, ownership)?));
        let Some((ownership, meaning)) = ownerships(type_name).iter().find_map(with_meaning) else { return Ok(None) };
        let found = service.stock().await?.read(type_name, &state).await?;
        let text = found.and_then(|found| ownership.members(&found).into_values().find(|text| !text.is_empty()));
        return Ok(text.map(|text| meaning.digest(&text, backend.realm())));
    }
    let Some(meaning) = PolicyText::of_link(&grant.link) else {
        let Some(policy) = PolicyGrant::of(backend, grant, &Object::default())? else { return Ok(None) };
        return policy.content().await;
    };
    Ok(backend.document(grant).await?.map(|text| meaning.digest(&text, backend.realm())))
}

/// `sent` has the digests of the documents that this state is known to have written there.
pub(super) async fn is_unchanged(
    entry: &Entry,
    sent: &[&str],
    service: &dyn Service,
    backend: &dyn Backend,
) -> Result<bool> {
    let (Entry::Addition(Addition { grant, at, .. }) | Entry::Debt(Debt { grant, at, .. })) = entry else {
        return Ok(true);
    };
    for end in grant.link.ends().filter(|_| grant.link.is_native()) {
        if backend.date(end).await?.is_some_and(|created| created > *at) {
            return Ok(false);
        }
    }
    Ok(content_now(entry, grant, service, backend).await?.is_none_or(|content| sent.contains(&content.as_str())))
}
