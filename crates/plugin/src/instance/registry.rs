//! A provider's types and functions, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::redaction::Redactor;
use crate::{DataSource, Function, Provider, Resource, proto};
use steadyiam_terraform::configuration::sensitivity::Sensitivity;
use steadyiam_terraform::{Block, Declaration, Diagnostic, Result};

pub(super) struct Declared<T: ?Sized> {
    pub(super) declaration: Declaration,
    pub(super) operations: Box<T>,
}

pub(crate) struct Registry<P: Provider> {
    pub(crate) provider: P,
    pub(crate) schema: Block,
    pub(crate) redactor: Arc<Redactor>,
    resources: BTreeMap<String, Declared<dyn Resource<P::Client>>>,
    data_sources: BTreeMap<String, Declared<dyn DataSource<P::Client>>>,
    functions: BTreeMap<String, Box<dyn Function>>,
}

impl<P: Provider> Registry<P> {
    pub(crate) fn new(provider: P, sensitivity: Sensitivity) -> Self {
        Self {
            schema: provider.schema(),
            redactor: Redactor::new(sensitivity),
            resources: index(provider.resources(), Resource::declaration),
            data_sources: index(provider.data_sources(), DataSource::declaration),
            functions: provider
                .functions()
                .into_iter()
                .map(|function| (function.signature().name.to_owned(), function))
                .collect(),
            provider,
        }
    }

    /// `keep` may also change a declaration.
    pub(crate) fn retain_resources(&mut self, mut keep: impl FnMut(&mut Declaration) -> bool) {
        self.resources.retain(|_, resource| keep(&mut resource.declaration));
    }

    pub(crate) fn retain_data_sources(&mut self, mut keep: impl FnMut(&mut Declaration) -> bool) {
        self.data_sources.retain(|_, source| keep(&mut source.declaration));
    }

    pub(super) fn resource(&self, name: &str) -> Result<&Declared<dyn Resource<P::Client>>> {
        self.resources.get(name).ok_or_else(|| not_served("resource type", name))
    }

    pub(super) fn data_source(&self, name: &str) -> Result<&Declared<dyn DataSource<P::Client>>> {
        self.data_sources.get(name).ok_or_else(|| not_served("data source", name))
    }

    pub(crate) fn function(&self, name: &str) -> Result<&dyn Function> {
        self.functions.get(name).map(Box::as_ref).ok_or_else(|| not_served("function", name))
    }

    pub(crate) fn schemas(&self) -> proto::SchemaResponse {
        proto::SchemaResponse {
            provider: Some((&self.schema).into()),
            provider_meta: self.provider.meta_schema().as_ref().map(Into::into),
            resources: describe(&self.resources),
            data_sources: describe(&self.data_sources),
            functions: self.functions().functions,
            capabilities: Some(proto::ServerCapabilities {
                plan_destroy: true,
                get_provider_schema_optional: true,
                move_resource_state: true,
                generate_resource_config: true,
            }),
            ..proto::SchemaResponse::default()
        }
    }

    pub(super) fn identities(&self) -> proto::IdentitySchemasResponse {
        let identities =
            self.resources.iter().filter_map(|(name, r)| Some((name.clone(), r.declaration.identity.as_ref()?.into())));
        proto::IdentitySchemasResponse { identities: identities.collect(), diagnostics: Vec::new() }
    }

    pub(super) fn functions(&self) -> proto::FunctionsResponse {
        let functions = self.functions.iter().map(|(name, function)| (name.clone(), (&function.signature()).into()));
        proto::FunctionsResponse { functions: functions.collect(), diagnostics: Vec::new() }
    }
}

fn index<T: ?Sized>(all: Vec<Box<T>>, declare: impl Fn(&T) -> Declaration) -> BTreeMap<String, Declared<T>> {
    let declared = all.into_iter().map(|operations| Declared { declaration: declare(&operations), operations });
    declared.map(|declared| (declared.declaration.name.clone(), declared)).collect()
}

fn describe<T: ?Sized>(all: &BTreeMap<String, Declared<T>>) -> BTreeMap<String, proto::Schema> {
    all.iter().map(|(name, declared)| (name.clone(), (&declared.declaration).into())).collect()
}

fn not_served(what: &str, name: &str) -> Diagnostic {
    Diagnostic::error(
        format!("Unknown {what} {name:?}"),
        "This provider does not have it. Check the name, and the block's provider.",
    )
}
