//! The lists of types: those that steadyiam serves, and those of stock's that it understands.

use std::collections::BTreeSet;

use steadyiam_aws::AwsProvider;
use steadyiam_catalog::{TypeSpec, implied};
use steadyiam_minio::MinioProvider;
use steadyiam_plugin::Provider;

use super::{names, table};

fn native(name: &str, provider: &impl Provider) -> (String, BTreeSet<String>) {
    let link = |folder: &str, type_name: &str| {
        format!(
            "[`{type_name}`](../providers/{name}/{folder}/{}.md)",
            type_name.trim_start_matches(&format!("{name}_"))
        )
    };
    let mut resources = Vec::from_iter(provider.resources().iter().map(|one| one.declaration()));
    resources.sort_by(|one, other| one.name.cmp(&other.name));
    let rows = resources.iter().map(|one| {
        let identity = one.identity.iter().flat_map(|identity| identity.attributes.iter());
        [link("resources", &one.name), names(&one.import_id), names(identity)]
    });
    let sorted = |links: BTreeSet<String>| Vec::from_iter(links).join(", ");
    let data = provider.data_sources().iter().map(|one| link("data-sources", &one.declaration().name)).collect();
    let functions = provider.functions().iter().map(|one| link("functions", one.signature().name)).collect();
    let resource_table = table(["Resource", "Import id", "Identity"], rows);
    let text = format!("{resource_table}\nData sources: {}.\n\nFunctions: {}.\n", sorted(data), sorted(functions));
    (text, resources.into_iter().map(|one| one.name).collect())
}

fn passed_through(spec: &TypeSpec) -> [String; 3] {
    let attributes =
        spec.policies.iter().map(|slot| Vec::from_iter(slot.block.into_iter().chain([slot.attribute])).join("."));
    [names([&spec.name]), names(attributes), if spec.owns.is_empty() { "" } else { "yes" }.to_owned()]
}

pub(super) fn page(aws: &AwsProvider, minio: &MinioProvider) -> String {
    let ((of_aws, mut served), (of_minio, more)) = (native("aws", aws), native("minio", minio));
    served.extend(more);
    let others = Vec::from_iter(steadyiam_catalog::all().iter().filter(|spec| !served.contains(&spec.name)));
    let tracked = others.iter().filter(|spec| !spec.policies.is_empty() || !spec.owns.is_empty());
    let evaluated = BTreeSet::from_iter(implied::rows().map(|row| row.type_name));
    let named = others.iter().filter(|spec| spec.effect.is_some() && !evaluated.contains(spec.name.as_str()));
    format!(
        "# Types

## Native AWS types

steadyiam serves these itself.

{of_aws}
## Native MinIO types

{of_minio}
## Passed-through types

Stock serves these. Under `run`, their policies [are quietened and checked](run.md#policies-in-passed-through-types), and where
the last column says so, [their holders are tracked](ownership.md#several-holders). Any type that is not on this page is passed on untouched.

{}
## Access without a policy document

A review [evaluates what these amount to](effective-access.md#grants-without-a-document): {}.

It also lists a change to any of these: {}.
",
        table(["Resource", "Policy attributes", "Holders tracked"], tracked.map(|spec| passed_through(spec))),
        names(&evaluated),
        names(named.map(|spec| &spec.name)),
    )
}
