//! Renaming a user or group, so that neither the ledger nor a crash loses track of the grants that it takes along.

use steadyiam_catalog::{Entity, Grant, Name, ObjectId};
use steadyiam_terraform::{Cause, Result};

use crate::journal::{Addition, Durability, Entry, unix_seconds};
use crate::ledger::{Holder, State};
use crate::{Backend, PolicyText};

/// The journal's entries for the grants that `object` takes along to `name`.
async fn carried(backend: &dyn Backend, object: &ObjectId, name: &Name) -> Vec<Entry> {
    let grants: Vec<Grant> = {
        let book = backend.connection().book();
        let is_ours = |grant: &&Grant| match book.ledger.state(grant) {
            State::InUse => book.ledger.holders(grant).iter().any(|one| one.is_sure() && !Holder::is_forgotten(one)),
            state => state == State::Owed,
        };
        let wanted = book.journal.is_some() && object.entity.name != *name;
        book.ledger.grants_of(object).filter(|_| wanted).filter(is_ours).cloned().collect()
    };
    // If the name is taken, the rename fails, and what has these grants under that name is somebody else's.
    let renamed = Entity { kind: object.entity.kind, name: name.clone() };
    let is_proved = !grants.is_empty() && matches!(backend.date(&renamed).await, Ok(None));
    let mut entries = Vec::new();
    for grant in grants {
        let document = backend.connection().book().document_of(&grant);
        let content =
            PolicyText::of_link(&grant.link).zip(document).map(|(one, text)| one.digest(&text, backend.realm()));
        let at = unix_seconds();
        entries.push(Entry::Addition(Addition { grant: grant.renamed(object, name), at, content, is_proved }));
    }
    entries
}

/// Awaits `call`, which gives `object` a new name.
///
/// Its grants are journalled under that name first. After a crash their resources would look for them under the old one,
/// find nothing and leave the state, and one that the configuration has dropped would stay for good.
pub async fn rename(
    backend: &dyn Backend,
    object: &ObjectId,
    name: &Name,
    call: impl Future<Output = Result<()>>,
) -> Result<()> {
    let connection = backend.connection();
    let _names = connection.change_names().await;
    let entries = carried(backend, object, name).await;
    entries.iter().try_for_each(|entry| connection.book().record(entry.clone(), Durability::PageCache))?;
    if let Err(error) = call.await {
        entries.iter().filter(|_| error.cause != Cause::Other).for_each(|entry| connection.book().void(entry));
        return Err(error);
    }
    if object.entity.name == *name { Ok(()) } else { connection.book().renamed(object, name) }
}
