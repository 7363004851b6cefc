//! What can be checked by reading the manual, with no tools.

use std::collections::BTreeSet;
use std::path::Path;

use steadyiam_testkit::{Output, reference};

use super::*;
use crate::commands::steadyiam;
use crate::support::STEADYIAM;

#[test]
fn no_example_is_of_a_kind_that_no_test_runs() {
    let languages = BTreeSet::from_iter(all_blocks().into_iter().map(|block| block.0));
    assert_eq!(Vec::from_iter(languages), ["console", "hcl", "json", "sh", "text", "toml", "yaml"]);
    assert_eq!(blocks("text").len(), 3);
    assert_eq!(
        Vec::from_iter(files("examples").into_keys()),
        [
            "functions/main.tf",
            "gate/main.tf",
            "hosted/main.tf",
            "minio/main.tf",
            "pipelines/review.yml",
            "policies/new.json",
            "policies/old.json",
            "steadyiam.toml",
            "trust/main.tf"
        ]
    );
}

#[test]
fn the_generated_pages_are_up_to_date() {
    let mut kept = pages();
    kept.retain(|path, text| path.starts_with(reference::PROVIDERS_FOLDER) || text.starts_with(reference::NOTE));
    assert!(kept == reference::pages(STEADYIAM.as_ref()), "they are stale: run `cargo xtask docs`");
}

#[test]
fn the_list_of_checks_has_an_example_for_each_message() {
    let reports = Regex::new(r"(?:self|checker)\.(?:error|warn|report)\(").unwrap();
    let source = String::from_iter(files("crates/policy/src/check").into_values());
    // `error` and `warn` call `report` themselves, and the size has a table of its own.
    assert_eq!(reports.find_iter(&source).count() - 3, reference::CHECK_EXAMPLES.len());
}

#[test]
fn each_cargo_command_is_run_by_ci_or_by_the_check_of_the_installation() {
    let (scripts, in_ci, installing) = (blocks("sh").concat(), read(".ci/run"), read("docs/try.md"));
    let lines = scripts.lines().filter(|line| line.starts_with("cargo "));
    for command in lines.map(|line| line.split(" #").next().unwrap().trim()) {
        let is_installation = command.starts_with("cargo install") && installing.contains(&format!("`{command}`"));
        assert!(is_installation || in_ci.lines().any(|line| line == command), "{command}");
    }
}

#[test]
fn each_rules_file_is_taken() {
    for rules in blocks("toml") {
        let files = [("rules", rules.as_bytes()), ("account", br#"{"UserDetailList": []}"#)];
        assert_eq!(steadyiam(&files, &["access", "account", "--rules", "rules"]).success().stderr, "");
    }
}

#[test]
fn each_command_prints_what_is_shown() {
    for block in blocks("console") {
        let (line, shown) = block.strip_prefix("$ steadyiam ").unwrap().split_once('\n').unwrap();
        let mut command = std::process::Command::new(STEADYIAM);
        assert_eq!(Output::of(command.env_clear().current_dir(project_root()).args(line.split(' '))).stdout, shown);
    }
}

#[test]
fn every_link_leads_somewhere() {
    let (pages, link) = (pages(), Regex::new(r"\]\(([^)#]*)#?([^)]*)\)").unwrap());
    for (page, found) in pages.iter().flat_map(|(page, text)| link.captures_iter(text).map(move |found| (page, found)))
    {
        let path = project_root().join(if found[1].is_empty() {
            page.into()
        } else {
            Path::new(page).with_file_name(&found[1])
        });
        let is_there = |text: String| {
            text.lines().any(|line| line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == found[2])
        };
        assert!(
            path.exists() && (found[2].is_empty() || is_there(fs::read_to_string(&path).unwrap())),
            "{} in {page}",
            &found[0]
        );
    }
}

#[test]
fn the_permissions_are_the_calls_that_the_source_makes() {
    let sent = Regex::new(r"(?:send|pages)!\(\s*self,\s*[^,]+,\s*(?:\[[^\]]*\],\s*)?(\w+)\(").unwrap();
    let source: String = files("crates/aws/src/iam").into_values().collect();
    let called = sent.captures_iter(&source).map(|call| call[1].replace('_', "")).chain(["passrole".to_owned()]);
    let (policies, action) = (blocks("json"), Regex::new(r#""iam:(\w+)""#).unwrap());
    let listed = BTreeSet::from_iter(action.captures_iter(&policies.concat()).map(|found| found[1].to_lowercase()));
    assert_eq!(listed, called.collect());
    for policy in policies {
        steadyiam(&[("p", policy.as_bytes())], &["check", "p"]).success().says("0 warnings");
    }
}
