//! `can` and `who-can`.

use super::*;

const OBJECT: &str = "arn:aws:s3:::logs/a";

/// Runs `can`, and gives its exit code and JSON. Each of `files` is an option, such as `--identity`, with its policy's
/// statements.
fn can(request: [&str; 3], files: &[(&str, Value)], options: &[&str]) -> (i32, Value) {
    let texts = Vec::from_iter(
        files.iter().enumerate().map(|(at, (_, statements))| (at.to_string(), document(statements.clone()))),
    );
    let given = files.iter().zip(&texts).flat_map(|((option, _), (name, _))| [*option, name.as_str()]);
    let arguments = Vec::from_iter(
        ["can"].into_iter().chain(request).chain(given).chain(options.iter().copied()).chain(["--format", "json"]),
    );
    let output =
        steadyiam(&Vec::from_iter(texts.iter().map(|(name, text)| (name.as_str(), text.as_bytes()))), &arguments);
    (output.code, parsed(output))
}

#[test]
fn the_layers_combine_as_aws_combines_them() {
    let (user, role, stranger) = (iam("user/u"), iam("role/r"), format!("arn:aws:iam::{OTHER}:role/r"));
    let (session, linked) = (format!("arn:aws:sts::{OWN}:assumed-role/r/s"), iam("role/aws-service-role/s/r"));
    let identity = ("--identity", may("s3:*", "*"));
    let narrow = |option| (option, may("ec2:*", "*"));
    let naming = |principal: &str| ("--resource-policy", to(json!({"AWS": principal}), may("s3:*", "*")));
    let sparing = ("--resource-policy", and(&may_not("s3:*", "*"), json!({"NotPrincipal": {"AWS": [OWN, user]}})));
    let rcp = ("--rcp", to(json!("*"), may_not("s3:*", "*")));
    for (principal, files, expected) in [
        (&user, vec![identity.clone()], "allowed"),
        (&user, vec![identity.clone(), narrow("--boundary")], "implicit-deny"),
        (&user, vec![identity.clone(), ("--scp", may("*", "*")), narrow("--scp")], "implicit-deny"),
        (&linked, vec![identity.clone(), narrow("--scp")], "allowed"),
        (&iam("root"), vec![("--scp", may("*", "*"))], "allowed"),
        (&user, vec![identity.clone(), rcp.clone()], "explicit-deny"),
        (&user, vec![naming(&user), narrow("--boundary")], "allowed"),
        (&role, vec![naming(&role), narrow("--boundary")], "implicit-deny"),
        (&session, vec![naming(&role)], "allowed"),
        (&session, vec![naming(&session), narrow("--boundary")], "allowed"),
        (&role, vec![naming("*"), narrow("--boundary")], "allowed"),
        (&role, vec![naming(OWN)], "implicit-deny"),
        (&stranger, vec![naming(OTHER), identity.clone()], "allowed"),
        (&stranger, vec![naming("*")], "implicit-deny"),
        (&stranger, vec![identity.clone()], "implicit-deny"),
        (&user, vec![identity.clone(), sparing.clone()], "allowed"),
        (&user, vec![identity.clone(), sparing, ("--boundary", may("*", "*"))], "explicit-deny"),
        (&"anonymous".to_owned(), vec![naming("*")], "allowed"),
        (&"anonymous".to_owned(), vec![naming("*"), rcp], "explicit-deny"),
    ] {
        let (code, answer) = can([principal, "s3:GetObject", OBJECT], &files, &["--owner", OWN]);
        assert_eq!(
            (code, &answer["decision"]),
            (i32::from(expected != "allowed"), &json!(expected)),
            "{principal} {files:?}"
        );
        assert_eq!(answer["because"] == json!([]), expected == "implicit-deny", "{answer}");
    }
    for (action, resource) in [("kms:Decrypt", format!("arn:aws:kms:eu-west-1:{OWN}:key/k")), ("sts:AssumeRole", role)]
    {
        let (all, delegating) =
            (("--identity", may("*", "*")), ("--resource-policy", to(json!({"AWS": OWN}), may(action, "*"))));
        assert_eq!(
            [vec![all.clone()], vec![all, delegating]].map(|files| can([&user, action, &resource], &files, &[]).0),
            [1, 0]
        );
    }
}

#[test]
fn a_key_that_is_not_given_is_free_unless_the_request_is_exact() {
    let files = [("--identity", when(may("s3:*", "*"), "ForAnyValue:StringEquals", "aws:TagKeys", "b"))];
    let ask = |options: &[&str]| can([&iam("user/u"), "s3:GetObject", OBJECT], &files, options);
    let (code, answer) = ask(&[]);
    assert_eq!((code, &answer["keys"], &answer["because"][0]["position"]), (3, &json!(["aws:TagKeys"]), &json!(1)));
    assert_eq!(ask(&["--exact"]).0, 1);
    assert_eq!(ask(&["--context", "aws:tagkeys=a"]).0, 1);
    assert_eq!(ask(&["--context", "aws:TagKeys=a", "--context", "aws:TagKeys=b"]).0, 0);
}

#[test]
fn a_source_is_asked_as_after_its_apply_and_what_it_lacks_depends() {
    let shared = to(json!({"AWS": OTHER}), may("s3:GetObject", "arn:aws:s3:::logs/*"));
    let source = plan(&[
        created("aws_iam_role_policy.own", inline("app", json!([may("s3:Get*", "*"), may("kms:*", "*")]))),
        kept("aws_iam_role.web", role("web")),
        kept("aws_iam_role.ops", role("ops")),
        kept("aws_iam_role_policy_attachment.ops", attachment("role", "ops", "arn:aws:iam::aws:policy/ReadOnlyAccess")),
        kept("aws_s3_bucket_policy.logs", json!({"bucket": "logs", "policy": document(shared)})),
    ]);
    let run = |arguments: &[&str]| {
        steadyiam(&[("plan", source.to_string().as_bytes())], &[arguments, &["--in", "plan"]].concat())
    };
    run(&["can", "app", "s3:GetObject", OBJECT]).success().says(r#"Allowed by statement 1 of inline policy "own""#);
    run(&["can", "web", "s3:GetObject", OBJECT]).exits(1).says("no identity policy allows it");
    run(&["can", "ops", "s3:GetObject", OBJECT]).exits(3).says("--lookup");
    run(&["can", &iam("role/elsewhere"), "s3:GetObject", OBJECT]).exits(3).says("no source describes");
    run(&["can", "app", "kms:Decrypt", &format!("arn:aws:kms:eu-west-1:{OWN}:key/k")]).exits(3);
    run(&["can", "nobody", "s3:GetObject", OBJECT]).exits(2).says("no source has a user or a role");
    run(&["can", "app", "s3:Get*", OBJECT]).exits(2).says("without wildcards");
    let listed = parsed(run(&["who-can", "s3:GetObject", OBJECT, "--format", "json"]));
    let listed = Vec::from_iter(
        listed["principals"].as_array().unwrap().iter().map(|one| json!([one["principal"], one["decision"]])),
    );
    let root = format!("arn:aws:iam::{OTHER}:root");
    assert_eq!(json!(listed), json!([[iam("role/app"), "allowed"], [root, "allowed"], [iam("role/ops"), "depends"]]));
}
