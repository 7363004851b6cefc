//! Telling whether an object is the one that a journalled create made. A name alone never shows that.

use std::time::Duration;

use steadyiam_catalog::{Grant, ObjectId, Relation, spec};
use steadyiam_plugin::Resource;
use steadyiam_terraform::{Declaration, Object, Private, Refresh, Result, stable};

use crate::journal::{Creation, Entry, unix_seconds};
use crate::{Backend, Objects, digest};

/// In seconds. A create is retried for two minutes at most, and each attempt can take one. A later object is somebody else's.
const LONGEST_CREATE: i64 = 15 * 60;

/// Whether an object with the date `created`, in Unix seconds, can come from `creation`.
/// Nobody else knew a generated name, so its date adds nothing.
pub fn is_as_new_as(creation: &Creation, created: Option<i64>, skew: i64) -> bool {
    let sent = creation.at + skew;
    creation.generated_for.is_some() || created.is_some_and(|created| (sent..=sent + LONGEST_CREATE).contains(&created))
}

/// The digest of what a create sends and a read gives back. The journal stores it.
pub(crate) fn content(declaration: &Declaration, object: &Object, realm: Option<&str>) -> String {
    let names = spec(&declaration.name).and_then(|spec| spec.object).map_or(&[][..], |object| object.content);
    let attributes = names.iter().filter_map(|name| declaration.block.attributes.iter().find(|one| one.name == *name));
    let parts = attributes.flat_map(|one| one.parts(&object.value(one.name).clone().without_unknowns(), realm));
    digest(&stable::map(parts.map(|(name, part)| (name, stable::quoted(&part)))))
}

/// One read of the resource, outside any refresh: it has no private data, and its warnings are dropped.
pub async fn read_once<C>(
    resource: &dyn Resource<C>,
    type_name: &str,
    client: &C,
    prior: &Object,
) -> Result<Option<Object>> {
    let mut refresh = Refresh {
        type_name: type_name.to_owned(),
        prior: prior.clone(),
        private: Private::default(),
        warnings: Vec::new(),
    };
    resource.read(client, &mut refresh).await
}

/// The object that `id` imports. A read that finds nothing is repeated until the settle window has passed since `made`,
/// in Unix seconds.
pub(crate) async fn find<C: Objects>(
    (resource, type_name): (&dyn Resource<C>, &str),
    client: &C,
    (id, planned): (&str, &Object),
    made: i64,
) -> Result<Option<Object>> {
    let Some(named) = resource.parse_import_id(id) else { return Ok(None) };
    let with = |under: &Object, over: &Object| -> Object {
        under
            .iter()
            .filter(|(_, value)| value.is_known())
            .chain(over.iter())
            .map(|(name, value)| (name.to_owned(), value.clone()))
            .collect()
    };
    // A read leaves out the sets that its prior state does not own.
    let known = with(planned, &named);
    let read = || async { Ok(read_once(resource, type_name, client, &known).await?.map(|found| with(&named, &found))) };
    let Some(settle) = client.lagging() else { return read().await };
    let age = || Duration::from_secs((unix_seconds() - made).try_into().unwrap_or(0));
    settle.until_believed(read, |found| settle.window().saturating_sub(age()) * u32::from(found.is_none())).await
}

/// The grants of `object` that neither this run nor a dead one of this state accounts for.
pub async fn unaccounted_grants(backend: &dyn Backend, object: &ObjectId) -> Result<Vec<Grant>> {
    let mut unaccounted_grants = Vec::new();
    for relation in Relation::all_of(object.entity.kind) {
        let set = relation.of(object.entity.name.as_str(), object.scope.clone());
        for grant in backend.grants_in(&set).await? {
            // Another resource may be adding it just now.
            let _lock = backend.connection().lock(&grant).await;
            let book = backend.connection().book();
            let is_it = |entry: &Entry| matches!(entry, Entry::Addition(added) if added.grant.link == grant.link && added.grant.scope.may_be(&grant.scope));
            let mut journalled =
                book.journal.iter().flat_map(|all| all.own().chain(all.leftovers.iter().map(|one| &one.entry)));
            if !book.has_sure_holder(&grant) && !journalled.any(is_it) {
                unaccounted_grants.push(grant);
            }
        }
    }
    Ok(unaccounted_grants)
}
