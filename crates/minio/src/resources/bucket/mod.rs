//! `minio_s3_bucket`.

mod acl;
mod locking;

use steadyiam_converge::driver;
use steadyiam_plugin::{Change, Resource, async_trait};
use steadyiam_terraform::{Apply, Cause, Declaration, Diagnostic, Field, Object, Plan, Refresh, Result, StringMap};

use crate::Client;
use crate::fields::{self, ARN, BUCKET, BUCKET_PREFIX, FORCE_DESTROY, ID, TAGS};
use crate::server::Tolerant;
use acl::ACL;
use locking::OBJECT_LOCKING;

const QUOTA: Field<i64> = Field::new("quota");
const DOMAIN_NAME: Field<String> = Field::new("bucket_domain_name");
const MOST_TAGS: usize = 50;

pub(super) struct Bucket;

pub(super) async fn check_plan(client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
    too_many_tags(client, change).into_iter().chain(acl::warn_if_acl_overwrites(client, change).await).collect()
}

fn too_many_tags(client: &Client, change: Change<'_>) -> Option<Diagnostic> {
    let tags = change.planned?.given(TAGS).filter(|_| !client.skip_tagging && !client.compatible)?;
    let detail = format!("It has {}, and MinIO allows {MOST_TAGS}. Remove some.", tags.len());
    let error = Diagnostic::error(format!("{} has too many tags", change.subject), detail).because(Cause::Predicted);
    (tags.len() > MOST_TAGS && change.prior.is_none_or(|prior| prior.get(TAGS) != tags)).then(|| error.at(TAGS.name))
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
            BUCKET_PREFIX.optional_computed("The start of a generated name.").replaces().each_text(at_most(37)).only_in_state(),
            ACL.defaulting(
                "private",
                "Writes a bucket policy for anonymous callers, on create and when it changes. Another policy shows as drift only under `run`, if acl is written out, the bucket is open to anyone, and no resource holds its policy. Otherwise the plan warns.",
            )
            .one_of(&["private", "public-read", "public-write", "public", "public-read-write"]),
            FORCE_DESTROY.defaulting(false, "On destroy, delete every version of every object first.").only_in_state(),
            OBJECT_LOCKING.defaulting(false, "Create it with object locking. No apply can change that, so the plan only warns if the bucket differs."),
            QUOTA.optional("A hard limit, in bytes. If not set, or 0, one that is set by hand is left alone.").between(0, i64::MAX),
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
        if stays {
            locking::plan(plan);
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
            return Err(super::already_exists(&format!("bucket {name:?}")));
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
        acl::read(client, refresh, &mut result).await?;
        locking::read(client, refresh, &mut result).await?;
        Ok(Some(result))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let server = client.server()?;
        let name = apply.planned().get(BUCKET);
        driver::write(client, apply).await?;
        apply.wrote(ACL);
        let _lock = server.locks.buckets.lock(name.clone()).await;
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
