//! The rows. Those of stock's types are model-labelled, from the schema and manual of hashicorp/aws 6.46.0.

mod aws_links;
mod aws_policies;
mod iam;
mod minio;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use crate::{Ownership, TypeSpec};

/// Every row, sorted by type name.
pub fn all() -> &'static [TypeSpec] {
    static ALL: LazyLock<Vec<TypeSpec>> = LazyLock::new(|| {
        let mut all =
            Vec::from_iter([iam::rows(), aws_policies::rows(), aws_links::rows(), minio::rows()].into_iter().flatten());
        all.extend(Vec::from_iter(all.iter().filter(|spec| spec.has_statement_type).map(TypeSpec::of_statements)));
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    });
    &ALL
}

/// `None` for a resource type that has no bearing on access, as far as we know.
pub fn spec(type_name: &str) -> Option<&'static TypeSpec> {
    all().binary_search_by(|spec| spec.name.as_str().cmp(type_name)).ok().map(|at| &all()[at])
}

pub fn ownerships(type_name: &str) -> &'static [Ownership] {
    spec(type_name).map_or(&[], |spec| &spec.owns)
}
