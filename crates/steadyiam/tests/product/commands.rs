use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Output, Stack};

use crate::support::{STEADYIAM, allow, trusting};

fn diff(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, options: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old"), old).unwrap();
    fs::write(folder.path().join("new"), new).unwrap();
    let stdin = fs::File::open(folder.path().join("new")).unwrap();
    Output::of(
        Command::new(STEADYIAM)
            .env_clear()
            .current_dir(folder.path())
            .stdin(stdin)
            .args(["diff", "old", "-"])
            .args(options),
    )
}

#[test]
fn diff_tells_spelling_from_change() {
    let (old, new) = (trusting(json!({"AWS": ["a", "b"]})), trusting(json!({"AWS": ["b", "c\u{1b}\n```", "a"]})));
    diff(&old, format!("\u{feff}{}\r\n", trusting(json!({"AWS": ["b", "a"]}))), &[])
        .success()
        .says("Only spelling differs");
    let line = "+ statement 1 Principal.AWS: \"c\\u{1b}\\n```\"\n";
    assert_eq!(diff(&old, &new, &[]).exits(1).stdout, line);
    assert_eq!(diff(&old, &new, &["--format", "markdown"]).exits(1).stdout, format!("```diff\n{line}```\n"));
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

under_both!(install_puts_the_provider_where_init_looks);
fn install_puts_the_provider_where_init_looks(cli: Cli) {
    let mut stack = Stack::new(cli, "/nonexistent".as_ref(), Vec::new());
    // With no provider_installation block, the CLI uses its implied mirror. The proxy refuses any other way out.
    stack.write("../home/cli.tfrc", "disable_checkpoint = true\n");
    let refusing = steadyiam_testkit::Cloud::start(Default::default());
    stack.set("HTTPS_PROXY", &refusing.url);
    Output::of(stack.command(STEADYIAM.as_ref()).arg("install")).success().says("terraform.local/steadyiam/aws");
    stack.write("main.tf", include_str!("../../../../examples/trust/main.tf"));
    stack.run(&["init"]).success();
    stack.run(&["validate"]).success();
}
