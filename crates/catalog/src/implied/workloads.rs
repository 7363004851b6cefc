//! The workloads that run with a role, such as functions and instances, and ECS clusters. Paths to administrator access
//! can lead through these.

use steadyiam_policy::Arn;
use steadyiam_terraform::Value;

use super::{Implied, Located, Row, Runner, Workload, WorkloadKind, row, text_of};
use WorkloadKind::{
    AppService, BuildProject, CodeInterpreter, DevEndpoint, Function, Instance, LaunchTemplate, Notebook, Stack,
};

pub(super) const ROWS: &[Row] = &[
    row("aws_apprunner_service", &["service_name", "instance_configuration", "tags"], |at| {
        let role = in_block(at, "instance_configuration", &["instance_role_arn"]);
        workload(at, AppService, at.arn("apprunner", "service/", "service_name") + "/<id>", Runner::Role(role))
    }),
    row("aws_bedrockagentcore_code_interpreter", &["name", "execution_role_arn", "tags"], |at| {
        let by_name = at.arn("bedrock-agentcore", "code-interpreter-custom/", "name") + "-<id>";
        let arn = at.given("code_interpreter_arn").filter(|arn| is_known_arn(arn)).unwrap_or(by_name);
        workload(at, CodeInterpreter, arn, Runner::Role(at.text("execution_role_arn")))
    }),
    row("aws_cloudformation_stack", &["name", "iam_role_arn", "tags"], |at| {
        let arn = at.given("id").filter(|id| is_known_arn(id));
        let arn = arn.unwrap_or(at.arn("cloudformation", "stack/", "name") + "/<id>");
        workload(at, Stack, arn, Runner::Role(at.text("iam_role_arn")))
    }),
    row("aws_codebuild_project", &["name", "service_role", "tags"], |at| {
        workload(at, BuildProject, at.arn("codebuild", "project/", "name"), Runner::Role(at.text("service_role")))
    }),
    row("aws_ecs_cluster", &[], |_| vec![Implied::Cluster]),
    row("aws_glue_dev_endpoint", &["name", "role_arn", "tags"], |at| {
        workload(at, DevEndpoint, at.arn("glue", "devEndpoint/", "name"), Runner::Role(at.text("role_arn")))
    }),
    row("aws_instance", &["id", "iam_instance_profile", "tags"], |at| {
        workload(at, Instance, at.arn("ec2", "instance/", "id"), Runner::Profile(at.text("iam_instance_profile")))
    }),
    row("aws_lambda_function", &["function_name", "role", "tags"], |at| {
        workload(at, Function, at.arn("lambda", "function:", "function_name"), Runner::Role(at.text("role")))
    }),
    row("aws_launch_template", &["id", "iam_instance_profile", "tags"], |at| {
        let profile = in_block(at, "iam_instance_profile", &["name", "arn"]);
        workload(at, LaunchTemplate, at.arn("ec2", "launch-template/", "id"), Runner::Profile(profile))
    }),
    row("aws_sagemaker_notebook_instance", &["name", "role_arn", "tags"], |at| {
        workload(at, Notebook, at.arn("sagemaker", "notebook-instance/", "name"), Runner::Role(at.text("role_arn")))
    }),
];

/// Whether this is an ARN of which at least the service is known.
fn is_known_arn(arn: &str) -> bool {
    Arn::parse(arn).is_some_and(|arn| !arn.service.contains('<'))
}

/// The first of `members` that is set in the nested block.
fn in_block(at: Located<'_>, block: &str, members: &[&str]) -> String {
    let blocks = at.object.value(block).items().iter();
    let mut texts = blocks.flat_map(|block| members.iter().map(|name| text_of(block.member(name))));
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

/// `by_name` stands in for an ARN that the resource does not have yet.
fn workload(at: Located<'_>, kind: WorkloadKind, by_name: String, mut runner: Runner) -> Vec<Implied> {
    let (Runner::Role(name) | Runner::Profile(name)) = &mut runner;
    *name = name.rsplit('/').next().unwrap_or_default().to_owned();
    if name.is_empty() {
        return Vec::new();
    }
    let maps = ["tags_all", "tags"].into_iter().filter_map(|name| match at.object.value(name) {
        Value::Map(tags) => Some(tags),
        _ => None,
    });
    let tags = maps.flatten().map(|(key, value)| (key.to_ascii_lowercase(), text_of(value))).collect();
    let symbol = at.given("arn").filter(|arn| !is_known_arn(arn));
    let arn = at.given("arn").filter(|arn| is_known_arn(arn)).unwrap_or(by_name);
    vec![Implied::Workload(Workload { kind, arn, symbol, tags }, runner)]
}
