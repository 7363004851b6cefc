//! `-generate-config-out` writes a configuration that owns no more than stock's.

use std::collections::BTreeSet;

use serde_json::Value;
use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Output, Source, Stack};

use crate::support::{stack, standing_in};
use crate::{every_type, minio};

/// An `import` block for each resource of `stack` whose address is `wanted`.
fn import_blocks(stack: &Stack, id: fn(&str, &Value) -> String, wanted: impl Fn(&str) -> bool) -> String {
    let instances = stack.instances().into_iter().filter(|(address, _)| wanted(address));
    let block = |(address, instance): (String, Value)| {
        format!("import {{\n  to = {address}\n  id = {:?}\n}}\n", id(&address, &instance["attributes"]))
    };
    instances.map(block).collect()
}

/// Generates configuration through `run`. Gives each type with each of its arguments and blocks, but for those that are
/// null or false.
fn generate(stack: &Stack, run: fn(&Stack, &[&str]) -> Output) -> BTreeSet<(String, String)> {
    let _ = std::fs::remove_file(stack.folder().join("generated.tf"));
    // Under some CLIs, stock refuses what it has generated. The file is written all the same.
    run(stack, &["plan", "-no-color", "-generate-config-out=generated.tf"]).says("0 to add, 0 to change");
    let mut arguments = BTreeSet::new();
    for block in hcl_edit::parser::parse_body(&stack.read("generated.tf")).unwrap().blocks() {
        let given = block
            .body
            .attributes()
            .filter(|one| !one.value.is_null() && one.value.as_bool() != Some(false))
            .map(|one| one.key.as_str());
        let names = given.chain(block.body.blocks().map(|inner| inner.ident.as_str()));
        arguments.extend(names.map(|name| (block.labels[0].as_str().to_owned(), name.to_owned())));
    }
    arguments
}

#[test]
fn a_generated_configuration_owns_no_more_than_stocks() {
    let cloud = Cloud::start(Faults::default());
    // Stock's configuration for a generated name has both `name` and `name_prefix`, and fails.
    let named = every_type::RESOURCES
        .replace(r#"name_prefix          = "app-""#, r#"name = "app""#)
        .replace(r#"name_prefix = "dev-""#, r#"name = "dev""#);
    let made = stack(Cli::Tofu, &cloud, Source::Ours, &named);
    made.apply().success();
    let has_generated_name = |address: &str| {
        ["policy.generated", "policy.audit", "role.bare", "instance_profile.app", "user_policy.ana"]
            .iter()
            .any(|end| address == format!("aws_iam_{end}"))
    };
    let stock_imports = |address: &str| {
        !["aws_iam_policy_attachment.", "aws_iam_group_membership."].iter().any(|start| address.starts_with(start))
    };
    let provider = "provider \"aws\" {}\n";
    let imports =
        |wanted: &dyn Fn(&str) -> bool| provider.to_owned() + &import_blocks(&made, every_type::import_id, wanted);
    for cli in [Cli::Terraform, Cli::Tofu, Cli::OldTerraform] {
        let under_run = standing_in(cli, &cloud, &imports(&|one| stock_imports(one) && !has_generated_name(one)));
        let stocks = generate(&under_run, Stack::plain);
        under_run.write("main.tf", &imports(&|_| true));
        // By itself, the provider can leave out `name_prefix` only if the CLI asks it what to write.
        let alone =
            stack(cli, &cloud, Source::Ours, &imports(&|one| cli == Cli::Terraform || !has_generated_name(one)));
        for stack in [under_run, alone] {
            let ours = generate(&stack, Stack::run);
            let is_comparable = |type_name: &String| stocks.iter().any(|(other, _)| other == type_name);
            let more = Vec::from_iter(ours.difference(&stocks).filter(|(type_name, _)| is_comparable(type_name)));
            assert!(more.is_empty() && ours.len() > 40, "{cli:?}: {more:?} of {}", ours.len());
            stack.plan().exits(2).never_says("Warning").says("0 to add, 0 to change");
        }
    }
}

#[test]
fn a_generated_configuration_for_minio_plans_no_change() {
    let server = Minio::start();
    let made = minio::stack(Cli::Tofu, &server, minio::every_type::RESOURCES);
    made.apply().success();
    let imports = import_blocks(&made, minio::every_type::import_id, |_| true);
    for cli in [Cli::Terraform, Cli::Tofu] {
        let stack = minio::stack(cli, &server, &format!("provider \"minio\" {{}}\n{imports}"));
        assert!(generate(&stack, Stack::run).contains(&("minio_iam_policy".to_owned(), "policy".to_owned())));
        stack.plan().exits(2).says("0 to add, 0 to change");
    }
}
