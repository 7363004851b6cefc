//! The passed-through types that write the one policy of some object, so that two of them can hold the same one.

use steadyiam_converge::PolicyText;
use steadyiam_converge::ledger::Grant;
use steadyiam_plugin::stand_in::{Relayed, Stock};
use steadyiam_plugin::{Field, Object, Result};

use super::policy_attributes::meaning;
use crate::Client;
use crate::fields::REGION;

pub(crate) struct SolePolicy {
    type_name: &'static str,
    noun: &'static str,
    /// The attributes that name the object. The first is the import id, where that is not an ARN made of them all.
    keys: &'static [&'static str],
    pub(crate) attribute: &'static str,
    /// The type is the object itself, and shows the policy even when another resource writes it.
    pub(crate) is_mirror: bool,
}

const fn on(type_name: &'static str, noun: &'static str, keys: &'static [&'static str]) -> SolePolicy {
    SolePolicy { type_name, noun, keys, attribute: "policy", is_mirror: false }
}

const ALL: &[SolePolicy] = &[
    on("aws_acmpca_policy", "resource", &["resource_arn"]),
    on("aws_backup_vault_policy", "backup vault", &["backup_vault_name", "region"]),
    on("aws_cloudwatch_log_destination_policy", "log destination", &["destination_name", "region"])
        .held_in("access_policy"),
    on("aws_codeartifact_domain_permissions_policy", "CodeArtifact domain", &["domain", "region"])
        .held_in("policy_document"),
    on(
        "aws_codeartifact_repository_permissions_policy",
        "CodeArtifact repository",
        &["repository", "domain", "region"],
    )
    .held_in("policy_document"),
    on("aws_codebuild_resource_policy", "resource", &["resource_arn"]),
    on("aws_dynamodb_resource_policy", "resource", &["resource_arn"]),
    on("aws_ecr_repository_policy", "ECR repository", &["repository", "region"]),
    on("aws_ecrpublic_repository_policy", "public ECR repository", &["repository_name"]),
    on("aws_efs_file_system_policy", "file system", &["file_system_id"]),
    on("aws_kinesis_resource_policy", "resource", &["resource_arn"]),
    on("aws_kms_key", "KMS key", &["key_id"]).mirrored(),
    on("aws_kms_key_policy", "KMS key", &["key_id"]),
    on("aws_msk_cluster_policy", "resource", &["cluster_arn"]),
    on("aws_networkfirewall_resource_policy", "resource", &["resource_arn"]),
    on("aws_s3_bucket", "bucket", &["bucket"]).mirrored(),
    on("aws_s3_bucket_policy", "bucket", &["bucket"]),
    on("aws_s3control_access_point_policy", "resource", &["access_point_arn"]),
    on("aws_s3tables_table_bucket_policy", "resource", &["table_bucket_arn"]).held_in("resource_policy"),
    on("aws_secretsmanager_secret", "resource", &["arn"]).mirrored(),
    on("aws_secretsmanager_secret_policy", "resource", &["secret_arn"]),
    on("aws_sns_topic", "resource", &["arn"]).mirrored(),
    on("aws_sns_topic_policy", "resource", &["arn"]),
    on("aws_sqs_queue", "resource", &["url"]).mirrored(),
    on("aws_sqs_queue_policy", "resource", &["queue_url"]),
    on("aws_vpclattice_resource_policy", "resource", &["resource_arn"]),
];

impl SolePolicy {
    const fn held_in(self, attribute: &'static str) -> Self {
        Self { attribute, ..self }
    }

    const fn mirrored(self) -> Self {
        Self { is_mirror: true, ..self }
    }

    pub(crate) fn of(type_name: &str) -> Option<&'static Self> {
        ALL.iter().find(|policy| policy.type_name == type_name)
    }

    fn names(&self, object: &Object) -> Option<Vec<String>> {
        self.keys.iter().map(|key| object.given(Field::<String>::new(key))).collect()
    }

    /// `None` while a name is unknown, and for a name that needs a region where stock's version stores none.
    pub(crate) fn grant(&self, object: &Object) -> Option<Grant> {
        let name = self.names(object)?.join(" in ");
        // A key can be named by its id or its ARN.
        let name = name.rsplit_once(":key/").map_or(name.as_str(), |(_, id)| id);
        let grant = Grant::new(format!("the policy of {} {name:?}", self.noun));
        let is_per_account = self.keys.contains(&REGION.name) || self.keys == ["repository_name"];
        Some(if is_per_account { grant } else { grant.global() })
    }

    /// The document, which is empty while it is not known.
    pub(crate) fn wanted(&self, object: &Object) -> Option<(PolicyText, String)> {
        Some((meaning(self.type_name)?, object.get(Field::new(self.attribute))))
    }

    pub(crate) fn document(&self, object: &Object) -> Option<(PolicyText, String)> {
        self.wanted(object).filter(|(meaning, text)| !meaning.is_blank(text))
    }

    /// The policy that the object has now.
    pub(crate) async fn existing(&self, stock: &Stock, client: &Client, planned: &Object) -> Result<Option<String>> {
        let (names, session) = (self.names(planned).unwrap_or_default(), client.session()?);
        let owner = planned.given(Field::new("domain_owner")).or_else(|| session.account.clone()).unwrap_or_default();
        let in_codeartifact =
            |region: &str, path: String| format!("arn:{}:codeartifact:{region}:{owner}:{path}", session.partition);
        let id = match &names[..] {
            [repository, domain, region] => in_codeartifact(region, format!("repository/{domain}/{repository}")),
            [domain, region] if self.keys[0] == "domain" => in_codeartifact(region, format!("domain/{domain}")),
            _ => names.first().cloned().unwrap_or_default(),
        };
        let region = planned.given(REGION).filter(|region| client.region().ok() != Some(region));
        let id = region.map_or(id.clone(), |region| format!("{id}@{region}"));
        Ok(stock.find(self.type_name, &id).await?.and_then(|found| self.document(&found)).map(|(_, text)| text))
    }
}
