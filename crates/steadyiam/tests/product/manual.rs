//! The README, the docs and the examples say what is so: every code block is run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::tools::project_root;
use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Output, Source, Stack, reference};

use crate::commands::steadyiam;
use crate::support::{STEADYIAM, mirror, respelling, shell};

/// The texts of the files in a folder of the project, by their paths in it.
fn files(folder: &str) -> BTreeMap<String, String> {
    let folder = project_root().join(folder);
    let all =
        walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    all.map(|entry| {
        (entry.path().strip_prefix(&folder).unwrap().display().to_string(), fs::read_to_string(entry.path()).unwrap())
    })
    .collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(project_root().join(path)).unwrap()
}

fn pages() -> BTreeMap<String, String> {
    let docs = files("docs").into_iter().map(|(path, text)| (format!("docs/{path}"), text));
    docs.chain(["README.md", "ARCHITECTURE.md"].map(|path| (path.to_owned(), read(path)))).collect()
}

fn all_blocks() -> Vec<(String, String)> {
    let fence = Regex::new(r"(?s)```(\w*)\n(.*?)```").unwrap();
    pages()
        .values()
        .flat_map(|text| fence.captures_iter(text).map(|block| (block[1].to_owned(), block[2].to_owned())))
        .collect()
}

pub(crate) fn blocks(language: &str) -> Vec<String> {
    let all = Vec::from_iter(all_blocks().into_iter().filter(|block| block.0 == language).map(|block| block.1));
    assert!(!all.is_empty(), "{language}");
    all
}

/// The README's example, applied.
fn trust(cloud: &Cloud) -> Stack {
    let mut stack = Stack::new(Cli::Terraform, mirror(), cloud.environment());
    stack.through(STEADYIAM.as_ref(), &[]);
    stack.write("main.tf", &read("examples/trust/main.tf"));
    stack.run(&["init"]).success();
    stack.apply().success();
    stack
}

#[test]
fn no_example_is_of_a_kind_that_no_test_runs() {
    let languages = BTreeSet::from_iter(all_blocks().into_iter().map(|block| block.0));
    assert_eq!(Vec::from_iter(languages), ["console", "hcl", "json", "sh", "text", "yaml"]);
    assert_eq!(blocks("text").len(), 2);
    assert_eq!(
        Vec::from_iter(files("examples").into_keys()),
        [
            "functions/main.tf",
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
fn the_reference_is_what_the_declarations_give() {
    assert!(files(reference::FOLDER) == reference::pages(), "it is stale: run `cargo xtask docs`");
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
fn the_readmes_plans_are_real() {
    let cloud = Cloud::start(Faults::default());
    let stack = trust(&cloud);
    let stored = cloud.list("GetRole", &[("RoleName", "deploy")], "AssumeRolePolicyDocument").concat();
    let intruded = stored.replace(r#""AWS":["#, r#""AWS":["arn:aws:iam::999999999999:user/intruder","#);
    cloud.iam("UpdateAssumeRolePolicy", &[("RoleName", "deploy"), ("PolicyDocument", &intruded)]);
    let column = |heading: &str, plan: &dyn Fn(&[&str]) -> Output| {
        cloud.set_faults(respelling(Respelling::AsAws));
        let printed = plan(&["plan", "-no-color", "-target=aws_iam_role.deploy"]).success().stdout;
        let lines = Vec::from_iter(printed.lines().skip_while(|line| !line.contains("~ AWS = [")));
        let (indent, end) = (lines[0].find('~').unwrap(), lines.iter().position(|line| line.trim() == "]").unwrap());
        Vec::from_iter(
            [heading, ""].into_iter().chain(lines[..=end].iter().map(|line| &line[indent..])).map(str::to_owned),
        )
    };
    let left = column("$ terraform plan", &|arguments| stack.plain(arguments));
    let right = column("$ steadyiam run -- terraform plan", &|arguments| stack.run(arguments));
    let row = |(at, left): (usize, &String)| {
        format!("{left:54}{}", right.get(at).map_or("", String::as_str)).trim_end().to_owned() + "\n"
    };
    let beside: String = left.iter().enumerate().map(row).collect();
    assert!(blocks("text").contains(&beside), "the README should have:\n{beside}");
}

#[test]
fn each_command_prints_what_is_shown() {
    let stack = Stack::new(Cli::Terraform, mirror(), Vec::new());
    for block in blocks("console") {
        let (command, shown) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        assert_eq!(Output::of(shell(&stack, command).current_dir(project_root())).stdout, shown);
    }
}

#[test]
fn each_script_and_recipe_runs() {
    let steps = |recipe: String| {
        let commands = recipe
            .lines()
            .filter_map(|line| line.trim().strip_prefix("- run: "))
            .filter(|command| !command.starts_with("gh "));
        commands.map(|command| format!("{command}\n")).collect::<String>()
    };
    let recipes = blocks("yaml").into_iter().chain([read("examples/pipelines/review.yml")]).map(steps);
    let cloud = Cloud::start(Faults::default());
    let stack = trust(&cloud);
    stack.write("../base/steadyiam.toml", &read("examples/steadyiam.toml"));
    // The recipes must not read the pull request's own copy.
    stack.write("steadyiam.toml", "misspelt = true");
    let commit = "git -C ../base -c user.name=test -c user.email=test@example.com commit -qm rules";
    let origin = format!(
        "git init -qb main ../base; git -C ../base add .; {commit}; git init -q; git remote add origin ../base"
    );
    Output::of(&mut shell(&stack, &origin)).success();
    let of_pipelines =
        [("PLANFILE", "planned"), ("BASE_BRANCH_NAME", "main"), ("GITHUB_BASE_REF", "main"), ("RUNNER_TEMP", "../tmp")];
    // The one that hands the state over has to come last.
    let mut scripts = Vec::from_iter(blocks("sh").into_iter().chain(recipes));
    scripts.retain(|script| !script.lines().all(|line| line.starts_with("cargo ")));
    scripts.sort_by_key(|script| script.contains("replace-provider"));
    for script in scripts {
        if script.contains("replace-provider") {
            stack.edit("hashicorp/aws", "terraform.local/steadyiam/aws");
        }
        let lines = Vec::from_iter(script.lines().filter(|line| !line.starts_with("cargo ")));
        let approving = ["TF_CLI_ARGS_apply", "TF_CLI_ARGS_state_replace_provider"].map(|name| (name, "-auto-approve"));
        Output::of(shell(&stack, &lines.join("\n")).envs(approving).envs(of_pipelines)).success().says("No changes");
    }
    assert!(stack.read("review.md").starts_with("### Access review"));
}

#[test]
fn each_configuration_applies_and_then_plans_nothing() {
    let (cloud, minio) = (Cloud::start(Faults::default()), Minio::start());
    let server = minio.environment().into_iter().find(|(name, _)| name == "MINIO_ENDPOINT").unwrap().1;
    for config in blocks("hcl").into_iter().chain([read("examples/minio/main.tf")]) {
        let stack = Stack::new(Cli::Tofu, mirror(), [cloud.environment(), minio.environment()].concat());
        stack.write("main.tf", &config.replace("minio.example:9000", &server).replace("minio_ssl    = true", ""));
        if config.contains("required_providers") {
            drop(stack.run(&["init"]).success())
        } else {
            stack.init(Source::Ours)
        }
        stack.apply().success();
        stack.plan().success();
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
