//! Each script, recipe and configuration in the manual is run, and the README's output is real.

use steadyiam_testkit::examples::{add_pass_role, add_principal_by_hand, start};
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Output, Source, Stack};

use super::{blocks, read};
use crate::support::{STEADYIAM, mirror, respelling, shell};

fn applied(example: &str, cloud: &Cloud) -> Stack {
    let mut stack = Stack::new(Cli::Terraform, mirror(), cloud.environment());
    stack.through(STEADYIAM.as_ref(), &[]);
    start(&stack, example);
    stack.apply().success();
    stack
}

#[test]
fn the_readmes_plans_are_real() {
    let cloud = Cloud::start(Faults::default());
    let stack = applied("trust", &cloud);
    add_principal_by_hand(&cloud);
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
fn the_readmes_review_is_real_and_a_waiver_lets_it_through() {
    // The finding shows the account.
    let cloud = Cloud::start_in("555555555555", Faults::default());
    let stack = applied("gate", &cloud);
    add_pass_role(&stack);
    stack.run(&["plan", "-out=saved"]).success();
    let command = "steadyiam review saved --fail-on high";
    let printed = Output::of(&mut shell(&stack, command)).exits(1).stdout;
    let findings = printed.split("\nPolicy by policy").next().unwrap();
    let shown = format!("$ {command}\n{findings}");
    assert!(blocks("text").contains(&shown), "the README should have:\n{shown}");

    let id = findings.lines().find_map(|line| line.trim().strip_prefix("Id: ")).unwrap();
    let waiver = blocks("toml").into_iter().find(|rules| rules.contains("[[waive]]")).unwrap();
    stack.write("rules", &waiver.replace("q3Xk0bTz8LwA", id).replace("2027-", "2999-"));
    Output::of(&mut shell(&stack, &format!("{command} --rules rules"))).success().says("WAIVED");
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
    let mut stack = applied("trust", &cloud);
    // The AWS CLI's first version does not read AWS_REGION.
    stack.set("AWS_DEFAULT_REGION", "us-east-1");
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
        let output = Output::of(shell(&stack, &lines.join("\n")).envs(approving).envs(of_pipelines)).success();
        if script.contains("terraform plan") {
            output.says("No changes");
        }
    }
    assert!(stack.read("audit.md").contains("role/deploy"));
    assert!(stack.read("review.md").starts_with("### Access review"));
}

#[test]
fn each_configuration_applies_and_then_plans_nothing() {
    let (cloud, minio) = (Cloud::start(Faults::default()), Minio::start());
    cloud.make_bucket("logs");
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
