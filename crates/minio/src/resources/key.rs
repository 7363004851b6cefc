//! `minio_iam_service_account` and `minio_accesskey`: the same thing on the server, under two sets of arguments.

use steadyiam_plugin::stand_in::Relayed;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Attribute, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result, Value};

use crate::Client;
use crate::admin::KeyInfo;
use crate::fields::{self, ACCESS_KEY, DISABLE_USER, ID, NAME, POLICY, STATUS, UPDATE_SECRET};
use crate::meanings::{PolicyKind, TimeText, has_statements, has_version};
use crate::secret::{self, WriteOnly};
use crate::server::Server;

const SECRET_KEY: Field<String> = Field::new("secret_key");
const SECRET_KEY_VERSION: Field<String> = Field::new("secret_key_version");
const DESCRIPTION: Field<String> = Field::new("description");
const EXPIRATION: Field<String> = Field::new("expiration");
const WRITE_ONLY: WriteOnly =
    WriteOnly { secret: Field::new("secret_key_wo"), version: Field::new("secret_key_wo_version") };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    ServiceAccount,
    AccessKey,
}

fn at_most(longest: usize) -> impl Fn(&str) -> Option<String> {
    move |text| (text.len() > longest).then(|| format!("must have at most {longest} characters"))
}

/// The user to store for a key that the state gives to `known`, and the server to `found`.
///
/// A key cannot change hands, but its id can be used again. The server may also name an LDAP or OpenID user, or the owner
/// of a key that was given as the user, otherwise than the configuration. So only its own users count as drift.
async fn parent(server: &Server, known: String, found: String, warnings: &mut Vec<Diagnostic>) -> String {
    if known.is_empty() || known == found {
        return found;
    }
    match server.user(&known).await {
        Ok(Some(_)) => return found,
        Ok(None) if server.user(&found).await.is_ok_and(|user| user.is_some()) => return found,
        _ => {}
    }
    // Only a distinguished name can have an equals sign.
    if !(found.contains('=') && found.to_lowercase().contains(&known.to_lowercase().replace(", ", ","))) {
        let detail =
            format!("MinIO gives its user as {found:?}. If that is somebody else, replace the key with -replace.");
        warnings.push(Diagnostic::warning(format!("A key of user {known:?} may be another user's"), detail));
    }
    known
}

impl Key {
    fn user(self) -> Field<String> {
        Field::new(if self == Self::ServiceAccount { "target_user" } else { "user" })
    }

    fn own_attributes(self) -> Vec<Attribute> {
        if self == Self::ServiceAccount {
            let own = vec![
                NAME.optional("A name, which cannot be cleared again.").each_text(at_most(32)),
                EXPIRATION
                    .optional("When it stops working, in RFC 3339: from 15 minutes to 365 days ahead.")
                    .means(TimeText),
                DISABLE_USER.defaulting(false, "Refuse its requests."),
                UPDATE_SECRET.defaulting(false, "Generate a new secret with every update.").only_in_state(),
                ACCESS_KEY.computed("The key's id."),
                SECRET_KEY.computed("Its generated secret.").sensitive(),
                STATUS.computed("on or off.").follows(DISABLE_USER),
            ];
            return [own, WRITE_ONLY.attributes(UPDATE_SECRET).to_vec()].concat();
        }
        let own = vec![
            ACCESS_KEY
                .optional_computed("The key's id. If it is not set, one is generated.")
                .sensitive()
                .replaces()
                .each_text(at_most(20)),
            SECRET_KEY
                .optional("The secret. It is not stored, and is sent when secret_key_version changes.")
                .sensitive()
                .each_text(secret::long_enough)
                .not_read_back(secret::UNREADABLE),
            SECRET_KEY_VERSION.optional("Change it to send secret_key again.").only_in_state(),
            STATUS.defaulting("enabled", "enabled or disabled.").one_of(&["enabled", "disabled"]),
            fields::timeouts(),
        ];
        [own, WRITE_ONLY.attributes(SECRET_KEY).to_vec()].concat()
    }

    /// What the configuration wants. What the type lacks is empty, which the server takes as "leave it".
    fn wanted(self, apply: &Apply) -> KeyInfo {
        let planned = apply.planned();
        KeyInfo {
            user: planned.get(self.user()),
            disabled: if self == Self::ServiceAccount {
                planned.get(DISABLE_USER)
            } else {
                planned.get(STATUS) == "disabled"
            },
            policy: apply.config().get(POLICY),
            name: planned.get(NAME),
            description: planned.get(DESCRIPTION),
            expiration: planned.get(EXPIRATION),
        }
    }

    /// The secret that this apply is to set, if any.
    fn new_secret(self, apply: &mut Apply) -> Option<String> {
        if !apply.planned().is_known(SECRET_KEY) {
            apply.fill(SECRET_KEY, secret::generate::<30>());
            return Some(apply.planned().get(SECRET_KEY));
        }
        WRITE_ONLY
            .to_send(apply)
            .or_else(|| apply.config().given(SECRET_KEY).filter(|_| apply.changes(SECRET_KEY_VERSION)))
    }

    fn check_plan(self, plan: &mut Plan) {
        let key = format!("a key of user {:?}", plan.planned.get(self.user()));
        let prior = plan.prior.clone().unwrap_or_default();
        for field in [NAME, DESCRIPTION]
            .into_iter()
            .filter(|field| plan.config.value(field.name).is_empty() && prior.given(*field).is_some())
        {
            plan.planned.set(field, prior.get(field));
            let detail = format!("MinIO cannot clear it. Set {} again, or replace the key.", field.name);
            plan.diagnostics.push(Diagnostic::warning(format!("The {} of {key} stays", field.name), detail));
        }
        let secret = plan.config.given(SECRET_KEY).or(plan.config.given(WRITE_ONLY.secret));
        if plan.prior.is_none() && secret.is_some_and(|secret| secret.trim().len() > 40) {
            let detail = "MinIO takes at most 40 characters when it creates a key. Give a shorter one.";
            plan.diagnostics.push(Diagnostic::error(format!("The secret of {key} is too long"), detail));
        }
        let policy = plan.config.get(POLICY);
        if !plan.config.is_known(POLICY) || plan.planned.value(POLICY.name) == prior.value(POLICY.name) {
            return;
        }
        if PolicyKind::Key.is_blank(&policy) {
            let warning = Diagnostic::warning(
                format!("Removing the policy of {key}"),
                "The key will have all its user's rights.",
            );
            plan.diagnostics.extend((!PolicyKind::Key.is_blank(&prior.get(POLICY))).then_some(warning));
        } else if plan.prior.is_none() && !has_statements(&policy) {
            let detail = "MinIO reports such a key as having no policy, so a change by hand could not be seen. To allow nothing, give it a Deny statement.";
            plan.diagnostics
                .push(Diagnostic::error(format!("The policy of {key} has no statement"), detail).at(POLICY.name));
        } else if plan.prior.is_some() && !(has_version(&policy) && has_statements(&policy)) {
            let detail = "MinIO accepts the update, and keeps the old policy. Give it a Version and a statement.";
            plan.diagnostics
                .push(Diagnostic::error(format!("The new policy of {key} would be ignored"), detail).at(POLICY.name));
        }
    }
}

#[async_trait]
impl Resource<Client> for Key {
    fn declaration(&self) -> Declaration {
        let shared = vec![
            fields::id("The key's id."),
            self.user().required("The user whose key it is.").replaces(),
            POLICY
                .optional("A policy that narrows the key. Without one, it has all its user's rights.")
                .means(PolicyKind::Key),
            DESCRIPTION.optional("A description, which cannot be cleared again.").each_text(at_most(256)),
        ];
        let name = if *self == Self::ServiceAccount { "minio_iam_service_account" } else { "minio_accesskey" };
        Declaration::new(name, "An access key of a user.", [shared, self.own_attributes()].concat())
            .named_by(&[self.user().name])
            .imported_by("ACCESS_KEY")
    }

    fn plan(&self, _: &Client, plan: &mut Plan) {
        self.check_plan(plan);
        if *self == Self::AccessKey {
            if !plan.config.value(SECRET_KEY.name).is_empty() {
                secret::together(plan, SECRET_KEY.name, SECRET_KEY_VERSION.name);
            } else if plan.prior.is_none() && !WRITE_ONLY.is_used(&plan.config) {
                let detail = "One is generated, and is not stored anywhere. Set secret_key_wo, or use minio_iam_service_account.";
                plan.diagnostics.push(Diagnostic::warning("Nobody will know this key's secret", detail));
            }
            plan.planned.set_value(
                SECRET_KEY.name,
                plan.prior.as_ref().map_or("".into(), |prior| prior.value(SECRET_KEY.name).clone()),
            );
        } else if plan.planned.get(UPDATE_SECRET) && secret::is_update(plan) {
            plan.planned.set_value(SECRET_KEY.name, Value::Unknown);
        }
        WRITE_ONLY.plan(plan, SECRET_KEY);
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let key = self.wanted(apply);
        let id = apply.planned().get(ACCESS_KEY);
        let secret = self.new_secret(apply).unwrap_or_else(secret::generate::<30>);
        if let Err(error) = server.add_key(&id, &secret, &key).await {
            if error.is("IAMServiceAccountNotAllowed") && server.key(&id, &key.user).await?.is_some() {
                return Err(super::already_exists(&format!("key that is to be created for user {:?}", key.user)));
            }
            // The server says of a disabled user that it does not exist.
            let is_disabled =
                error.is("NoSuchUser") && server.user(&key.user).await?.is_some_and(|user| user.is_disabled());
            let detail = "The user is disabled, and MinIO gives a disabled user no key. Enable it for one apply.";
            let summary = format!("Cannot create a key for user {:?}", key.user);
            return Err(if is_disabled { Diagnostic::error(summary, detail) } else { error.into() });
        }
        apply.created();
        apply.fill(ID, &id);
        if key.disabled {
            server.update_key(&id, &key, None, None).await?;
        }
        apply.fill(STATUS, if key.disabled { "off" } else { "on" });
        Ok(())
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let id = refresh.prior.get(ID);
        let user = refresh.prior.get(self.user());
        let Some(key) = client.server()?.key(&id, &user).await? else { return Ok(None) };
        let words = if *self == Self::ServiceAccount { ["on", "off"] } else { ["enabled", "disabled"] };
        let result = Object::default()
            .with(ACCESS_KEY, id)
            .with(STATUS, words[usize::from(key.disabled)])
            .with(DISABLE_USER, key.disabled);
        let result = result.with(self.user(), parent(client.server()?, user, key.user, &mut refresh.warnings).await);
        // `{}` is another way to write "none".
        let policy =
            Some(refresh.prior.get(POLICY)).filter(|prior| key.policy.is_empty() && PolicyKind::Key.is_blank(prior));
        Ok(Some(
            result
                .with(POLICY, policy.unwrap_or(key.policy))
                .with(NAME, key.name)
                .with(DESCRIPTION, key.description)
                .with(EXPIRATION, key.expiration),
        ))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let id = apply.prior().get(ID);
        let mut key = self.wanted(apply);
        // What the plan does not change is sent as it is now, which the state may not know.
        if let Some(now) = server.key(&id, &key.user).await? {
            key.policy = if apply.changes(POLICY) { key.policy } else { now.policy };
            key.disabled =
                if apply.changes(STATUS) || apply.changes(DISABLE_USER) { key.disabled } else { now.disabled };
        }
        // A new secret reaches the state only if the server takes it.
        let mut done = apply.clone();
        let secret = self.new_secret(&mut done);
        server.update_key(&id, &key, secret.as_deref(), apply.changes(EXPIRATION).then_some(&key.expiration)).await?;
        *apply = done;
        apply.fill(STATUS, if key.disabled { "off" } else { "on" });
        Ok(())
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        Ok(client.server()?.remove_key(&apply.prior().get(ID), &apply.prior().get(self.user())).await?)
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        fields::imported(ACCESS_KEY, id)
    }
}
