//! Checks a planned change to some statements against the policy that the service has: for a Sid that is taken, and for
//! what is left of the policy afterwards. Never writes.

use steadyiam_catalog::{GrantSet, Members, Ownership, Statements};
use steadyiam_plugin::Change;
use steadyiam_policy::Service;
use steadyiam_terraform::{Cause, Diagnostic, Object, Result};

use super::policy_write::{is_in_this_state, store_of};
use super::preexisting::in_time;
use crate::resource_policy::{Edit, Merged, Target, merge, taken};
use crate::run::StateView;
use crate::{Backend, PolicyStore};

pub(super) async fn look(backend: &dyn Backend, ownership: &Ownership, change: Change<'_>) -> Vec<Diagnostic> {
    let site = backend.connection().site();
    let [before, after] = [change.prior, change.planned].map(|state| Some((ownership.set(state?, site)?, state?)));
    let has_moved = before.as_ref().map(|one| &one.0) != after.as_ref().map(|one| &one.0);
    let members =
        |side: &Option<(GrantSet, &Object)>| side.as_ref().map(|one| ownership.members(one.1)).unwrap_or_default();
    let (had, wanted, none) = (members(&before), members(&after), Members::new());
    let looks = match has_moved {
        true => vec![(before, &had, &none), (after, &none, &wanted)],
        false if change.planned.is_some_and(|planned| !ownership.is_complete(planned, site)) => Vec::new(),
        false => vec![(after, &had, &wanted)],
    };
    let mut found = Vec::new();
    for (side, had, wanted) in looks.into_iter().filter(|(_, had, wanted)| had != wanted && site.scope().is_resolved())
    {
        let Some((set, resource)) = side else { continue };
        let look = async {
            let store = store_of(backend, &set, resource)?;
            Look { backend, store: &*store, set: &set, had, wanted }.findings().await
        };
        found.extend(in_time(look).await.unwrap_or_else(|error| {
            let summary = format!("Cannot tell what {} does to the other statements", change.subject);
            vec![Diagnostic::warning(summary, error.to_string())]
        }));
    }
    found
}

struct Look<'a> {
    backend: &'a dyn Backend,
    store: &'a dyn PolicyStore,
    set: &'a GrantSet,
    had: &'a Members,
    wanted: &'a Members,
}

impl Look<'_> {
    async fn findings(&self) -> Result<Vec<Diagnostic>> {
        let Some(stored) = self.store.read().await? else { return Ok(Vec::new()) };
        let (text, default) = (stored.text.as_deref(), self.store.default_policy().await?);
        let object = self.set.owner_id();
        let mut found = Vec::new();
        if !self.backend.connection().policies().may_be_stale(Target { object: &object, store: self.store }, text) {
            found.extend(self.already_there(text, default.as_deref()));
        }
        found.extend(self.twin(text).or_else(|| self.what_is_left(text, default.as_deref())));
        Ok(found)
    }

    fn already_there(&self, text: Option<&str>, default: Option<&str>) -> Vec<Diagnostic> {
        let [present, default] =
            [text, default].map(|text| text.and_then(Statements::parse).unwrap_or_default().by_sid());
        let book = self.backend.connection().book();
        let notice = |(sid, wanted): (&String, &String)| {
            let grant = self.set.grant(sid);
            let theirs =
                present.get(sid).filter(|_| !self.had.contains_key(sid) && !is_in_this_state(&book, &grant))?;
            if default.get(sid).is_some_and(|default| self.store.is_same(theirs, default)) {
                return None;
            }
            if self.store.is_same(theirs, wanted) {
                let detail = "The resource takes it over, and its destroy will remove it. If another state holds it too, choose another Sid.";
                return Some(Diagnostic::warning(format!("The service already has {grant}"), detail));
            }
            // Without the state, the statement may belong to a resource that this plan destroys. Only the apply can
            // tell.
            Some(Diagnostic { is_error: book.state_view == StateView::Whole, cause: Cause::Predicted, ..taken(&grant) })
        };
        self.wanted.iter().filter_map(notice).collect()
    }

    /// An error if MinIO would drop a statement for differing from another only in its Sid. Another resource's removal
    /// of that twin does not count, since it may come too late.
    fn twin(&self, text: Option<&str>) -> Option<Diagnostic> {
        let service = Some(self.store.meaning().service()).filter(|service| *service == Service::MinioBucket)?;
        let edit = Edit { puts: self.wanted.clone(), removals: self.had.keys().cloned().collect() };
        let why = merge(text, &edit, service, None).err()?;
        Some(
            Diagnostic::error(format!("Cannot edit {}", self.set.owner_id().document()), why).because(Cause::Predicted),
        )
    }

    /// Warns of what becomes of the policy, such as getting its default, by all the resources planned so far. Only the
    /// last one's plan has the whole picture.
    fn what_is_left(&self, text: Option<&str>, default: Option<&str>) -> Option<Diagnostic> {
        let mut book = self.backend.connection().book();
        let (puts, removals) = book.conflicts.statements_in(self.set);
        let (service, removing) = (self.store.meaning().service(), Edit { removals, ..Edit::default() });
        let edit = removing.clone().then(&Edit { puts, ..Edit::default() });
        // Under `run`, a Sid that another resource takes over is never removed.
        let first = if book.state_view == StateView::Whole {
            Edit { removals: edit.removals.clone(), ..removing }
        } else {
            removing
        };
        let may_get_default = default.is_some()
            && matches!(merge(text, &first, service, default), Ok(Merged::Empty | Merged::WithDefault(_)));
        let (policy, object) = (self.set.owner_id().document(), self.set.owner_id().entity);
        let is_default =
            |text: &str| default.is_some_and(|default| self.store.is_same(&without_head(text), &without_head(default)));
        let unless = "unless this apply adds another statement";
        let (summary, detail) = match merge(text, &edit, service, default) {
            Err(why) => (format!("The apply will refuse to edit {policy}"), why),
            Ok(Merged::Policy(_)) if may_get_default => (
                format!("{object} may have its default statement for a while"),
                "If the old statements go before the new ones come, the default stands in between, which leaves access to its own account. It stays if the apply fails there.".to_owned(),
            ),
            Ok(_) if self.had.keys().all(|sid| self.wanted.contains_key(sid)) => return None,
            Ok(Merged::Empty) if default.is_none() => {
                (format!("{object} will have no policy"), format!("Its last statement goes, {unless}."))
            }
            Ok(Merged::Empty) => (
                format!("{object} will get its default policy"),
                format!("Its last statement goes, {unless}. The default leaves access to its own account."),
            ),
            Ok(Merged::Policy(text)) if is_default(&text) => (
                format!("{object} will be left with its default policy"),
                format!("Its last other statement goes, {unless}. The default leaves access to its own account."),
            ),
            Ok(Merged::WithDefault(_)) => (
                format!("{object} will get its default statement"),
                format!(
                    "No statement that is left lets anyone change the policy, {unless}. The default gives its own account kms:*."
                ),
            ),
            Ok(Merged::Policy(_)) => return None,
        };
        book.deletions.reported.insert(summary.clone()).then(|| Diagnostic::warning(summary, detail))
    }
}

/// The policy without its Version and Id, since AWS has given its default policy several Ids.
fn without_head(text: &str) -> String {
    let mut bare = Statements::default();
    bare.list = Statements::parse(text).unwrap_or_default().list;
    bare.text()
}
