//! One object of each kind that has a policy, made by hand, and the resources that write it.

use serde_json::{Value, json};

use crate::Cloud;
use crate::proxy::{Owner, texts};

/// An object that has a resource policy, and the type and arguments of a resource that writes the policy.
pub struct Guarded {
    /// The type that writes its whole policy.
    pub type_name: &'static str,
    pub owner: Owner,
    /// The arguments that name the object.
    pub arguments: Value,
    service: &'static str,
}

impl Guarded {
    pub fn attribute(&self) -> &'static str {
        if self.service == "codeartifact" { "policy_document" } else { "policy" }
    }

    /// A statement that is valid in the object's policy. On a KMS key it allows `kms:Put*`, so that it never locks the
    /// key out.
    pub fn statement(&self, sid: &str, principals: &[String]) -> Value {
        let resource =
            if let Owner::Bucket(name) = &self.owner { format!("arn:aws:s3:::{name}") } else { "*".to_owned() };
        let actions = ["Get*", if self.service == "kms" { "Put*" } else { "List*" }]
            .map(|action| format!("{}:{action}", self.service));
        json!({"Sid": sid, "Effect": "Allow", "Principal": {"AWS": principals}, "Action": actions, "Resource": resource})
    }

    pub fn config(&self, statements: &[Value]) -> Value {
        let mut config = self.arguments.clone();
        config[self.attribute()] = json!({"Version": "2012-10-17", "Statement": statements}).to_string().into();
        config
    }

    /// The Sids in the object's stored policy, sorted, without that of a service's default statement.
    pub fn sids(&self, cloud: &Cloud) -> Vec<String> {
        let policy = cloud.policy(&self.owner).unwrap_or_default();
        let sids =
            policy["Statement"].as_array().into_iter().flatten().map(|one| one["Sid"].as_str().unwrap_or_default());
        let defaults = ["Enable IAM User Permissions", "__default_statement_ID"];
        let mut sids = Vec::from_iter(sids.filter(|sid| !defaults.contains(sid)).map(str::to_owned));
        sids.sort();
        sids
    }

    pub fn bucket(cloud: &Cloud, name: &str) -> Self {
        let name = format!("{name}-{}", cloud.account);
        cloud.make_bucket(&name);
        Self {
            type_name: "aws_s3_bucket_policy",
            arguments: json!({"bucket": name}),
            owner: Owner::Bucket(name),
            service: "s3",
        }
    }

    /// A bucket, a key, a queue, a topic, an ECR repository, a secret, and a CodeArtifact domain and repository.
    pub fn all(cloud: &Cloud, name: &str) -> Vec<Self> {
        let made = |service, target, body: Value, pointer| {
            let reply = cloud.json(service, target, &body);
            reply.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("{target} gave {reply}")).to_owned()
        };
        let key = made("kms", "TrentService.CreateKey", json!({}), "/KeyMetadata/KeyId");
        let queue = made("sqs", "AmazonSQS.CreateQueue", json!({"QueueName": name}), "/QueueUrl");
        let topic = texts(&cloud.form("sns", &[("Action", "CreateTopic"), ("Name", name)]), "TopicArn").concat();
        let create = "AmazonEC2ContainerRegistry_V20150921.CreateRepository";
        made("ecr", create, json!({"repositoryName": name}), "/repository/repositoryName");
        let secret = made("secretsmanager", "secretsmanager.CreateSecret", json!({"Name": name}), "/ARN");
        let others = [
            ("aws_kms_key_policy", "kms", json!({"key_id": key}), Owner::Key(key)),
            ("aws_sqs_queue_policy", "sqs", json!({"queue_url": queue}), Owner::Queue(queue)),
            ("aws_sns_topic_policy", "sns", json!({"arn": topic}), Owner::Topic(topic)),
            ("aws_ecr_repository_policy", "ecr", json!({"repository": name}), Owner::Ecr(name.to_owned())),
            (
                "aws_secretsmanager_secret_policy",
                "secretsmanager",
                json!({"secret_arn": secret}),
                Owner::Secret(secret),
            ),
            (
                "aws_codeartifact_domain_permissions_policy",
                "codeartifact",
                json!({"domain": name}),
                Owner::Artifacts(name.to_owned()),
            ),
            (
                "aws_codeartifact_repository_permissions_policy",
                "codeartifact",
                json!({"domain": name, "repository": "repo"}),
                Owner::Artifacts(format!("{name}/repo")),
            ),
        ];
        let others = others.map(|(type_name, service, arguments, owner)| Self { type_name, owner, arguments, service });
        [Self::bucket(cloud, name)].into_iter().chain(others).collect()
    }
}
