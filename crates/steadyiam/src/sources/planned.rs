//! Adds a plan's resources to an inventory: each as it was stored, as it is, and as it will be.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value as Json;
use steadyiam_access::{Entry, Inventory, Planned, reads};
use steadyiam_catalog::type_names::{Provider, provider_of};
use steadyiam_catalog::{Computed, is_stand_in_account};
use steadyiam_policy::Arn;
use steadyiam_terraform::evaluate::Source;
use steadyiam_terraform::plan::{self, Plan, ResourceChange, StoredResource};
use steadyiam_terraform::{Object, Value};

use super::accounts::{Accounts, likeliest, own_arn};
use super::assumptions::Assumptions;
use super::completion::Completer;
use super::evaluator::{PROVIDER_CODE, SourceEvaluator};
use super::predict::Predictor;
use super::secrets::{Secrets, SensitivePolicies};

/// The arguments of a provider block that choose its account.
const ACCOUNT_ARGUMENTS: [&str; 6] = [
    "access_key",
    "assume_role",
    "assume_role_with_web_identity",
    "profile",
    "shared_config_files",
    "shared_credentials_files",
];

/// A plan, with what can be worked out of its unknown values.
pub(crate) struct PlanView<'p> {
    pub(crate) plan: &'p Plan,
    pub(crate) predictor: &'p Predictor<'p>,
    pub(crate) evaluator: Option<&'p SourceEvaluator<'p>>,
    pub(crate) sensitive_policies: &'p SensitivePolicies,
    computed: &'p Computed<'p>,
    /// The source has no `ignore_changes`, so a configured argument cannot be merely mirroring the service.
    ignores_nothing: bool,
    is_by_steadyiam: bool,
}

/// A change, or a resource that the plan has only in its state: a data source, or one that a target leaves out.
#[derive(Clone, Copy)]
enum Item<'p> {
    Changing(&'p ResourceChange),
    Stored(&'p StoredResource, &'p Json),
}

impl<'p> Item<'p> {
    fn address(self) -> &'p str {
        match self {
            Self::Changing(one) => &one.address,
            Self::Stored(one, _) => &one.address,
        }
    }

    fn type_name(self) -> &'p str {
        match self {
            Self::Changing(one) => &one.type_name,
            Self::Stored(one, _) => &one.type_name,
        }
    }

    fn is_data(self) -> bool {
        matches!(self, Self::Stored(one, _) if one.mode == "data")
    }

    fn text(self, attribute: &str) -> Option<&'p str> {
        match self {
            Self::Changing(one) => {
                one.change.known_before()[attribute].as_str().or(one.change.known_after()[attribute].as_str())
            }
            Self::Stored(_, attributes) => attributes[attribute].as_str(),
        }
    }

    fn arn(self) -> Option<Arn<'p>> {
        own_arn(self.type_name(), self.is_data(), |name| self.text(name))
    }
}

fn left_in_state(plan: &Plan) -> Vec<(&StoredResource, Json)> {
    let listed: HashSet<&str> = plan.resource_changes.iter().map(|one| one.address.as_str()).collect();
    let others =
        plan.prior_state.resources().filter(|one| one.deposed_key.is_none() && !listed.contains(one.address.as_str()));
    others.map(|one| (one, one.attributes())).collect()
}

fn items<'p>(plan: &'p Plan, stored: &'p [(&'p StoredResource, Json)]) -> impl Iterator<Item = Item<'p>> {
    let changes = plan.resource_changes.iter().filter(|one| one.mode != "data" && one.deposed.is_none());
    changes.map(Item::Changing).chain(stored.iter().map(|(one, attributes)| Item::Stored(one, attributes)))
}

pub(super) fn accounts(plan: &Plan) -> BTreeSet<String> {
    items(plan, &left_in_state(plan)).filter_map(|item| item.arn()?.account_id()).map(str::to_owned).collect()
}

impl<'p> PlanView<'p> {
    /// Runs `work` on a view of `plan`. Call it inside [`super::with_deep_stack`].
    pub(crate) fn with<T>(plan: &Plan, source: Option<&Source>, work: impl FnOnce(&PlanView<'_>) -> T) -> T {
        let (predictor, computed) = (Predictor::new(plan), Computed::new(plan, PROVIDER_CODE));
        let evaluator = source.map(|source| SourceEvaluator::new(plan, source, &computed));
        let ignores_nothing = source.is_some_and(|source| !source.configuration.mentions("ignore_changes"));
        let is_by_steadyiam = source.is_some_and(|source| source.has_note);
        // The process is about to end, and freeing a large evaluation is slow.
        let evaluator = std::mem::ManuallyDrop::new(evaluator);
        let predictor = std::mem::ManuallyDrop::new(predictor);
        work(&PlanView {
            plan,
            predictor: &predictor,
            evaluator: evaluator.as_ref(),
            sensitive_policies: &SensitivePolicies::of(plan),
            computed: &computed,
            ignores_nothing,
            is_by_steadyiam,
        })
    }

    /// For each provider block, a name that differs between accounts or servers. Blocks that differ only in their
    /// region get the same name.
    fn block_names(&self) -> HashMap<&'p str, String> {
        let blocks = self.plan.configuration.iter().flat_map(|configuration| &configuration.provider_config);
        let name = |(key, block): (&'p String, &Json)| {
            let choosing = Vec::from_iter(ACCOUNT_ARGUMENTS.map(|name| &block["expressions"][name]));
            let module = block["module_address"].as_str().map(|module| format!("{module}.")).unwrap_or_default();
            let is_minio =
                provider_of(&format!("{}_", block["name"].as_str().unwrap_or_default())) == Some(Provider::Minio);
            // The same expression can have another value in each module, so the module is part of the name.
            let own =
                if is_minio { block["alias"].as_str().unwrap_or_default().to_owned() } else { format!("{choosing:?}") };
            let is_plain = !is_minio && choosing.iter().all(|value| value.is_null());
            (key.as_str(), if is_plain { own } else { module + &own })
        };
        blocks.map(name).collect()
    }

    /// Adds the plan's resources to `inventory`. Returns whether a value was taken from a reference alone.
    pub(super) fn add_to(
        &self,
        inventory: &mut Inventory,
        secrets: &mut Secrets,
        assumptions: Assumptions<'_>,
    ) -> bool {
        let (stored, names) = (left_in_state(self.plan), self.block_names());
        let block_of = |item: Item<'_>| names.get(self.computed.provider_of(item.address())?).map(String::as_str);
        let located = Vec::from_iter(items(self.plan, &stored).map(|item| (item, block_of(item))));
        let mut accounts = Accounts::new(assumptions.fallback_account);
        located
            .iter()
            .for_each(|(item, block)| accounts.note(item.type_name(), *block, item.arn(), item.text("region")));
        let (mut placed, mut adopted, mut seen) = (Vec::new(), BTreeMap::new(), HashSet::new());
        for (item, block) in located {
            let is_first = provider_of(item.type_name()) == Some(Provider::Aws)
                && seen.insert(self.computed.provider_of(item.address()));
            // The evaluator makes up an account for a block that it cannot place. Map that to the account found here.
            if let (true, [account]) = (is_first, &accounts.candidates(item.type_name(), block, None)[..]) {
                let own = Some(self.computed.account_of(item.address())).filter(|own| is_stand_in_account(own));
                adopted.extend(own.map(|own| (own, account.clone())));
            }
            if !reads(item.type_name()).is_empty() {
                placed.push((item, block, accounts.candidates(item.type_name(), block, item.arn())));
            }
        }
        placed.sort_by_key(|(.., candidates)| candidates.len() > 1);
        let drift: HashMap<&str, &ResourceChange> =
            self.plan.resource_drift.iter().map(|one| (one.address.as_str(), one)).collect();
        let mut completer = Completer {
            predictor: self.predictor,
            evaluator: self.evaluator,
            adopted,
            secrets,
            follows_references: assumptions.follows_references,
            has_followed: false,
        };
        for (item, block, candidates) in &placed {
            let drifted = drift.get(item.address()).filter(|one| !one.change.does("no-op"));
            let (now, planned, derived) = match *item {
                Item::Changing(one) => {
                    let (planned, derived) = completer.planned(one);
                    (one.change.before(), planned, derived)
                }
                Item::Stored(_, attributes) => {
                    (Object::from_value(Value::from(attributes.clone())), Planned::Kept, Vec::new())
                }
            };
            let objects = now.iter().chain(planned.object());
            let with_sensitive_policy = Vec::from_iter(
                objects
                    .flat_map(Object::iter)
                    .filter(|(_, value)| self.sensitive_policies.is_in(value))
                    .map(|(name, _)| name.to_owned()),
            );
            let is_marked = |name: &str| match *item {
                Item::Changing(one) => one.change.is_sensitive(Some(name)) || derived.contains(&name),
                Item::Stored(one, _) => plan::is_marked(&one.sensitive_values[name]),
            };
            let is_sensitive = |name: &str| is_marked(name) || with_sensitive_policy.iter().any(|other| other == name);
            let is_configured = |name: &str| matches!(*item, Item::Changing(one) if self.ignores_nothing && self.predictor.is_configured(one, name) == Some(true));
            let mut entry = Entry {
                address: item.address(),
                type_name: item.type_name(),
                is_data: item.is_data(),
                account: &candidates[0],
                partition: accounts.partition(),
                region: accounts.region(*block),
                now,
                stored: drifted.and_then(|one| one.change.before()),
                planned,
                is_by_steadyiam: self.is_by_steadyiam,
                is_imported: matches!(*item, Item::Changing(one) if one.change.importing.is_some()),
                is_configured: &is_configured,
                is_sensitive: &is_sensitive,
            };
            for name in reads(item.type_name()).into_iter().filter(|name| is_marked(name) && *name != "tags") {
                entry.objects().for_each(|object| completer.secrets.add(object.value(name)));
            }
            if candidates.len() > 1 {
                entry.account = likeliest(candidates, inventory, &mut entry);
            }
            inventory.add(&entry);
        }
        completer.has_followed
    }
}
