//! A resource whose refresh does not believe a stale answer, and whose create can take over its own earlier attempt.

use std::collections::HashMap;
use std::sync::Mutex;

use steadyiam_converge::settle::{Lens, Written};
use steadyiam_plugin::{Apply, Declaration, Object, Plan, Refresh, Resource, Result, async_trait, locked};

use crate::Client;
use crate::fields::ID;
use crate::iam::after_write;
use crate::resources::is_mirroring;

pub(crate) struct Settled {
    pub(super) inner: Box<dyn Resource<Client>>,
    pub(super) declaration: Declaration,
    /// What this process has deleted, by id. If it is created again, a stale read can still show the old one.
    deleted: Mutex<HashMap<String, Object>>,
}

impl Settled {
    pub(crate) fn new(inner: Box<dyn Resource<Client>>) -> Self {
        Self { declaration: inner.declaration(), inner, deleted: Mutex::default() }
    }

    fn lens<'a>(&'a self, client: &'a Client) -> Result<Lens<'a>> {
        Ok(Lens { block: &self.declaration.block, realm: client.partition(), window: client.iam()?.settle().window() })
    }

    /// One read, by itself.
    pub(super) async fn look(&self, client: &Client, prior: &Object) -> Result<Option<Object>> {
        let mut refresh = Refresh {
            type_name: self.declaration.name.clone(),
            prior: prior.clone(),
            private: Default::default(),
            warnings: Vec::new(),
        };
        self.inner.read(client, &mut refresh).await
    }
}

#[async_trait]
impl Resource<Client> for Settled {
    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn plan(&self, client: &Client, plan: &mut Plan) {
        self.inner.plan(client, plan);
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let (lens, result) = (self.lens(client)?, self.create_or_take_over(client, apply).await);
        let earlier = locked(&self.deleted).remove(&apply.planned().get(ID));
        Written::note(apply, lens, earlier.as_ref(), true, result.is_ok());
        result
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let refresh = &*refresh;
        let (lens, written, prior) = (self.lens(client)?, Written::of(&refresh.private), &refresh.prior);
        let doubt = |found: &Option<Object>| written.doubt(lens, prior, found.as_ref());
        let is_expected = |found: &Result<Option<Object>>| match found {
            Ok(found @ Some(object)) => {
                doubt(found).is_zero()
                    && lens.departing(prior, object).all(|departure| is_mirroring(refresh, departure))
            }
            _ => false,
        };
        let (iam, look) = (client.iam()?, || self.look(client, prior));
        match iam.refreshing((&self.declaration.name, &prior.get(ID)), look, is_expected).await? {
            found if doubt(&found).is_zero() => Ok(found),
            _ => {
                let believed = iam.settle().until_believed(look, doubt).await;
                iam.forget_replies();
                believed
            }
        }
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let (lens, earlier) = (self.lens(client)?, apply.prior().clone());
        let result =
            after_write(Written::of(&apply.private).unsettled_for(lens.window), self.inner.update(client, apply)).await;
        // Under a new name, it was not there before.
        let renamed = apply.changes(ID);
        Written::note(apply, lens, Some(&earlier), renamed, result.is_ok());
        result
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let unsettled = Written::of(&apply.private).unsettled_for(self.lens(client)?.window);
        after_write(unsettled, self.inner.delete(client, apply)).await?;
        locked(&self.deleted).extend(apply.prior().given(ID).map(|id| (id, apply.prior().clone())));
        Ok(())
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        self.inner.parse_import_id(id)
    }
}
