//! The types that stock serves under `run`: their policies, their refresh noise, and the calls that we forward
//! untouched.

use serde_json::{Value, json};
use steadyiam_aws::{AwsProvider, Environment};
use steadyiam_plugin::stand_in::StandsIn;
use steadyiam_terraform::Object;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Stack};

use crate::support::{behind_its_back, respelling, standing_in};

under_both!(resource_policies_are_quiet_and_minimal);

fn resource_policies_are_quiet_and_minimal(cli: Cli) {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let stack = standing_in(cli, &cloud, include_str!("resource_policies.tf"));
    stack.apply().success();
    stack.apply().success().says("0 added, 0 changed");
    cloud.set_faults(respelling(Respelling::Everything));
    stack.plan().success();
    assert_eq!(drifted(&stack.run(&["plan", "-refresh-only", "-json"]).success().stdout), [""; 0]);

    let line = |sign: &str| vec![format!(r#"{sign} "arn:aws:iam::111122223333:role/new","#); 8];
    let (before, after) = (r#"["a", "e", "l", "p", "w"]"#, r#"["w", "new", "a", "p", "l", "e"]"#);
    let state = stack.read("terraform.tfstate");
    stack.edit(before, after);
    assert_eq!(stack.plan().exits(2).changed_lines(), line("+"));
    cloud.set_faults(respelling(Respelling::AsAws));
    stack.apply().success().says("0 added, 8 changed");
    stack.plan().success();

    stack.edit(after, before);
    stack.write("terraform.tfstate", &state);
    assert_eq!(stack.plan().exits(2).changed_lines(), line("-"));
}

const ONE_POLICY: &str = r#"
resource "aws_ecr_repository" "app" { name = "app" }
resource "aws_ecr_repository_policy" "app" {
  repository = aws_ecr_repository.app.name
  policy     = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "ecr:*", Principal = "*" }] })
}
resource "aws_cloudwatch_log_resource_policy" "logs" {
  policy_name     = "logs"
  policy_document = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "logs:*", Resource = "*" }] })
}
"#;

fn sent(cloud: &Cloud, action: &str) -> String {
    let calls = cloud.take_calls().into_iter().filter(|call| call.action == action);
    calls.map(|call| String::from_utf8_lossy(&call.body).into_owned()).collect()
}

#[test]
fn what_stock_would_swallow_is_applied_shown_or_refused() {
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Tofu, &cloud, ONE_POLICY);
    stack.apply().success();

    for (edit, words) in [
        (r#"Principal = "arn:aws:iam::111122223333:root""#, "has no type"),
        (r#"Principal = "*", Conditions = {}"#, "Did you mean"),
    ] {
        stack.write("main.tf", &ONE_POLICY.replace(r#"Principal = "*""#, edit));
        stack.plan().exits(1).says(r#"Invalid policy of aws_ecr_repository_policy "app""#).says(words);
    }

    stack.set("STEADYIAM_CHECKS", "warn");
    stack.plan().exits(2).says("Warning: Invalid policy");
    stack.set("STEADYIAM_CHECKS", "");

    // We have no rules for CloudWatch Logs, so the same mistake only warns, and has to reach the service.
    stack.write("main.tf", ONE_POLICY);
    let (clean, misspelt) = (r#"Resource = "*""#, r#"Resource = "*", Conditions = {}"#);
    behind_its_back(&stack, clean, misspelt);
    assert!(sent(&cloud, "PutResourcePolicy").contains("Conditions"));
    assert_eq!(stack.plan().exits(2).changed_lines(), ["- Conditions = {}"]);
    stack.plain(&["plan", "-detailed-exitcode"]).success();
    stack.apply().success();
    stack.edit(clean, misspelt);
    stack.plan().exits(2).says("Warning: Check policy_document of aws_cloudwatch_log_resource_policy");
}

#[test]
fn a_type_of_the_newer_framework_is_quiet_and_minimal_too() {
    let config = r#"
resource "aws_dynamodb_table" "jobs" {
  name         = "jobs"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}
resource "aws_dynamodb_resource_policy" "jobs" {
  resource_arn = aws_dynamodb_table.jobs.arn
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Principal = "*", Resource = "*",
    Action = ["dynamodb:Scan", "dynamodb:GetItem", "dynamodb:Query"] }] })
}
"#;
    let cloud = Cloud::start(respelling(Respelling::Everything));
    let stack = standing_in(Cli::Terraform, &cloud, config);
    stack.apply().success();
    stack.edit(r#""dynamodb:Scan", "dynamodb:GetItem""#, r#""dynamodb:GetItem", "dynamodb:Scan""#);
    stack.plan().success();
    stack.edit(r#"["dynamodb:GetItem""#, r#"["dynamodb:PutItem", "dynamodb:GetItem""#);
    let applied = stack.apply().success();
    let lines: Vec<_> = applied.changed_lines().into_iter().filter(|line| !line.contains("revision_id")).collect();
    assert_eq!(lines, [r#"+ "dynamodb:PutItem","#]);
    stack.plan().success();
}

fn drifted(events: &str) -> Vec<String> {
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let drifts = events.filter(|event| event["type"] == "resource_drift");
    drifts.map(|event| event["change"]["resource"]["addr"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn null_against_empty_is_no_drift() {
    let config = r#"
data "aws_ami" "any" {
  most_recent = true
  owners      = ["amazon"]
}
resource "aws_launch_configuration" "web" {
  name          = "web"
  image_id      = data.aws_ami.any.id
  instance_type = "t3.micro"
}
resource "aws_lb_listener" "web" {
  load_balancer_arn = aws_lb.web.arn
  port              = 80
  default_action {
    type = "fixed-response"
    fixed_response {
      content_type = "text/plain"
      status_code  = "200"
    }
  }
}
resource "aws_default_subnet" "zones" {
  for_each          = toset(["us-east-1a", "us-east-1b"])
  availability_zone = each.key
}
resource "aws_lb" "web" { subnets = values(aws_default_subnet.zones)[*].id }
"#;
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, config);
    stack.apply().success();
    let refresh = ["plan", "-refresh-only", "-json"];
    let by_stock = drifted(&stack.plain(&refresh).success().stdout);
    assert!(
        ["aws_launch_configuration.web", "aws_lb_listener.web"]
            .iter()
            .all(|name| by_stock.contains(&(*name).to_owned()))
    );
    assert_eq!(drifted(&stack.run(&refresh).success().stdout), [""; 0]);

    behind_its_back(&stack, r#""200""#, r#""503""#);
    assert_eq!(drifted(&stack.run(&refresh).success().stdout), ["aws_lb_listener.web"]);
}

#[test]
fn ephemeral_resources_actions_lists_imports_and_functions_pass_by() {
    let config = r#"
resource "aws_sns_topic" "events" {
  name = provider::aws::arn_parse("arn:aws:sns:::events").resource
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.aws_sns_publish.hello]
    }
  }
}
action "aws_sns_publish" "hello" {
  config {
    topic_arn = "arn:aws:sns:us-east-1:${data.aws_caller_identity.me.account_id}:events"
    message   = "hello"
  }
}
data "aws_caller_identity" "me" {}
ephemeral "aws_secretsmanager_random_password" "new" {}
resource "aws_ssm_parameter" "secret" {
  name             = "secret"
  type             = "SecureString"
  value_wo         = ephemeral.aws_secretsmanager_random_password.new.random_password
  value_wo_version = 1
}
resource "aws_iam_role" "listed" {
  name               = "listed"
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }] })
}
"#;
    let cloud = Cloud::start(Faults::default());
    let stack = standing_in(Cli::Terraform, &cloud, config);
    stack.apply().success();
    let writes = cloud.take_writes();
    assert!(["Publish", "PutParameter"].iter().all(|action| writes.contains(&(*action).to_owned())), "{writes:?}");

    let arn = stack.attribute("aws_sns_topic.events", "arn");
    stack.run(&["state", "rm", "aws_sns_topic.events"]).success();
    stack.run(&["import", "aws_sns_topic.events", &arn]).success();
    stack.plan().success();

    stack.write("roles.tfquery.hcl", "list \"aws_iam_role\" \"all\" {\n  provider = aws\n}\nprovider \"aws\" {}\n");
    stack.run(&["query", "-no-color"]).success().says("name=listed");
}

pub(crate) fn schema_of(stack: &Stack) -> Value {
    let dump: Value = serde_json::from_str(&stack.run(&["providers", "schema", "-json"]).success().stdout).unwrap();
    dump["provider_schemas"].as_object().unwrap().values().next().unwrap().clone()
}

#[test]
fn the_table_names_strings_that_stock_has_and_nothing_else_is_touched() {
    let schema = schema_of(&standing_in(Cli::Terraform, &Cloud::start(Faults::default()), ""));
    let provider = AwsProvider::new(Environment::default(), Default::default());
    let mut count = 0;
    for (name, resource) in schema["resource_schemas"].as_object().unwrap() {
        let is_extra = |block| steadyiam_catalog::spec(name).is_some_and(|spec| spec.extra_arguments.contains(&block));
        for text in
            provider.policy_texts(name, &Object::default()).iter().filter(|text| !text.block.is_some_and(is_extra))
        {
            let block =
                text.block.map_or(&resource["block"], |block| &resource["block"]["block_types"][block]["block"]);
            assert_eq!(block["attributes"][text.attribute]["type"], "string", "{name}");
            assert!(["", " ", "{}", "{ }\n"].iter().all(|blank| text.meaning.is_blank(blank)));
            count += 1;
        }
    }
    assert!(count >= 83, "{count}");
    let of_type = |kind: &str| {
        provider.policy_texts("aws_organizations_policy", &Object::from_value(json!({"type": kind}).into()).unwrap())
    };
    assert_eq!(
        ["SERVICE_CONTROL_POLICY", "RESOURCE_CONTROL_POLICY", "TAG_POLICY"].map(|kind| of_type(kind).len()),
        [1, 1, 0]
    );
    assert!(provider.policy_texts("aws_ecr_lifecycle_policy", &Object::default()).is_empty());
}
