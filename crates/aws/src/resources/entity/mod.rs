//! `aws_iam_user`, `aws_iam_group` and `aws_iam_role`.

mod declaration;
mod policies;

use steadyiam_converge::{driver, for_sending};
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result};

use crate::fields::{
    ARN, ASSUME_ROLE_POLICY, CREATE_DATE, DESCRIPTION, ID, MAX_SESSION_DURATION, NAME, PATH, PERMISSIONS_BOUNDARY,
    UNIQUE_ID,
};
use crate::iam::{Entity, Holding, Iam, Kind, NewEntity, Subject, Tagged};
use crate::{Client, names, tags};
use declaration::{FORCE_DESTROY, FORCE_DETACH_POLICIES};
use steadyiam_policy::Arn;

/// A kind's schema decides which attributes it has. The others read as empty here, and are dropped from results.
pub(super) struct EntityResource(pub(super) Kind);

impl EntityResource {
    /// Plans the id and the ARN as unchanged while the name or the path is not known. Those mostly turn out the same,
    /// and an unknown id would replace all that refers to it, such as an access key.
    fn keep_id_while_in_doubt(&self, client: &Client, plan: &mut Plan) {
        let Some(prior) = plan.prior.as_ref().filter(|_| self.0 != Kind::Role) else { return };
        let is_known = |field: Field<String>| plan.planned.is_known(field);
        let changes =
            |field: Field<String>| is_known(field) && plan.planned.value(field.name) != prior.value(field.name);
        let is_in_doubt = !([NAME, PATH].into_iter().all(is_known) || [NAME, PATH].into_iter().any(changes));
        let object = client.connection.object(self.0.in_catalog(), &prior.get(NAME));
        if client.connection.plan_unchanged_id(&object, is_in_doubt) {
            for field in [ID, ARN] {
                plan.planned.set_value(field.name, prior.value(field.name).clone());
            }
        }
    }

    /// A user or group is followed to a new name, which it can have from an apply that was killed.
    async fn find(&self, iam: &Iam, prior: &Object) -> Result<Option<Entity>> {
        let named = iam.entity(self.0, &prior.get(NAME)).await?;
        let is_another = |id: &String| named.as_ref().is_none_or(|named| named.unique_id != *id);
        let Some(unique_id) = prior.given(UNIQUE_ID).filter(is_another) else { return Ok(named) };
        let Some(name) = iam.name_by_unique_id(self.0, &unique_id).await? else { return Ok(named) };
        Ok(iam.entity(self.0, &name).await?.filter(|renamed| renamed.unique_id == unique_id).or(named))
    }

    async fn rename(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = apply.planned().get(NAME);
        let path = apply.planned().get(PATH);
        let old_arn = apply.prior().get(ARN);
        let kind = self.0.in_catalog();
        let old = apply.prior().get(NAME);
        let unique_id = apply.prior().get(UNIQUE_ID);
        let call = async { Ok(client.iam()?.rename(self.0, (&old, &unique_id), &name, &path).await?) };
        driver::rename(client, &client.connection.object(kind, &old), &kind.name(&name), call).await?;
        apply.wrote(NAME);
        apply.wrote(PATH);
        if apply.planned().is_known(ARN) {
            let detail = "Its name or path was known only after apply, so the plan took its id and ARN as unchanged. Plan again, to update what refers to them.";
            apply.warnings.push(Diagnostic::warning(format!("{} has a new ARN", self.0.named(&name)), detail));
        }
        apply.revise(ID, &name);
        // IAM's reply has no ARN, and a read this soon could give the old one.
        if let Some(Arn { partition, account, .. }) = Arn::parse(&old_arn) {
            apply.revise(ARN, format!("arn:{partition}:iam::{account}:{}{path}{name}", self.0.word()));
        }
        Ok(())
    }
}

#[async_trait]
impl Resource<Client> for EntityResource {
    fn declaration(&self) -> Declaration {
        declaration::of(self.0)
    }

    fn plan(&self, client: &Client, plan: &mut Plan) {
        self.keep_id_while_in_doubt(client, plan);
        policies::plan(self.0, plan);
        if self.0 != Kind::Group {
            client.tags.plan(plan);
        }
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let iam = client.iam()?;
        let name = names::choose(apply);
        let planned = apply.planned();
        let new = NewEntity {
            name,
            path: planned.get(PATH),
            boundary: planned.given(PERMISSIONS_BOUNDARY),
            tags: client.tags.for_create(planned),
            trust_policy: for_sending(&apply.config().get(ASSUME_ROLE_POLICY)),
            description: planned.given(DESCRIPTION),
            max_session_duration: planned.get(MAX_SESSION_DURATION),
        };
        let created = iam.create_entity(self.0, &new).await?;
        apply.created();
        apply.fill(ID, new.name);
        apply.fill(ARN, created.arn);
        apply.fill(UNIQUE_ID, created.unique_id);
        apply.fill(CREATE_DATE, created.created);
        policies::write(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let Some(entity) = self.find(client.iam()?, &refresh.prior).await? else { return Ok(None) };
        refresh.prior.set(NAME, &entity.name);
        let prior = &refresh.prior;
        let mut result = names::named(&entity.name)
            .with(ID, &entity.name)
            .with(UNIQUE_ID, entity.unique_id)
            .with(CREATE_DATE, entity.created)
            .with(PATH, entity.path)
            .with(PERMISSIONS_BOUNDARY, entity.boundary)
            .with(ASSUME_ROLE_POLICY, entity.trust_policy)
            .with(DESCRIPTION, entity.description)
            .with(MAX_SESSION_DURATION, entity.max_session_duration);
        // Just after a create, IAM is reported to give a role's unique id in place of its ARN.
        if Arn::parse(&entity.arn).is_some() {
            result.set(ARN, entity.arn);
        }
        let result = client.tags.read(prior, entity.tags, result);
        policies::read(client, self.0, refresh, result).await
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let iam = client.iam()?;
        let name = apply.planned().get(NAME);
        if apply.changes(NAME) || apply.changes(PATH) {
            self.rename(client, apply).await?;
        }
        if apply.changes(ASSUME_ROLE_POLICY) {
            iam.set_trust_policy(&name, &for_sending(&apply.config().get(ASSUME_ROLE_POLICY))).await?;
            apply.wrote(ASSUME_ROLE_POLICY);
        }
        let description = apply.planned().get(DESCRIPTION);
        let seconds = apply.planned().get(MAX_SESSION_DURATION);
        if apply.changes(MAX_SESSION_DURATION) {
            iam.set_role_details(&name, &description, seconds).await?;
        } else if apply.changes(DESCRIPTION) {
            iam.set_description(&name, &description, seconds).await?;
        }
        apply.wrote(DESCRIPTION);
        apply.wrote(MAX_SESSION_DURATION);
        if apply.changes(PERMISSIONS_BOUNDARY) {
            iam.set_boundary(self.0, &name, apply.planned().given(PERMISSIONS_BOUNDARY).as_deref()).await?;
            let old = apply.prior().get(PERMISSIONS_BOUNDARY);
            iam.note_released(Subject::Policy(&old), &Holding::BoundaryOf(self.0, name.clone()));
            apply.wrote(PERMISSIONS_BOUNDARY);
        }
        policies::write(client, apply).await?;
        tags::update(
            client.iam()?,
            &client.tags,
            apply,
            if self.0 == Kind::User { Tagged::User } else { Tagged::Role },
            &name,
        )
        .await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let state = apply.prior();
        let name = state.get(NAME);
        let forced = state.get(FORCE_DESTROY) || state.get(FORCE_DETACH_POLICIES);
        let may_take = |holding: &Holding| {
            forced
                || matches!(holding, Holding::InGroup(_) | Holding::InProfile(_))
                || policies::lists(client, self.0, state, holding)
        };
        let remedy = match self.0 {
            Kind::User => "Remove them, or apply force_destroy = true first.",
            Kind::Group => "Remove them first.",
            Kind::Role => "Plan again so that the plan shows them, or apply force_detach_policies = true first.",
        };
        client.delete(self.0.named(&name), &may_take, remedy).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        names::importable(id)
    }
}
