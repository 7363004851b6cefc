//! Adds a state's resources to an inventory, from a state file or from the output of `show -json` for one.

use std::collections::{BTreeSet, HashSet};

use steadyiam_access::{Entry, Inventory, Planned, reads};
use steadyiam_terraform::plan::{PriorState, is_marked};
use steadyiam_terraform::state::StateFile;
use steadyiam_terraform::{Mode, Object, Value};

use super::accounts::{Accounts, likeliest, own_arn};
use super::secrets::{Secrets, SensitivePolicies};

pub(crate) struct Instance {
    address: String,
    type_name: String,
    is_data: bool,
    /// The provider block's alias, which is empty for the default block. `None` for `show -json`, which leaves it out.
    block: Option<String>,
    object: Object,
    sensitive: HashSet<String>,
}

pub(super) fn in_file(state: &StateFile) -> Vec<Instance> {
    let marks = state.sensitive_attributes();
    let mut all = Vec::new();
    for resource in &state.resources {
        let marked = marks.iter().filter(|(type_name, _)| *type_name == resource.type_name);
        let sensitive: HashSet<String> = marked.map(|(_, name)| name.clone()).collect();
        all.extend(resource.instances().map(|stored| Instance {
            address: stored.address,
            type_name: resource.type_name.clone(),
            is_data: resource.mode() == Mode::Data,
            block: Some(block_name(&stored.provider)),
            object: stored.attributes,
            sensitive: sensitive.clone(),
        }));
    }
    all
}

/// A provider block's module and alias, such as `module.m.eu` for `module.m.provider["registry/hashicorp/aws"].eu`.
fn block_name(address: &str) -> String {
    let (module, rest) = address.split_once("provider[").unwrap_or_default();
    format!("{module}{}", rest.split_once("\"]").unwrap_or_default().1.trim_start_matches('.'))
}

pub(super) fn in_json(state: &PriorState) -> Vec<Instance> {
    let instances = state.resources().filter(|one| one.deposed_key.is_none()).map(|one| {
        let marks = one.sensitive_values.as_object().into_iter().flatten();
        Instance {
            address: one.address.clone(),
            type_name: one.type_name.clone(),
            is_data: one.mode == "data",
            block: None,
            object: Object::from_value(Value::from(one.attributes())).unwrap_or_default(),
            sensitive: marks.filter(|(_, mark)| is_marked(mark)).map(|(name, _)| name.clone()).collect(),
        }
    });
    instances.collect()
}

impl Instance {
    fn arn(&self) -> Option<steadyiam_policy::Arn<'_>> {
        own_arn(&self.type_name, self.is_data, |name| self.object.value(name).as_str())
    }
}

pub(super) fn accounts(all: &[Instance]) -> BTreeSet<String> {
    all.iter().filter_map(|one| one.arn()?.account_id()).map(str::to_owned).collect()
}

pub(super) fn add(all: &[Instance], inventory: &mut Inventory, secrets: &mut Secrets, fallback_account: Option<&str>) {
    let mut accounts = Accounts::new(fallback_account);
    all.iter().for_each(|one| {
        accounts.note(&one.type_name, one.block.as_deref(), one.arn(), one.object.value("region").as_str())
    });
    let mut sensitive_policies = SensitivePolicies::default();
    for one in all.iter().filter(|one| !one.sensitive.is_empty()) {
        sensitive_policies.add_document(&one.type_name, || one.object.value("json").as_text());
    }
    let placed = all.iter().filter(|one| !reads(&one.type_name).is_empty());
    let mut placed =
        Vec::from_iter(placed.map(|one| (one, accounts.candidates(&one.type_name, one.block.as_deref(), one.arn()))));
    placed.sort_by_key(|(_, candidates)| candidates.len() > 1);
    for (one, candidates) in &placed {
        let marked = reads(&one.type_name).into_iter().filter(|name| one.sensitive.contains(*name) && *name != "tags");
        marked.for_each(|name| secrets.add(one.object.value(name)));
        let mut entry = Entry {
            address: &one.address,
            type_name: &one.type_name,
            is_data: one.is_data,
            account: &candidates[0],
            partition: accounts.partition(),
            region: accounts.region(one.block.as_deref()),
            now: Some(one.object.clone()),
            stored: None,
            planned: Planned::Kept,
            is_by_steadyiam: false,
            is_imported: false,
            is_configured: &|_| false,
            is_sensitive: &|name| one.sensitive.contains(name) || sensitive_policies.is_in(one.object.value(name)),
        };
        if candidates.len() > 1 {
            entry.account = likeliest(candidates, inventory, &mut entry);
        }
        inventory.add(&entry);
    }
}
