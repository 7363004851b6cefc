//! What rests on the catalogue of AWS's actions: warnings, and the choice of an example.

use serde_json::{Value, json};
use steadyiam_policy::Service::{self, *};
use steadyiam_policy::access::{Callers, allows, gained_by};
use steadyiam_policy::{Finding, Severity, check, check_breadth, check_without_values};

use crate::{parse, with};

fn words(findings: Vec<Finding>) -> String {
    assert!(findings.iter().all(|finding| finding.severity == Severity::Warning), "{findings:?}");
    findings.iter().map(|finding| format!("{finding}\n")).collect()
}

fn warnings(statement: Value, service: Service) -> String {
    words(check(&parse(&with(statement)), service, None))
}

fn on(action: &str, resource: &str) -> Value {
    json!({"Action": action, "Resource": resource})
}

fn testing(key: &str) -> Value {
    json!({"Condition": {"StringEquals": {key: "x"}}})
}

#[test]
fn an_unknown_name_or_an_action_that_cannot_match_gets_a_warning() {
    for (statement, expected) in [
        (on("s3:GetObjekt", "*"), r#""s3:GetObjekt" matches no known action. Did you mean "s3:GetObject"?"#),
        (on("s3:Fetch*", "*"), "matches no known action. If it is newer than our list of 20"),
        (on("dynamdb:GetItem", "*"), r#"Did you mean "dynamodb:GetItem"?"#),
        (json!({"Action": null, "NotAction": "iam:PassRoel"}), r#"Did you mean "iam:PassRole"?"#),
        (testing("aws:SourceVpcee"), r#"Did you mean "aws:SourceVpce"?"#),
        (testing("aws:ResorceTag/team"), r#"Did you mean "aws:ResourceTag/team"?"#),
        (testing("s3:prefx"), r#"Did you mean "s3:prefix"?"#),
        (on("s3:GetObject", "arn:aws:s3:::logs"), r#"s3:GetObject takes a resource such as "arn:aws:s3:::*/*""#),
        (on("s3:ListBucket", "arn:aws:s3:::logs/*"), "can never match"),
        (on("iam:PassRole", "arn:aws:iam::111122223333:user/*"), "can never match"),
        (on("sqs:SendMessage", "arn:aws:sns:us-east-1:111122223333:news"), "can never match"),
        (on("ec2:StopInstances", "arn:aws:s3:::logs"), "can never match"),
        (on("ec2:DescribeInstances", "arn:aws:ec2:*:*:instance/*"), "takes no resource"),
        (on("s3:ListAllMyBuckets", "arn:aws:s3:::logs"), r#"takes no resource, so it needs "*""#),
    ] {
        let said = warnings(statement.clone(), Identity);
        assert!(said.contains(expected) && said.lines().count() == 1, "{statement}: {said}");
    }
}

#[test]
fn what_can_work_gets_none() {
    for statement in [
        on("S3:getobject", "arn:aws:s3:::logs*"),
        on("s3:Get*", "arn:aws:s3:::logs"),
        on("*", "arn:aws:s3:::logs"),
        on("s3:GetObject", "arn:aws:s3:::${aws:PrincipalTag/home}"),
        on("iam:ChangePassword", "arn:aws:iam::*:user/${aws:username}"),
        on("logs:PutLogEvents", "arn:aws:logs:us-east-1:111122223333:log-group:/app:*"),
        on("elasticloadbalancing:AddTags", "arn:aws:elasticloadbalancing:*:*:targetgroup/*"),
        on("kms:Decrypt", "arn:aws-cn:kms:*:*:*"),
        json!({"Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::logs", "arn:aws:s3:::logs/*"]}),
        testing("AWS:PrincipalTag/team"),
        testing("ec2:ResourceTag/team"),
        testing("token.actions.githubusercontent.com:sub"),
    ] {
        assert_eq!(warnings(statement.clone(), Identity), "", "{statement}");
    }
    assert_eq!(warnings(on("s3:ForceDeleteBucket", "arn:aws:s3:::logs"), MinioIdentity), "");
}

#[test]
fn the_nearest_name_does_not_give_a_sensitive_one_away() {
    let statement = json!({"Action": ["s3:GetObjekt", "s3:PutObject"], "Resource": "arn:aws:s3:::logs"});
    let said = words(check_without_values(&parse(&with(statement)), Identity, None));
    assert!(said.lines().count() == 2 && !said.contains("s3:"), "{said}");
}

#[test]
fn everything_on_everything_and_an_open_trust_get_a_warning() {
    let breadth = |statement: Value, service| words(check_breadth(&parse(&with(statement)), service));
    let trust = |condition: Value| json!({"Principal": {"AWS": "*"}, "Action": "sts:AssumeRole", "Resource": null, "Condition": condition});
    assert!(breadth(on("*", "*"), Identity).contains("every action on every resource"));
    assert_eq!(breadth(json!({"Effect": "Deny", "Action": "*"}), Identity), "");
    assert_eq!(breadth(on("*", "arn:aws:s3:::logs"), Identity), "");
    assert!(breadth(trust(Value::Null), Trust).contains("anyone may assume"));
    assert!(breadth(trust(json!({"Bool": {"aws:SecureTransport": true}})), Trust).contains("anyone may assume"));
    assert_eq!(breadth(trust(json!({"StringEquals": {"aws:PrincipalOrgID": "o-ours"}})), Trust), "");
}

#[test]
fn an_example_is_the_gravest_new_action_and_a_real_one() {
    for (actions, resource, expected) in [
        (json!(["s3:GetObject", "ecs:ListTasks", "iam:PassRole"]), "*", "iam:PassRole"),
        (json!("*"), "*", "iam:AttachRolePolicy"),
        (json!("*"), "arn:aws:s3:::logs/*", "s3:PutObjectAcl"),
        (json!("s3:Get*"), "arn:aws:s3:::logs/*", "s3:GetObjectVersion"),
        (json!(["s3:List*", "s3:DeleteObject"]), "*", "s3:DeleteObject"),
        (json!("novel:Act"), "*", "novel:Act"),
    ] {
        let [old, new] = [json!("s3:GetObject"), actions]
            .map(|actions| parse(&with(json!({"Action": actions, "Resource": resource}))));
        let answer = gained_by(&old, &new, Identity, Callers::All);
        let request = answer.witness().unwrap();
        assert_eq!(request.action, expected);
        assert_eq!([&old, &new].map(|policy| allows(policy, request, Identity)), [Ok(false), Ok(true)]);
    }
}

#[test]
fn an_example_is_of_one_resource_type_and_no_blend_of_two() {
    let [document, execution] = ["document", "automation-execution"].map(|kind| format!("arn:aws:ssm:*:*:{kind}/*"));
    let [old, new] = [json!([document]), json!([document, execution])].map(|resources| {
        parse(&with(json!({"Action": ["ssm:SendCommand", "ssm:StartAutomationExecution"], "Resource": resources})))
    });
    let answer = gained_by(&old, &new, Identity, Callers::All);
    let request = answer.witness().unwrap();
    assert_eq!(request.action, "ssm:StartAutomationExecution");
    assert_eq!([&old, &new].map(|policy| allows(policy, request, Identity)), [Ok(false), Ok(true)], "{request:?}");
}
