//! What steadyiam could serve in this stack, but leaves to stock.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use steadyiam_catalog::type_names::{Provider, provider_of};
use steadyiam_plugin::stand_in::{StandIn, StandsIn};
use steadyiam_terraform::Mode;
use steadyiam_terraform::plan::Plan;

#[derive(Default)]
pub(super) struct HandedOver {
    has_blocks: bool,
    /// Each type, with the reason. The reason comes from the schemas, so it holds no value of the stack.
    types: BTreeMap<String, String>,
    /// The addresses of the resources that are known to be left to stock.
    addresses: BTreeSet<String>,
}

impl HandedOver {
    pub(super) fn add<P: StandsIn>(&mut self, provider: Provider, stand_in: &StandIn<P>, plan: Option<&Plan<Json>>) {
        let blocks = stand_in.configured();
        self.has_blocks |= blocks.iter().any(Result::is_err);
        // A call does not say which block it is for. So a resource's block is known to be handed over only if all are.
        let has_all_blocks = !blocks.is_empty() && blocks.iter().all(Result::is_err);
        // No type has an empty name, so this gets the reason that is given for every type that we do not implement.
        let not_ours = stand_in.why_passed(Mode::Resource, "");
        let changes = plan.iter().flat_map(|plan| &plan.resource_changes);
        for one in changes.filter(|one| one.mode != "data" && provider_of(&one.type_name) == Some(provider)) {
            let reason = stand_in.why_passed(Mode::Resource, &one.type_name).filter(|reason| Some(*reason) != not_ours);
            self.types.extend(reason.map(|reason| (one.type_name.clone(), reason.to_owned())));
            if reason.is_some() || has_all_blocks {
                self.addresses.insert(one.address.clone());
            }
        }
    }

    pub(super) fn has(&self, address: &str) -> bool {
        self.addresses.contains(address)
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        // A block's reason is left out, since it can quote a setting's value.
        let blocks =
            "A provider block is handed to stock, which so serves it in both plans. `steadyiam doctor` says why.";
        let types = self.types.iter().map(|(name, reason)| format!("{name} is handed to stock: {reason}."));
        self.has_blocks.then(|| blocks.to_owned()).into_iter().chain(types)
    }
}
