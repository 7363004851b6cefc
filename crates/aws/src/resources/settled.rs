//! A resource whose refresh does not believe a stale answer.

use std::collections::HashMap;
use std::sync::Mutex;

use steadyiam_catalog::type_names::is_iam;
use steadyiam_converge::driver::{after_own_writes, doubt_of_gains, doubt_of_losses, is_mirror};
use steadyiam_converge::proof::read_once;
use steadyiam_converge::settle::{Lens, Written};
use steadyiam_plugin::{Resource, async_trait, locked};
use steadyiam_terraform::{Apply, Declaration, Object, Plan, Refresh, Result};

use super::empty_members;
use crate::Client;
use crate::fields::{ATTACHMENT_COUNT, ID};

pub(super) struct Settled {
    inner: Box<dyn Resource<Client>>,
    declaration: Declaration,
    /// What this run has deleted, by id. If it is created again, a stale read can still show the old one.
    deleted: Mutex<HashMap<String, Object>>,
}

impl Settled {
    pub(super) fn new(inner: Box<dyn Resource<Client>>) -> Self {
        Self { declaration: inner.declaration(), inner, deleted: Mutex::default() }
    }

    fn lens<'a>(&'a self, client: &'a Client) -> Result<Lens<'a>> {
        Ok(Lens { block: &self.declaration.block, realm: client.partition(), window: client.iam()?.settle().window() })
    }

    /// Reads the resource, again and again while the answer may be from before a recent write.
    async fn believed(&self, client: &Client, refresh: &Refresh) -> Result<Option<Object>> {
        let lens = self.lens(client)?;
        let written = Written::of(&refresh.private);
        let prior = &refresh.prior;
        let doubt = |found: &Option<Object>| {
            let of_others = found.as_ref().map(|found| doubt_of_gains(&client.connection, refresh, found, lens.window));
            let own = found.as_ref().map(|found| without_mirrors(refresh, found));
            let put_back = doubt_of_losses(&client.connection, refresh, found.as_ref(), lens.window);
            written.doubt(lens, prior, own.as_ref()).max(of_others.unwrap_or_default()).max(put_back)
        };
        let is_expected = |found: &Result<Option<Object>>| match found {
            Ok(found @ Some(object)) => {
                doubt(found).is_zero()
                    && lens.changed_attributes(prior, object).all(|difference| is_mirroring(refresh, difference))
            }
            _ => false,
        };
        let iam = client.iam()?;
        let look = |iam| async move {
            let found = read_once(&*self.inner, &refresh.type_name, &client.through(iam), prior).await?;
            Ok(found.map(|found| empty_members::keep(&refresh.type_name, prior, found)))
        };
        let first = match is_iam(&self.declaration.name) {
            true => iam.refreshing((&self.declaration.name, &prior.get(ID)), look, is_expected).await,
            false => look(iam.through(iam.calls().sharing_reads(true))).await,
        };
        match first? {
            found if doubt(&found).is_zero() => Ok(found),
            _ => {
                let believed = iam.settle().until_believed(|| look(iam.clone()), doubt).await;
                iam.calls().forget_replies();
                believed
            }
        }
    }
}

/// A client that allows for IAM not knowing yet what the resource last wrote.
fn after_last_write(client: &Client, apply: &Apply) -> Result<Client> {
    let iam = client.iam()?;
    Ok(client.through(iam.after_write(Written::of(&apply.private).unsettled_for(iam.settle().window()))))
}

/// Whether an attribute differs from the state only as it does after every apply: for example, a role's unset
/// `managed_policy_arns` has gained what an attachment resource attached.
fn is_mirroring(refresh: &Refresh, (attribute, only_grew): (&str, bool)) -> bool {
    attribute == ATTACHMENT_COUNT.name || (only_grew && is_mirror(&refresh.type_name, attribute, &refresh.private))
}

/// `found` without the attributes that mirror the service. Other resources fill those, so they can rightly be as they
/// were before this one was replaced.
fn without_mirrors(refresh: &Refresh, found: &Object) -> Object {
    let own = found.iter().filter(|(attribute, _)| !is_mirroring(refresh, (attribute, true)));
    own.map(|(attribute, value)| (attribute.to_owned(), value.clone())).collect()
}

#[async_trait]
impl Resource<Client> for Settled {
    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn plan(&self, client: &Client, plan: &mut Plan) {
        empty_members::plan(&self.declaration.name, plan);
        self.inner.plan(client, plan);
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let lens = self.lens(client)?;
        let result = self.inner.create(client, apply).await;
        let earlier = locked(&self.deleted).remove(&apply.planned().get(ID));
        Written::note(apply, lens, earlier.as_ref(), true, result.is_ok());
        result
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let client = &client.for_refresh(refresh).await;
        let Some(found) = self.believed(client, refresh).await? else { return Ok(None) };
        Ok(Some(after_own_writes(client, refresh, found).await))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let lens = self.lens(client)?;
        let earlier = apply.prior().clone();
        let result = self.inner.update(&after_last_write(client, apply)?, apply).await;
        // After a rename, a stale read finds nothing under the new name, as after a create.
        let renamed = apply.changes(ID);
        Written::note(apply, lens, Some(&earlier), renamed, result.is_ok());
        result
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.inner.delete(&after_last_write(client, apply)?, apply).await?;
        locked(&self.deleted).extend(apply.prior().given(ID).map(|id| (id, apply.prior().clone())));
        Ok(())
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        self.inner.parse_import_id(id)
    }
}
