//! Which side serves each type, and the one schema that core is shown.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use prost::Message;

use super::Needs;
use super::fit::{Shapes, fit, shapes, unknown_setting};
use crate::Provider;
use crate::instance::Registry;
use crate::proto::{RawIndex, RawSchemas, Schema, ServerCapabilities, decoded};
use crate::upstream::Upstream;
use steadyiam_terraform::Mode;
use steadyiam_terraform::{Block, Declaration, Value};

pub(super) struct Routes {
    /// The replies to the calls that describe the provider.
    pub(super) schemas: Bytes,
    pub(super) identities: Bytes,
    pub(super) functions: Bytes,
    /// For each type that we implement: why it is passed through all the same, if it is.
    implemented: BTreeMap<(Mode, String), Option<String>>,
    /// The resource types that we serve in a form which stock cannot read.
    pub(super) beyond_stock: BTreeSet<String>,
    stock_settings: Shapes,
    our_settings: Shapes,
}

impl Routes {
    /// Leaves in `registry` only what is served natively.
    pub(super) fn new<P: Provider>(registry: &mut Registry<P>, upstream: &Upstream, needs: &Needs) -> Self {
        let mut implemented = BTreeMap::new();
        let mut beyond_stock = BTreeSet::new();
        let mut serves = |mode: Mode, ours: &mut Declaration| {
            let name = ours.name.clone();
            let stock: Option<Schema> = decoded(upstream.schemas.of(mode).get(&name));
            let identity = decoded(upstream.identities.by_name.get(&name).filter(|_| mode == Mode::Resource));
            let reason = match &stock {
                Some(_) if needs.by_stock.contains(&name) => Some("--stock names it".to_owned()),
                Some(stock) => fit(ours, stock, identity, needs.extras.contains(&name)).err(),
                None => None,
            };
            mark_never_generated(&mut ours.block, needs.generates_config);
            let native = reason.is_none();
            if native && mode == Mode::Resource && (stock.is_none() || needs.extras.contains(&name)) {
                beyond_stock.insert(name.clone());
            }
            implemented.insert((mode, name), reason);
            native
        };
        registry.retain_resources(|ours| serves(Mode::Resource, ours));
        registry.retain_data_sources(|ours| serves(Mode::Data, ours));

        let schemas = merged(registry, upstream, needs);
        let mut identities = upstream.identities.clone();
        identities.by_name.retain(|name, _| schemas.resources.contains_key(name));
        Self {
            identities: identities.encode_to_vec().into(),
            functions: RawIndex { by_name: schemas.functions.clone() }.encode_to_vec().into(),
            stock_settings: shapes(decoded::<Schema>(schemas.provider.as_ref()).unwrap_or_default().block.as_ref()),
            our_settings: shapes(Schema::from(&registry.schema).block.as_ref()),
            schemas: schemas.encode_to_vec().into(),
            implemented,
            beyond_stock,
        }
    }

    pub(super) fn why_passed(&self, mode: Mode, type_name: &str) -> Option<&str> {
        self.implemented
            .get(&(mode, type_name.to_owned()))
            .map_or(Some("steadyiam does not implement it"), Option::as_deref)
    }

    pub(super) fn unknown_setting(&self, config: &Value) -> Option<String> {
        unknown_setting(config, &self.stock_settings, &self.our_settings)
    }
}

/// Marks the attributes to leave out of a generated configuration. The mark makes the CLI warn of each reference, so it
/// is set only if the command generates one. It also covers the second of two conflicting arguments that a read fills
/// both of, such as `name_prefix`.
fn mark_never_generated(block: &mut Block, generates_config: bool) {
    let displaced = Vec::from_iter(block.attributes.iter().flat_map(|one| one.conflicts_with.clone()));
    for one in &mut block.attributes {
        let is_displaced = one.computed && one.conflicts_with.is_empty() && displaced.contains(&one.name);
        one.is_never_generated = generates_config && (one.is_never_generated || is_displaced);
    }
}

fn merged<P: Provider>(registry: &Registry<P>, upstream: &Upstream, needs: &Needs) -> RawSchemas {
    fn add<M: Message>(all: &mut BTreeMap<String, Bytes>, ours: BTreeMap<String, M>) {
        all.extend(ours.into_iter().map(|(name, schema)| (name, schema.encode_to_vec().into())));
    }
    let ours = registry.schemas();
    let mut all = upstream.schemas.clone();
    add(&mut all.resources, ours.resources);
    add(&mut all.data_sources, ours.data_sources);
    add(&mut all.functions, ours.functions);
    if let Some(words) = &needs.words {
        let RawSchemas { resources, data_sources, ephemeral_resources, list_resources, actions, .. } = &mut all;
        for types in [resources, data_sources, ephemeral_resources, list_resources, actions] {
            types.retain(|name, _| words.contains(name));
        }
    }
    // The CLI has the provider generate configuration for every type or for none, so this capability is stock's.
    let generate_resource_config = all.capabilities.is_some_and(|can| can.generate_resource_config);
    all.capabilities = ours.capabilities.map(|can| ServerCapabilities { generate_resource_config, ..can });
    all
}
