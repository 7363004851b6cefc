//! Creating an object that has a name, when an attempt of ours may already have made it.
//!
//! An existing object is taken over only if [`crate::proof`] shows that a create of ours made it: either a request of
//! this run that got no answer, or one of a crashed run that the plan told the user of. Anything else is the user's to
//! import.

use async_trait::async_trait;
use steadyiam_catalog::{TypeSpec, spec};
use steadyiam_plugin::Resource;
use steadyiam_terraform::{
    Apply, Attribute, Cause, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result, stable,
};

use crate::journal::{Creation, Durability, Entry, unix_seconds};
use crate::ledger::Fate;
use crate::proof::{content, find, unaccounted_grants};
use crate::{Objects, PolicyText, Prepared, digest, driver};

/// Wraps a resource, so that its create is journalled first, and its replacement gets the old object's grants back.
pub struct Journalled<C> {
    inner: Box<dyn Resource<C>>,
    declaration: Declaration,
}

impl<C: Objects> Journalled<C> {
    pub fn new(inner: Box<dyn Resource<C>>) -> Self {
        Self { declaration: inner.declaration(), inner }
    }

    /// Tells one resource with a generated name from another. The journal stores it, so no secret goes in.
    fn configuration_digest(&self, config: &Object) -> String {
        let is_secret = |name: &str| {
            self.declaration.block.attributes.iter().any(|one| one.name == name && (one.sensitive || one.write_only))
        };
        let entries =
            config.iter().filter(|(name, _)| !is_secret(name)).map(|(name, value)| (name, stable::value(value)));
        digest(&format!("Object({})", stable::map(entries)))
    }

    fn taken_over(&self, apply: &Apply) -> Diagnostic {
        let detail = format!("{} is now in the state.", self.declaration.subject(apply.planned()));
        Diagnostic::warning("Took over what an interrupted apply made", detail)
    }

    async fn create_or_take_over(&self, spec: &TypeSpec, client: &C, apply: &mut Apply) -> Result<()> {
        let (name, scope) = (Field::<String>::new(spec.name_attribute()), client.connection().site().scope());
        let generated_for = (!apply.planned().is_known(name)).then(|| self.configuration_digest(apply.config()));
        if generated_for.is_none() && !spec.makes_new_object() {
            return self.inner.create(client, apply).await;
        }
        let is_twin = |other: &Creation| {
            let has_name = || {
                spec.object.is_some_and(|one| one.kind.name(&other.name) == one.kind.name(&apply.planned().get(name)))
            };
            let is_same = if generated_for.is_some() { other.generated_for == generated_for } else { has_name() };
            is_same && other.type_name == spec.name && other.scope.may_be(&scope)
        };
        let earlier =
            client.connection().book().journal.as_mut().map(|journal| journal.claim(is_twin)).unwrap_or_default();
        let Some(first) = earlier.first().filter(|_| generated_for.is_some()) else {
            return self.attempt(spec, client, apply, generated_for, &earlier).await;
        };
        // Try the name that the crashed run generated. If what has that name is not provably ours, generate another.
        let mut resumed = apply.clone();
        resumed.fill(name, &first.name);
        if !self.would_overwrite(spec, client, resumed.planned()).await? {
            let result = self.attempt(spec, client, &mut resumed, generated_for.clone(), &earlier).await;
            if !matches!(result, Err(Diagnostic { cause: Cause::Taken { .. }, .. })) {
                *apply = resumed;
                return result;
            }
        }
        self.attempt(spec, client, apply, generated_for, &[]).await
    }

    /// Whether a create that never refuses a name would replace another document than its own.
    async fn would_overwrite(&self, spec: &TypeSpec, client: &C, planned: &Object) -> Result<bool> {
        for ownership in spec.owns.iter().filter(|_| !spec.makes_new_object()) {
            let Some(meaning) = PolicyText::of_members(spec, ownership) else { continue };
            for (grant, wanted) in ownership.grants(planned, client.connection().site()) {
                if client.document(&grant).await?.is_some_and(|existing| !meaning.is_same(&existing, &wanted)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn attempt(
        &self,
        spec: &TypeSpec,
        client: &C,
        apply: &mut Apply,
        generated_for: Option<String>,
        earlier: &[Creation],
    ) -> Result<()> {
        let connection = client.connection();
        let Prepared { receipt, label } = client.prepare(apply).await?;
        let name = apply.planned().get(Field::<String>::new(spec.name_attribute()));
        let after_rename_to = match spec.object.and_then(|own| connection.fate(&connection.object(own.kind, &name))) {
            Some(Fate::Renamed(new)) => Some(new.as_str().to_owned()),
            _ => None,
        };
        let ours = Creation {
            type_name: spec.name.clone(),
            name,
            after_rename_to,
            scope: connection.site().scope(),
            at: unix_seconds(),
            generated_for,
            content: Some(content(&self.declaration, apply.planned(), client.realm())),
            receipt,
            is_made: false,
            label,
        };
        connection.book().record(Entry::Creation(ours.clone()), Durability::Disk)?;
        let mut adopted = apply.clone();
        let mut error = match self.inner.create(client, apply).await {
            Err(error) if apply.outcome(false).is_none() => error,
            result => {
                // If this entry cannot be written, a later run only has one proof less.
                let _ = connection
                    .book()
                    .record(Entry::Creation(Creation { is_made: true, ..ours }), Durability::PageCache);
                let was_put_again = !earlier.is_empty() && !spec.makes_new_object();
                apply.warnings.extend(was_put_again.then(|| self.taken_over(&adopted)));
                return result;
            }
        };
        if let Cause::Taken { in_doubt, skew } = error.cause {
            let id = client.import_id(&ours, Some(adopted.planned())).await?;
            let candidates =
                Vec::from_iter(earlier.iter().map(|one| (one, true)).chain(in_doubt.then_some((&ours, false))));
            let proved = match id.as_deref().filter(|_| !candidates.is_empty()) {
                Some(id) => self.prove(spec, client, &mut adopted, id, (&candidates, skew)).await?,
                None => None,
            };
            if let Some(is_from_dead_run) = proved {
                adopted.warnings.extend(is_from_dead_run.then(|| self.taken_over(apply)));
                *apply = adopted;
                return self.inner.update(client, apply).await;
            }
            let id = id.filter(|_| ours.label.is_none()).unwrap_or_else(|| "ID".to_owned());
            error.detail += &format!("\n\nimport {{\n  to = {}.NAME\n  id = {id:?}\n}}", spec.name);
        }
        if error.cause != Cause::Other {
            connection.book().void(&Entry::Creation(ours));
        }
        Err(error)
    }

    /// Looks among `candidates` for the create that made the object `id`, and sets `apply` up to update that object.
    /// Each candidate comes with whether it is a crashed run's. Gives that flag of the one found, or `None`.
    async fn prove(
        &self,
        spec: &TypeSpec,
        client: &C,
        apply: &mut Apply,
        id: &str,
        (candidates, skew): (&[(&Creation, bool)], i64),
    ) -> Result<Option<bool>> {
        let mut planned = apply.planned().clone();
        let realm = client.realm();
        let now = unix_seconds();
        // A secret that stays out of the plan can still prove whose the object is.
        for secret in self.declaration.block.attributes.iter().filter(|one| one.write_only || one.sensitive) {
            if !apply.config().value(secret.name).is_empty() {
                planned.set_value(secret.name, apply.config().value(secret.name).clone());
            }
        }
        // The service has just said that the name is taken, so a read that finds nothing is doubted for a whole window.
        let Some(found) = find((&*self.inner, &spec.name), client, (id, &planned), now).await? else { return Ok(None) };
        let [has, wanted] = [&found, &planned].map(|object| content(&self.declaration, object, realm));
        apply.take_over(&self.declaration.block, &found, realm);
        let needs_replacing = |one: &Attribute| {
            let has = apply.prior().value(one.name);
            let wanted = apply.planned().value(one.name);
            one.replaces && has != wanted && !has.is_null()
        };
        if self.declaration.block.attributes.iter().any(needs_replacing) {
            return Ok(None);
        }
        for &(creation, is_from_dead_run) in candidates {
            if *creation.content.as_ref().unwrap_or(&wanted) != has
                || !client.is_from(creation, &found, Some(&planned), skew).await?
            {
                continue;
            }
            let object = spec.object_id(apply.prior(), client.connection().site()).filter(|_| is_from_dead_run);
            return Ok(match object {
                Some(object) if !unaccounted_grants(client, &object).await?.is_empty() => None,
                _ => Some(is_from_dead_run),
            });
        }
        Ok(None)
    }
}

#[async_trait]
impl<C: Objects> Resource<C> for Journalled<C> {
    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn plan(&self, client: &C, plan: &mut Plan) {
        self.inner.plan(client, plan);
    }

    async fn create(&self, client: &C, apply: &mut Apply) -> Result<()> {
        let Some(spec) = spec(&self.declaration.name) else { return self.inner.create(client, apply).await };
        let result = self.create_or_take_over(spec, client, apply).await;
        if spec.object.is_some() {
            driver::after_create(client, spec, apply, result.is_ok()).await;
        }
        apply.warnings.extend(client.connection().take_pending_warnings());
        result
    }

    async fn read(&self, client: &C, refresh: &mut Refresh) -> Result<Option<Object>> {
        self.inner.read(client, refresh).await
    }

    async fn update(&self, client: &C, apply: &mut Apply) -> Result<()> {
        let result = self.inner.update(client, apply).await;
        apply.warnings.extend(client.connection().take_pending_warnings());
        result
    }

    async fn delete(&self, client: &C, apply: &mut Apply) -> Result<()> {
        let prior = apply.prior().clone();
        let spec = spec(&self.declaration.name).filter(|spec| spec.object.is_some());
        let result = match spec.and_then(|spec| spec.object_id(&prior, client.connection().site())) {
            Some(object) => driver::delete(client, &object, &prior, self.inner.delete(client, apply)).await,
            None => self.inner.delete(client, apply).await,
        };
        apply.warnings.extend(client.connection().take_pending_warnings());
        result
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        self.inner.parse_import_id(id)
    }
}
