//! `minio_iam_user`.

use steadyiam_catalog::ObjectKind;
use steadyiam_converge::ledger::Fate;
use steadyiam_plugin::{Change, Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result, Value};

use crate::Client;
use crate::fields::{self, DISABLE_USER, FORCE_DESTROY, ID, NAME, SECRET, STATUS, TAGS, UPDATE_SECRET};
use crate::secret::{self, WriteOnly};

const WRITE_ONLY: WriteOnly = WriteOnly { secret: Field::new("secret_wo"), version: Field::new("secret_wo_version") };

pub(super) struct User;

/// MinIO does not change a disabled user's policies. So this notes a plan that enables one, for detaching to wait on,
/// and warns of a replacement that stays disabled.
pub(super) async fn check_disabled(client: &Client, change: Change<'_>) -> Option<Diagnostic> {
    let (prior, planned) = change.prior.zip(change.planned)?;
    let user = client.connection.object(ObjectKind::MinioUser, &prior.get(NAME));
    let is_replaced = client.connection.fate(&user) == Some(Fate::ToDelete);
    if !is_replaced && prior.get(DISABLE_USER) && planned.present(DISABLE_USER) == Some(false) {
        client.connection.plan_to_enable(&user);
    }
    if !is_replaced || !planned.get(DISABLE_USER) {
        return None;
    }
    let policies = client.server().ok()?.user(&prior.get(NAME)).await.ok()??.policies();
    let detail = "MinIO attaches nothing to a disabled user. Enable it for the apply that replaces it.";
    let summary = format!("The apply may fail to give {} its policies again", user.entity);
    (!policies.is_empty()).then(|| Diagnostic::warning(summary, detail))
}

#[async_trait]
impl Resource<Client> for User {
    fn declaration(&self) -> Declaration {
        let mut attributes = vec![
            fields::id("The name."),
            NAME.required("The name, which is also its access key.").replaces().each_text(fields::name_rule),
            SECRET
                .optional_computed("The secret. If it is not set, one is generated.")
                .sensitive()
                .each_text(secret::long_enough)
                .not_read_back(secret::UNREADABLE),
            UPDATE_SECRET.defaulting(false, "Generate a new secret with every update.").only_in_state(),
            DISABLE_USER.defaulting(false, "Refuse its requests, and those of its keys."),
            FORCE_DESTROY
                .defaulting(false, "Has no effect: a user's keys, memberships and attachments always go with it.")
                .only_in_state(),
            TAGS.optional("Kept in the state only.").only_in_state(),
            STATUS.computed("enabled or disabled.").follows(DISABLE_USER),
        ];
        attributes.extend(WRITE_ONLY.attributes(SECRET));
        Declaration::new("minio_iam_user", "A user.", attributes).named_by(&[NAME.name]).imported_by("NAME")
    }

    fn plan(&self, _: &Client, plan: &mut Plan) {
        if plan.planned.get(UPDATE_SECRET)
            && secret::is_update(plan)
            && plan.config.value(SECRET.name).is_empty()
            && !WRITE_ONLY.is_used(&plan.config)
        {
            plan.planned.set_value(SECRET.name, Value::Unknown);
        }
        WRITE_ONLY.plan(plan, SECRET);
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = apply.planned().get(NAME);
        // The call would reset its secret, and hand its policies to whoever gets the new one.
        if client.server()?.user(&name).await?.is_some() {
            return Err(super::already_exists(&format!("user {name:?}")));
        }
        apply.fill(ID, name);
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let user = client.server()?.user(&refresh.prior.get(NAME)).await?;
        Ok(user.map(|user| Object::default().with(DISABLE_USER, user.is_disabled()).with(STATUS, user.status)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let name = apply.planned().get(NAME);
        let disabled = apply.planned().get(DISABLE_USER);
        let generated = (!apply.planned().is_known(SECRET)).then(secret::generate::<40>);
        let given = apply.planned().given(SECRET).filter(|_| apply.changes(SECRET));
        match WRITE_ONLY.to_send(apply).or(given).or(generated) {
            Some(secret) => {
                server.put_user(&name, &secret, disabled).await?;
                apply.fill(SECRET, secret);
            }
            None if apply.changes(DISABLE_USER) => server.disable_user(&name, disabled).await?,
            None => {}
        }
        apply.fill(STATUS, if disabled { "disabled" } else { "enabled" });
        Ok(())
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = apply.prior().get(NAME);
        // If the user was deleted early, to free a policy, a user that has its name by now is another resource's.
        if client.connection.fate(&client.connection.object(ObjectKind::MinioUser, &name)) != Some(Fate::Deleted) {
            client.server()?.remove_user(&name).await?;
        }
        Ok(())
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        fields::imported(NAME, id)
    }
}
