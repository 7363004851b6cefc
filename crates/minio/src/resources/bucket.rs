//! `minio_s3_bucket`.

use steadyiam_converge::driver;
use steadyiam_plugin::{Change, Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result, StringMap};

use crate::Client;
use crate::fields::{self, BUCKET, BUCKET_PREFIX, FORCE_DESTROY, ID, TAGS};
use crate::server::Tolerant;
use steadyiam_catalog::canned_access;

const ACL: Field<String> = Field::new("acl");
const OBJECT_LOCKING: Field<bool> = Field::new("object_locking");
const QUOTA: Field<i64> = Field::new("quota");
const ARN: Field<String> = Field::new("arn");
const DOMAIN_NAME: Field<String> = Field::new("bucket_domain_name");

pub(super) struct Bucket;

/// A change of `acl` replaces the bucket's one policy, whoever wrote that.
pub(super) async fn if_acl_overwrites(client: &Client, change: Change<'_>) -> Option<Diagnostic> {
    let (prior, _) =
        change.prior.zip(change.planned).filter(|(prior, planned)| prior.value(ACL.name) != planned.value(ACL.name))?;
    let bucket = prior.get(BUCKET);
    let policy = client.server().ok()?.bucket_policy(&bucket).await.ok()??;
    let detail = "The bucket's policy is not the one that the old acl stands for, and the new acl replaces or deletes it. Leave acl as it was.";
    (!canned_access::stands_for(&policy, &prior.get(ACL), &bucket))
        .then(|| Diagnostic::warning(format!("{} will overwrite its policy", change.subject), detail))
}

#[async_trait]
impl Resource<Client> for Bucket {
    fn declaration(&self) -> Declaration {
        let at_most = |longest: usize| {
            move |name: &str| {
                let valid = name.len() <= longest
                    && !name.starts_with('.')
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
                (!valid).then(|| format!("must have at most {longest} letters, digits, dots and dashes"))
            }
        };
        let attributes = vec![
            fields::id("The name."),
            BUCKET
                .optional_computed("The name. If it is not set, one is generated, once.")
                .replaces()
                .conflicts_with(BUCKET_PREFIX)
                .each_text(at_most(63)),
            BUCKET_PREFIX.optional_computed("The start of a generated name.").replaces().each_text(at_most(37)),
            ACL.defaulting(
                "private",
                "Writes a bucket policy for anonymous callers, on create and when it changes. It is never read back.",
            )
            .one_of(&["private", "public-read", "public-write", "public", "public-read-write"]),
            FORCE_DESTROY.defaulting(false, "On destroy, delete every version of every object first."),
            OBJECT_LOCKING.defaulting(false, "Create it with object locking."),
            QUOTA.optional("A hard limit, in bytes.").between(0, i64::MAX),
            TAGS.optional_computed("Its tags. If not set, they are left alone."),
            ARN.computed("The ARN."),
            DOMAIN_NAME.computed("Its URL."),
        ];
        Declaration::new("minio_s3_bucket", "A bucket.", attributes).named_by(&[BUCKET.name]).imported_by("NAME")
    }

    fn plan(&self, _: &Client, plan: &mut Plan) {
        let Some(prior) = &plan.prior else { return };
        if plan.config.given(BUCKET_PREFIX).is_some_and(|prefix| prior.get(BUCKET).starts_with(&prefix)) {
            plan.planned.set_value(BUCKET_PREFIX.name, prior.value(BUCKET_PREFIX.name).clone());
        }
        let stays =
            [BUCKET, BUCKET_PREFIX].iter().all(|field| plan.planned.value(field.name) == prior.value(field.name));
        if stays && plan.planned.present(OBJECT_LOCKING).is_some_and(|wanted| wanted != prior.get(OBJECT_LOCKING)) {
            let detail = "It is fixed when the bucket is created. Undo the edit, or move the objects to a new bucket.";
            plan.diagnostics.push(Diagnostic::error("Cannot change object_locking", detail).at(OBJECT_LOCKING.name));
        }
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let planned = apply.planned();
        let name = planned.get(BUCKET);
        if server
            .create_bucket(&name, planned.get(OBJECT_LOCKING))
            .await
            .unless(&["BucketAlreadyOwnedByYou"])?
            .is_none()
        {
            return Err(super::exists(&format!("bucket {name:?}")));
        }
        apply.created();
        for (field, value) in
            [(ID, name.clone()), (ARN, format!("arn:aws:s3:::{name}")), (DOMAIN_NAME, format!("{}{name}", server.url))]
        {
            apply.fill(field, value);
        }
        apply.fill(BUCKET_PREFIX, "");
        apply.fill(TAGS, StringMap::new());
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let server = client.server()?;
        let prior = &refresh.prior;
        let name = refresh.prior.get(BUCKET);
        if !server.has_bucket(&name).await? {
            return Ok(None);
        }
        let mut result = Object::default()
            .with(ARN, format!("arn:aws:s3:::{name}"))
            .with(DOMAIN_NAME, format!("{}{name}", server.url));
        if let Some(tags) = if client.skip_tagging { None } else { server.tags(&name).await? } {
            result.set(TAGS, tags);
        }
        // A quota that was set by hand is not ours to lift.
        if prior.given(QUOTA).is_some() && !client.compatible {
            result.set(QUOTA, server.quota(&name).await?);
        }
        // Only after an import. `acl` is never read again, since another resource may own the policy.
        if prior.given(ARN).is_none() {
            let level = server.bucket_policy(&name).await?.and_then(|policy| canned_access::level_of(&policy, &name));
            result = result
                .with(ACL, level.unwrap_or("private"))
                .with(OBJECT_LOCKING, server.has_object_locking(&name).await?);
        }
        Ok(Some(result))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let name = apply.planned().get(BUCKET);
        driver::write(client, apply).await?;
        apply.wrote(ACL);
        let _lock = server.turns.buckets.lock(name.clone()).await;
        if apply.changes(TAGS) && !client.skip_tagging {
            server.set_tags(&name, &apply.planned().get(TAGS)).await?;
            apply.wrote(TAGS);
        }
        if apply.changes(QUOTA) {
            server.set_quota(&name, apply.planned().get(QUOTA)).await?;
        }
        Ok(())
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let name = apply.prior().get(BUCKET);
        if apply.prior().get(FORCE_DESTROY) {
            server.empty_bucket(&name).await?;
        }
        Ok(server.remove_bucket(&name).await?)
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        fields::imported(BUCKET, id).filter(|_| !id.contains('/'))
    }
}
