//! Every type that writes an object's one policy, or links a policy to something, gets the same protection as the
//! best-known types.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Output, Stack};

use crate::steps::{GATE, NOTHING, at_the_gate, declare, declared, faultless, grants};
use crate::support::{ALL_WRITES, LONGEST_WINDOW, S3_READ, allow, attach, stale_until_repeated};

/// Two documents that differ, and a provider that does not insist on the calls that moto lacks.
/// moto needs a `Sid` in an event bus's policy.
const PREAMBLE: &str = r#"
    provider "aws" { max_retries = 1 }
    locals {
      documents = { for key, action in { a = "*", b = "s3:GetObject" } : key => jsonencode({
        Version   = "2012-10-17"
        Statement = [{ Sid = "Partner", Effect = "Allow", Principal = { AWS = "arn:aws:iam::444455556666:root" }, Action = action, Resource = "*" }]
      }) }
    }
"#;

/// The addresses of the resources whose plans fail.
fn refused(stack: &Stack) -> BTreeSet<String> {
    let plan = stack.run(&["plan", "-json"]).stdout;
    let lines = plan.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors = lines.map(|line| line["diagnostic"].clone()).filter(|diagnostic| diagnostic["severity"] == "error");
    errors.map(|error| error["address"].as_str().unwrap_or_else(|| panic!("{error}")).to_owned()).collect()
}

/// `OBJECT` is the part of a name that tells one object from another.
const SOLE_POLICIES: &str = r#"
    aws_api_gateway_rest_api_policy.NAME: rest_api_id = "OBJECT"; policy = DOCUMENT
    aws_cloudwatch_event_bus_policy.NAME: event_bus_name = "OBJECT"; policy = DOCUMENT
    aws_cloudwatch_log_resource_policy.NAME: policy_name = "OBJECT"; policy_document = DOCUMENT
    aws_elasticsearch_domain_policy.NAME: domain_name = "es-OBJECT"; access_policies = DOCUMENT
    aws_media_store_container_policy.NAME: container_name = "OBJECT"; policy = DOCUMENT
    aws_opensearch_domain_policy.NAME: domain_name = "os-OBJECT"; access_policies = DOCUMENT
    aws_sagemaker_model_package_group_policy.NAME: model_package_group_name = "OBJECT"; resource_policy = DOCUMENT
    aws_schemas_registry_policy.NAME: registry_name = "OBJECT"; policy = DOCUMENT
    aws_ses_identity_policy.NAME: identity = "example.com"; name = "OBJECT"; policy = DOCUMENT
    aws_ssoadmin_permission_set_inline_policy.NAME: instance_arn = "arn:aws:sso:::instance/ssoins-1"; permission_set_arn = "arn:aws:sso:::permissionSet/ssoins-1/ps-OBJECT"; inline_policy = replace(DOCUMENT, "/\"Principal\":[^}]*},/", "")
    aws_vpc_endpoint_policy.NAME: vpc_endpoint_id = "vpce-OBJECT"; policy = DOCUMENT
    aws_vpclattice_auth_policy.NAME: resource_identifier = "arn:aws:vpc-lattice:us-east-1:444455556666:service/svc-OBJECT"; policy = DOCUMENT
"#;

#[test]
fn two_documents_for_one_object_fail_the_plan_and_for_two_objects_do_not() {
    let cloud = faultless();
    let stack = declared(Cli::Tofu, &cloud, PREAMBLE);
    let each = |name: &str, object: &str| {
        let lines = SOLE_POLICIES.replace("NAME", &format!("{name}_{object}"));
        lines.replace("OBJECT", object).replace("DOCUMENT", &format!("local.documents.{name}"))
    };
    declare(&stack, "policies.tf", &[each("a", "shared"), each("b", "shared"), each("b", "own")].concat());
    let refused = refused(&stack);
    assert!(refused.iter().all(|address| address.ends_with("_shared")), "{refused:#?}");
    let type_of = |text: &str| text.trim().split('.').next().unwrap().to_owned();
    assert_eq!(
        BTreeSet::from_iter(refused.iter().map(|address| type_of(address))),
        BTreeSet::from_iter(SOLE_POLICIES.trim().lines().map(type_of))
    );
    assert_eq!(cloud.take_writes(), NOTHING);
}

#[test]
fn each_region_has_a_policy_of_its_own() {
    let config = r#"
        locals { key = "arn:aws:kms:%s:ACCOUNT:key/mrk-0123456789abcdef0123456789abcdef" }
        aws_kms_key_policy.primary: key_id = format(local.key, "us-east-1"); policy = local.documents.a
        aws_kms_key_policy.replica: region = "eu-west-1"; key_id = format(local.key, "eu-west-1"); policy = local.documents.b
        aws_ecr_registry_policy.east: policy = local.documents.a
        aws_ecr_registry_policy.west: region = "eu-west-1"; policy = local.documents.b
    "#;
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, PREAMBLE);
    declare(&stack, "regions.tf", &config.replace("ACCOUNT", &cloud.account));
    stack.plan().exits(2).says("4 to add");

    let rivals = r#"
        aws_kms_key_policy.by_id: key_id = "mrk-0123456789abcdef0123456789abcdef"; policy = local.documents.b
        aws_ecr_registry_policy.rival: policy = local.documents.b
    "#;
    declare(&stack, "rivals.tf", rivals);
    let refused = refused(&stack);
    let one_of = |addresses: [&str; 2]| addresses.iter().any(|address| refused.contains(*address));
    assert!(one_of(["aws_kms_key_policy.primary", "aws_kms_key_policy.by_id"]), "{refused:?}");
    assert!(one_of(["aws_ecr_registry_policy.east", "aws_ecr_registry_policy.rival"]), "{refused:?}");
    assert!(!one_of(["aws_kms_key_policy.replica", "aws_ecr_registry_policy.west"]), "{refused:?}");
}

/// An event bus, a permission set and an organisation with a control policy, all made by hand.
struct Objects {
    cloud: Cloud,
    instance: String,
    permission_set: String,
    control_policy: String,
}

impl Objects {
    fn new() -> Self {
        let cloud = faultless();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        cloud.json("events", "AWSEvents.CreateEventBus", &json!({"Name": "orders"}));
        let instances = cloud.json("sso", "SWBExternalService.ListInstances", &json!({}));
        let instance = text(&instances["Instances"][0]["InstanceArn"]);
        let set = json!({"InstanceArn": instance, "Name": "operators"});
        let set = cloud.json("sso", "SWBExternalService.CreatePermissionSet", &set);
        cloud.json("organizations", "AWSOrganizationsV20161128.CreateOrganization", &json!({"FeatureSet": "ALL"}));
        let deny = allow("iam:*").replace("Allow", "Deny");
        let policy = json!({"Name": "fence", "Description": "", "Type": "SERVICE_CONTROL_POLICY", "Content": deny});
        let policy = cloud.json("organizations", "AWSOrganizationsV20161128.CreatePolicy", &policy);
        let (permission_set, control_policy) =
            (text(&set["PermissionSet"]["PermissionSetArn"]), text(&policy["Policy"]["PolicySummary"]["Id"]));
        Self { cloud, instance, permission_set, control_policy }
    }

    /// A resource called `name` for each object's policy, with `more` arguments.
    fn holders(&self, name: &str, more: &str) -> String {
        let Self { cloud: Cloud { account, .. }, instance, permission_set, control_policy } = self;
        format!(
            r#"
            aws_cloudwatch_event_bus_policy.{name}: event_bus_name = "orders"; policy = local.documents.a; {more}
            aws_ssoadmin_permission_set_inline_policy.{name}: instance_arn = {instance:?}; permission_set_arn = {permission_set:?}; inline_policy = local.allow; {more}
            aws_organizations_policy_attachment.{name}: policy_id = {control_policy:?}; target_id = {account:?}; {more}
            "#
        )
    }

    /// Whether the bus, the permission set and the account each have their policy.
    fn have_policies(&self) -> [bool; 3] {
        let set = json!({"InstanceArn": self.instance, "PermissionSetArn": self.permission_set});
        let account = json!({"TargetId": self.cloud.account, "Filter": "SERVICE_CONTROL_POLICY"});
        [
            ("events", "AWSEvents.DescribeEventBus", json!({"Name": "orders"}), "444455556666"),
            ("sso", "SWBExternalService.GetInlinePolicyForPermissionSet", set, "s3:*"),
            ("organizations", "AWSOrganizationsV20161128.ListPoliciesForTarget", account, "fence"),
        ]
        .map(|(service, target, body, sign)| self.cloud.json(service, target, &body).to_string().contains(sign))
    }
}

#[test]
fn a_policy_outlasts_a_change_of_address_whose_destroy_comes_last_and_goes_with_its_last_holder() {
    let objects = Objects::new();
    let stack = declared(Cli::Terraform, &objects.cloud, PREAMBLE);
    // These arguments make the old holders go last: after the update of `terraform_data.order`, which follows the
    // creates.
    let last = "depends_on = [terraform_data.order]; lifecycle { create_before_destroy = true }";
    declare(&stack, "holders.tf", &(objects.holders("old", last) + "terraform_data.order: input = 1"));
    stack.apply().success();
    let types = [
        "aws_cloudwatch_event_bus_policy",
        "aws_ssoadmin_permission_set_inline_policy",
        "aws_organizations_policy_attachment",
    ];
    let order = format!("terraform_data.order: input = 2; depends_on = [{}.new]", types.join(".new, "));
    declare(&stack, "holders.tf", &(objects.holders("new", "") + &order));
    stack.apply().success().says("3 added, 1 changed, 3 destroyed");
    assert_eq!(objects.have_policies(), [true; 3]);

    declare(&stack, "holders.tf", "");
    stack.apply().success();
    assert_eq!(objects.have_policies(), [false; 3]);
}

#[test]
fn a_failed_change_of_address_takes_a_passed_through_grant_away_and_leaves_a_control_policy() {
    let objects = Objects::new();
    let stack = declared(Cli::Tofu, &objects.cloud, PREAMBLE);
    let gated = |name: &str| {
        objects.holders(name, "depends_on = [terraform_data.gate]") + &format!("{GATE}; triggers_replace = {name:?}")
    };
    declare(&stack, "holders.tf", &gated("old"));
    stack.apply().success();
    declare(&stack, "holders.tf", &gated("new"));
    at_the_gate(&stack, "exit 1", || stack.apply().exits(1));
    assert_eq!(objects.have_policies(), [false, false, true]);
}

#[test]
fn a_removal_that_reads_do_not_show_yet_is_not_drift_in_a_set_beside_it() {
    let sets = r#"
        aws_iam_user.all: for_each = toset(["stays", "leaves"]); name = each.key
        aws_iam_group.dev: name = "dev"
        aws_iam_policy_attachment.read: name = "read"; policy_arn = local.read; users = [aws_iam_user.all["stays"].name]
        aws_iam_group_membership.dev: name = "dev"; group = aws_iam_group.dev.name; users = [aws_iam_user.all["stays"].name]
    "#;
    let links = r#"
        aws_iam_user_policy_attachment.read: user = aws_iam_user.all["leaves"].name; policy_arn = local.read
        aws_iam_user_group_membership.dev: user = aws_iam_user.all["leaves"].name; groups = [aws_iam_group.dev.name]
    "#;
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, sets);
    declare(&stack, "links.tf", links);
    stack.apply().success();
    stack.let_time_pass();
    cloud.catch_up();
    cloud.set_faults(stale_until_repeated(0));
    declare(&stack, "links.tf", "");
    stack.apply().success();
    cloud.set_faults(stale_until_repeated(ALL_WRITES));
    Output::of(stack.cli().args(["plan", "-detailed-exitcode"]).envs([LONGEST_WINDOW])).success();
    assert_eq!(grants(&cloud), ["stays has AmazonS3ReadOnlyAccess", "stays is in dev"]);

    // Once the settle window has passed, the same read counts as a change by hand.
    cloud.set_faults(Faults::default());
    stack.let_time_pass();
    attach(&cloud, "User", "leaves", S3_READ);
    assert_eq!(stack.plan().exits(2).changed_lines(), [r#"- "leaves","#]);
}
