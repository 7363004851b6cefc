//! The catalog against the schemas that it describes.

use std::collections::BTreeSet;

use serde_json::Value;
use steadyiam_aws::{AwsProvider, Environment};
use steadyiam_catalog::{all, implied, spec, type_names};
use steadyiam_minio::MinioProvider;
use steadyiam_terraform::Declaration;
use steadyiam_testkit::{Cli, Cloud, Faults};

use crate::passed_through::schema_of;
use crate::support::{declarations, standing_in};

/// The attributes that are named like a policy but hold none in IAM's grammar, one `type.attribute` on each line.
const NOT_POLICIES: &str = include_str!("not_policies.txt");

/// Each string that a configuration can set, at the top or one block down.
fn strings(block: &Value, depth: u8) -> Vec<String> {
    let is_settable = |attribute: &Value| attribute["optional"] == true || attribute["required"] == true;
    let own = block["attributes"].as_object().into_iter().flatten();
    let own = own.filter(|(_, one)| one["type"] == "string" && is_settable(one)).map(|(name, _)| name.clone());
    let nested = block["block_types"].as_object().into_iter().flatten().filter(|_| depth == 0);
    own.chain(
        nested.flat_map(|(name, inner)| {
            strings(&inner["block"], 1).into_iter().map(move |path| format!("{name}.{path}"))
        }),
    )
    .collect()
}

fn has(block: &Value, path: &str) -> bool {
    match path.split_once('.') {
        Some((outer, inner)) => has(&block["block_types"][outer]["block"], inner),
        None => !block["attributes"][path].is_null() || !block["block_types"][path].is_null(),
    }
}

#[test]
fn every_policy_in_stocks_schema_has_a_row_and_every_row_fits_the_schema() {
    let schema = schema_of(&standing_in(Cli::Terraform, &Cloud::start(Faults::default()), ""));
    let mut without_row = BTreeSet::new();
    for (name, resource) in schema["resource_schemas"].as_object().unwrap() {
        let slots = spec(name).into_iter().flat_map(|spec| &spec.policies);
        let known =
            Vec::from_iter(slots.map(|slot| Vec::from_iter(slot.block.into_iter().chain([slot.attribute])).join(".")));
        let is_named_so = |path: &String| {
            ["policy", "policies", "policy_document", "policy_text", "policy_json"]
                .iter()
                .any(|end| path.ends_with(end))
        };
        let policies = strings(&resource["block"], 0).into_iter().filter(is_named_so);
        without_row.extend(policies.filter(|path| !known.contains(path)).map(|path| format!("{name}.{path}")));
    }
    assert_eq!(Vec::from_iter(without_row).join("\n"), NOT_POLICIES.trim_end());

    for spec in all().iter().filter(|spec| type_names::provider_of(&spec.name) == Some(type_names::Provider::Aws)) {
        let block = &schema["resource_schemas"][&spec.name]["block"];
        assert!(block.is_object(), "{}", spec.name);
        for path in
            spec.owns.iter().flat_map(|ownership| ownership.paths()).filter(|path| !spec.extra_arguments.contains(path))
        {
            assert!(has(block, path), "{}.{path}", spec.name);
        }
    }
    for row in implied::rows().filter(|row| type_names::provider_of(row.type_name) == Some(type_names::Provider::Aws)) {
        let block = &schema["resource_schemas"][row.type_name]["block"];
        assert!(block.is_object(), "{}", row.type_name);
        row.reads.iter().for_each(|path| assert!(has(block, path), "{}.{path}", row.type_name));
    }
}

#[test]
fn every_native_type_has_a_row_that_names_its_own_attributes() {
    let aws = declarations(&AwsProvider::new(Environment::default(), Default::default()));
    for Declaration { name, block, .. } in
        aws.into_iter().chain(declarations(&MinioProvider::new([], Default::default())))
    {
        let spec = spec(&name).unwrap_or_else(|| panic!("{name} has no row"));
        assert!(spec.object.is_some() || !spec.owns.is_empty(), "{name} neither makes an object nor holds a grant");
        let of_object = spec
            .object
            .iter()
            .flat_map(|object| object.content.iter().copied().chain([object.name, object.referred_by]));
        let of_policies = spec.policies.iter().map(|slot| slot.top_level());
        for path in spec.owns.iter().flat_map(|ownership| ownership.paths()).chain(of_object).chain(of_policies) {
            assert!(block.attributes.iter().any(|attribute| attribute.name == path), "{name}.{path}");
        }
    }
}
