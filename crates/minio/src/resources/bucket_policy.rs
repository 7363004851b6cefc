//! `minio_s3_bucket_policy` and `minio_s3_bucket_anonymous_access`: a bucket's one policy.

use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Field, Meaning, Object, Plan, Refresh, Result, Value};

use crate::Client;
use crate::fields::{self, BUCKET, ID, POLICY};
use crate::meanings::PolicyKind;
use steadyiam_catalog::canned_access;

const ACCESS_TYPE: Field<String> = Field::new("access_type");
const ANONYMOUS: &str = "anonymous::";

pub(super) struct BucketPolicy {
    pub(super) anonymous: bool,
}

#[async_trait]
impl Resource<Client> for BucketPolicy {
    fn declaration(&self) -> Declaration {
        let mut attributes = vec![
            fields::id("The bucket, after anonymous:: for anonymous access."),
            BUCKET.required("The bucket.").replaces(),
            fields::timeouts(),
        ];
        let (name, description) = if self.anonymous {
            attributes.push(
                POLICY.optional_computed("The policy document. It wins over access_type.").means(PolicyKind::Bucket),
            );
            attributes.push(
                ACCESS_TYPE
                    .optional("A ready-made policy, as for a bucket's acl.")
                    .one_of(canned_access::PUBLIC_LEVELS),
            );
            ("minio_s3_bucket_anonymous_access", "A bucket's policy, given outright or by a level of access.")
        } else {
            attributes.push(POLICY.required("The policy document.").means(PolicyKind::Bucket));
            ("minio_s3_bucket_policy", "A bucket's policy. On MinIO it governs anonymous callers only.")
        };
        Declaration::new(name, description, attributes).named_by(&[BUCKET.name]).imported_by("BUCKET")
    }

    fn plan(&self, _: &Client, plan: &mut Plan) {
        if !self.anonymous || !plan.config.value(POLICY.name).is_empty() {
            return;
        }
        if plan.config.value(ACCESS_TYPE.name).is_empty() {
            return plan.diagnostics.push(Diagnostic::error("No access is given", "Set policy or access_type."));
        }
        let Some((level, bucket)) = plan.config.given(ACCESS_TYPE).zip(plan.config.given(BUCKET)) else {
            return plan.planned.set_value(POLICY.name, Value::Unknown);
        };
        let had = plan.prior.as_ref().map(|prior| prior.get(POLICY)).unwrap_or_default();
        if !canned_access::stands_for(&had, &level, &bucket) {
            plan.planned.set(
                POLICY,
                PolicyKind::Bucket.respell(&canned_access::document(&level, &bucket).unwrap_or_default(), &had, None),
            );
        }
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, format!("{}{}", if self.anonymous { ANONYMOUS } else { "" }, apply.planned().get(BUCKET)));
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let bucket = refresh.prior.get(BUCKET);
        let Some(policy) = client.server()?.bucket_policy(&bucket).await? else { return Ok(None) };
        // `access_type` is filled in only after an import. Later, drift shows in the policy itself.
        let level = refresh.prior.given(POLICY).is_none().then(|| canned_access::level_of(&policy, &bucket)).flatten();
        Ok(Some(
            level
                .into_iter()
                .fold(Object::default().with(POLICY, policy), |result, level| result.with(ACCESS_TYPE, level)),
        ))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let bucket = id.strip_prefix(ANONYMOUS).filter(|_| self.anonymous).unwrap_or(id);
        let known = fields::imported(BUCKET, bucket).filter(|_| !id.contains('/'))?;
        Some(if self.anonymous { known.with(ID, format!("{ANONYMOUS}{bucket}")) } else { known })
    }
}
