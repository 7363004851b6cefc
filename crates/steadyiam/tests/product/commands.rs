use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Output, Source, Stack};

use crate::support::{STEADYIAM, allow, cloud, shell, stack, trusting};

/// Runs the command in a folder that has `files`. The last of them is also its standard input.
pub(crate) fn steadyiam(files: &[(&str, &[u8])], arguments: &[&str]) -> Output {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(STEADYIAM));
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
        command.stdin(fs::File::open(folder.path().join(name)).unwrap());
    }
    Output::of(command.env_clear().current_dir(folder.path()).args(arguments))
}

fn diff(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, options: &[&str]) -> Output {
    steadyiam(&[("old", old.as_ref()), ("new", new.as_ref())], &[&["diff", "old", "-"], options].concat())
}

/// `text` as Windows editors and PowerShell save it: with a byte order mark and CRLF, in UTF-8 and both orders of
/// UTF-16.
pub(crate) fn resaved(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let [little, big] =
        [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| marked.encode_utf16().flat_map(bytes).collect());
    [marked.into_bytes(), little, big]
}

#[test]
fn a_policy_is_found_in_what_other_commands_print() {
    let text = allow("s3:GetObject").replace("\"*\"", "\"arn:aws:s3:::é/*\"");
    let policy: Value = serde_json::from_str(&text).unwrap();
    let printed = [
        json!({"PolicyVersion": {"Document": policy, "VersionId": "v1"}}),
        json!({"Role": {"RoleName": "r", "AssumeRolePolicyDocument": policy}}),
        json!({"RoleName": "r", "PolicyName": "p", "PolicyDocument": policy}),
        json!({"Policy": text, "PolicyName": "default"}),
        json!({"PolicyName": "p", "Policy": policy, "UpdateDate": "2025-01-01T00:00:00Z"}),
        json!({"status": "success", "policy": "p", "policyInfo": {"PolicyName": "p", "Policy": policy}}),
        policy,
    ];
    let checked = steadyiam(&[("p", text.as_bytes())], &["check", "p"]).stdout;
    for copy in printed.iter().flat_map(|json| resaved(&format!("{json:#}"))) {
        diff(&text, &copy, &[]).success();
        assert_eq!(steadyiam(&[("p", &copy)], &["check", "p"]).stdout, checked);
    }
}

#[test]
fn check_shows_the_place_and_the_size() {
    let (good, bad) = (allow("s3:GetObject"), allow("s3:GetObject").replace("Effect", "Efect").replace(',', ",\n"));
    let files = [("good", good.as_bytes()), ("bad", bad.as_bytes())];
    steadyiam(&files, &["check", "good"]).success().says(&format!("{} of the 6144", good.len()));
    steadyiam(&files, &["check", "good", "--inline", "user"]).success().says("of the 2048");
    steadyiam(&files, &["check", "good", "bad"]).exits(1).says("bad:2:15").says("^^^^^^^").says("\"Effect\"?");
    steadyiam(&files, &["check", "absent", "bad"]).exits(2).says("cannot read \"absent\"").says("bad:2:15");
    let report: Value =
        serde_json::from_str(&steadyiam(&files, &["check", "-", "--format", "json"]).exits(1).stdout).unwrap();
    assert_eq!(report["files"][0]["findings"][0]["line"], 2);
}

#[test]
fn diff_gives_the_verdict_and_a_request() {
    let (old, new) = (
        allow("s3:GetObject"),
        allow("s3:PutObject")
            .replace(r#""*""#, r#""arn:aws:s3:::logs/a","Condition":{"IpAddress":{"aws:SourceIp":"192.0.2.1"}}"#),
    );
    let report: Value = serde_json::from_str(&diff(&old, &new, &["--format", "json"]).exits(1).stdout).unwrap();
    let gained = json!({"action": "s3:PutObject", "resource": "arn:aws:s3:::logs/a", "principal": null, "context": {"aws:SourceIp": "192.0.2.1"}});
    assert_eq!(
        [&report["access"], &report["deny_weakened"], &report["gained"]],
        [&json!("mixed"), &json!(false), &gained]
    );
    diff(&old, &new, &[]).says(r#"No longer allowed, for example: "s3:GetObject""#);
}

#[test]
fn diff_tells_spelling_from_change() {
    let (old, new) = (trusting(json!({"AWS": ["a", "b"]})), trusting(json!({"AWS": ["b", "c\u{1b}\n```", "a"]})));
    diff(&old, format!("\u{feff}{}\r\n", trusting(json!({"AWS": ["b", "a"]}))), &[])
        .success()
        .says("Only spelling differs");
    let line = "+ statement 1 Principal.AWS: \"c\\u{1b}\\n```\"\n";
    assert!(diff(&old, &new, &[]).exits(1).never_says("\u{1b}").stdout.starts_with(line));
    assert!(diff(&old, &new, &["--format", "markdown"]).exits(1).stdout.starts_with(&format!("````diff\n{line}")));
    for (new, code) in [(&old, 0), (&new, 1)] {
        let report: Value = serde_json::from_str(&diff(&old, new, &["--format", "json"]).exits(code).stdout).unwrap();
        assert_eq!(report["spelling_only"], code == 0);
    }
}

#[test]
fn diff_follows_the_service() {
    let (star, aws_star) = (trusting(json!("*")), trusting(json!({"AWS": "*"})));
    diff(&star, &aws_star, &[]).exits(1);
    diff(&star, &aws_star, &["--service", "s3"]).success();
    diff(&star, &aws_star, &["--service", "s4"]).exits(2).says("minio-bucket");
}

#[test]
fn diff_names_the_file_and_the_cause_of_trouble() {
    let good = allow("s3:*");
    let (deep, huge) = ("[".repeat(99) + &"]".repeat(99), " ".repeat(2 << 20));
    for (bad, cause) in [
        ("", "empty"),
        ("hello", "not JSON"),
        (&good[..30], "truncated"),
        (&deep, "deeper than the limit of 32"),
        (&huge, "1 MiB"),
    ] {
        diff(bad, &good, &[]).exits(2).says("\"old\" is not a policy").says(cause);
        diff(&good, bad, &[]).exits(2).says("standard input is not a policy").says(cause);
    }
    diff(b"{\"a\":\"\xff\"}", b"{\"a\":\"\xfe\"}", &[]).exits(2).says("not UTF-8");
    Output::of(Command::new(STEADYIAM).args(["diff", "/nonexistent/a", "-"]))
        .exits(2)
        .says("cannot read \"/nonexistent/a\"");
}

#[test]
fn a_forgotten_word_is_pointed_out() {
    for slip in [&["plan"][..], &["terraform", "plan"], &["run", "plan"]] {
        steadyiam(&[], slip).exits(2).says("steadyiam run -- terraform plan");
    }
}

#[test]
fn doctor_finds_the_stack_writes_nothing_and_names_the_cause() {
    let cloud = cloud();
    let stack = stack(
        Cli::Tofu,
        &cloud,
        Source::Ours,
        "variable \"name\" {}\nresource \"aws_iam_user\" \"u\" { name = var.name }\n",
    );
    let doctor = |script: &str| Output::of(shell(&stack, script).env("TF_CLI_ARGS_plan", "-no-color -out=saved"));
    doctor("cd ..; steadyiam doctor work -var name=u").success().says(&format!("Account {}", cloud.account));
    assert!(!stack.folder().join("saved").exists());
    doctor("cd ..; steadyiam doctor -chdir=work").exits(1).says("Pass it: steadyiam doctor -- tofu -var-file=FILE");
    doctor("AWS_REGION= steadyiam doctor -var name=u")
        .exits(1)
        .says("A plan fails: No AWS region is set")
        .never_says("Pass it");
}

under_both!(install_puts_the_provider_where_init_looks);
fn install_puts_the_provider_where_init_looks(cli: Cli) {
    let mut stack = Stack::new(cli, "/nonexistent".as_ref(), Vec::new());
    // With no provider_installation block, the CLI uses its implied mirror. The proxy refuses any other way out.
    stack.write("../home/cli.tfrc", "disable_checkpoint = true\n");
    let refusing = steadyiam_testkit::Cloud::start(Default::default());
    stack.set("HTTPS_PROXY", &refusing.url);
    Output::of(stack.command(STEADYIAM.as_ref()).arg("install")).success().says("terraform.local/steadyiam/aws");
    stack.write("main.tf", "resource \"aws_iam_user\" \"u\" { name = \"u\" }\n");
    stack.init(Source::Ours);
    stack.run(&["validate"]).success();
}
