//! The resource that writes an object's whole policy, on any service.

use steadyiam_converge::{PolicyStore, PolicyText, driver, warn_if_rewritten_again};
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_policy::Arn;
use steadyiam_terraform::{
    Apply, Attribute, Cause, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result, Value,
};

use super::{PolicyType, Store};
use crate::fields::{ID, POLICY_REVISION, REGION};
use crate::{Client, regions};

pub(super) struct WholePolicy(pub(super) PolicyType);

impl WholePolicy {
    fn policy(&self) -> Field<String> {
        Field::new(self.0.ownership().attribute())
    }

    fn meaning(&self) -> PolicyText {
        PolicyText::of(&self.0.spec.policies[0])
    }

    fn store<'a>(&self, client: &'a Client, resource: &Object) -> Result<Store<'a>> {
        let set = self.0.ownership().set(resource, client.connection.site());
        let Some(set) = set.filter(|set| self.0.api.has(set.owner.as_str())) else {
            let summary = format!("{} names no object of its service", self.0.api.declaration().subject(resource));
            return Err(Diagnostic::error(summary, format!("Correct {}.", self.0.ownership().owner.join(" and "))));
        };
        Store::new(client, self.0, &set.owner_id(), resource)
    }

    /// The arguments that follow from an identity, which for some types is only an ARN.
    fn named_by_identity(&self, prior: &Object) -> Object {
        let identity = self.0.api.declaration().identity.unwrap_or_default();
        let is_import = prior.given(self.policy()).is_none() && identity.scope.is_none();
        let id = identity.attributes.first().and_then(|name| prior.value(name).as_str()).filter(|_| is_import);
        let mut known = id.and_then(|id| self.parse_import_id(id)).unwrap_or_default();
        prior.given(REGION).into_iter().for_each(|region| known.set(REGION, region));
        known
    }

    async fn write(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        if !apply.planned().is_known(self.policy()) {
            let error = Diagnostic::error(
                format!("{} has no policy to write", apply.type_name),
                format!("Set {}.", self.policy().name),
            );
            return Err(error.because(Cause::Refused));
        }
        let derived =
            self.store(client, apply.planned())?.attributes().with(REGION, client.region().unwrap_or_default());
        let result = driver::write_policy(client, apply).await;
        // After a failed update, the state stays with the object that it had.
        if result.is_ok() || *apply.prior() == Object::default() {
            let replied = result.as_ref().ok().cloned().unwrap_or_default();
            let known = derived.overlaid(&replied);
            for Attribute { name, .. } in self.0.api.declaration().block.attributes {
                known.value(name).as_str().into_iter().for_each(|text| apply.fill(Field::<String>::new(name), text));
            }
            // Each write makes a new revision. As in stock, the plan does not show that.
            if let Some(revision) = replied.given(POLICY_REVISION).filter(|_| apply.type_name == self.0.spec.name) {
                apply.revise(POLICY_REVISION, revision);
            }
        }
        result.map(drop)
    }
}

/// An unset region is the provider's, so that a change of that replaces the resource, as in stock.
fn plan_region(client: &Client, plan: &mut Plan) {
    // Stock 5 has no such argument.
    if plan.planned.iter().all(|(name, _)| name != REGION.name) {
        return;
    }
    let default = client.region().map_or(Value::Unknown, Value::from);
    let wanted =
        Some(plan.config.value(REGION.name).clone()).filter(|region| !region.is_empty()).unwrap_or(default.clone());
    let stored = plan.prior.as_ref().map(|prior| prior.value(REGION.name));
    let stays = stored.filter(|stored| wanted == default && (stored.is_null() || !default.is_known()));
    plan.planned.set_value(REGION.name, stays.cloned().unwrap_or(wanted));
}

#[async_trait]
impl Resource<Client> for WholePolicy {
    fn declaration(&self) -> Declaration {
        let mut declaration = self.0.api.declaration();
        let attributes = &mut declaration.block.attributes;
        if attributes.iter().all(|one| one.name != self.policy().name) {
            attributes.push(self.policy().required("The policy document."));
        }
        for attribute in attributes.iter_mut().filter(|one| one.name == self.policy().name) {
            *attribute = attribute.clone().means(self.meaning());
        }
        declaration
    }

    fn plan(&self, client: &Client, plan: &mut Plan) {
        plan_region(client, plan);
        self.0.api.plan(plan);
        warn_if_rewritten_again(plan, self.policy(), (self.meaning(), client.partition()));
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.write(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let known = self.named_by_identity(&refresh.prior);
        let resource = refresh.prior.overlaid(&known);
        let store = self.store(client, &resource)?;
        let Some((text, replied)) = store.read().await?.and_then(|stored| Some((stored.text?, stored.attributes)))
        else {
            return Ok(None);
        };
        if store.is_being_deleted().await {
            return Ok(None);
        }
        let region = resource.given(REGION).or_else(|| client.region().ok().map(str::to_owned)).unwrap_or_default();
        Ok(Some(known.overlaid(&store.attributes()).overlaid(&replied).with(REGION, region).with(self.policy(), text)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write_policy(client, apply).await.map(drop)
    }

    /// Any id can end in `@REGION`, and an ARN gives its own.
    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (id, region) = match id.rsplit_once('@').filter(|(_, region)| regions::is_plausible(region)) {
            Some((id, region)) => (id, Some(region)),
            None => (id, Arn::parse(id).map(|arn| arn.region).filter(|region| !region.is_empty())),
        };
        let known = self.0.api.parse_id(Some(id).filter(|id| !id.is_empty())?)?.with(ID, id);
        Some(region.into_iter().fold(known, |known, region| known.with(REGION, region)))
    }
}
