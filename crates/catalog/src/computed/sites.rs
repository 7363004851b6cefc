//! The account, partition and region of each provider block, as far as the plan's other resources show them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value as Json;
use steadyiam_policy::Arn;
use steadyiam_terraform::address::without_keys;
use steadyiam_terraform::plan::{Block, Plan};

use crate::type_names::{CALLER_IDENTITY, has_own_arn};

/// The start of every stand-in account id. No real account is known to start with this many zeros.
const STAND_IN: &str = "000000";
/// The stand-in account for an ARN that may belong to any account.
pub(super) const OTHER_ACCOUNT: &str = "000000999999";

/// The stand-in id for the account of the provider block with this number, while the real id is not known.
pub fn stand_in_account(number: usize) -> String {
    format!("{STAND_IN}{number:06}")
}

pub fn is_stand_in_account(id: &str) -> bool {
    id.starts_with(STAND_IN)
}

pub fn is_anybodys_account(id: &str) -> bool {
    id == OTHER_ACCOUNT
}

/// The accounts, partitions and regions seen in one provider block's resources. Each counts only if all agree.
#[derive(Default)]
struct Evidence {
    /// Tells the provider blocks apart.
    number: usize,
    accounts: BTreeSet<String>,
    partitions: BTreeSet<String>,
    regions: BTreeSet<String>,
}

/// Each resource's block by its address without keys, and each provider block's evidence.
type Found<'p> = (HashMap<String, &'p Block>, HashMap<&'p str, Evidence>);

pub(super) struct Sites<'p> {
    plan: &'p Plan,
    /// Gathered at the first question, since many plans ask none.
    found: OnceCell<Found<'p>>,
}

#[derive(Default)]
pub(super) struct Site<'a> {
    /// The provider block, as the plan names it.
    pub(super) provider: Option<&'a str>,
    number: usize,
    pub(super) account: Option<&'a str>,
    pub(super) partition: Option<&'a str>,
    pub(super) region: Option<&'a str>,
}

impl Site<'_> {
    pub(super) fn account_or_stand_in(&self) -> String {
        self.account.map_or_else(|| stand_in_account(self.number), str::to_owned)
    }

    /// Forgets what the resources show. That is for a provider block with `for_each`, whose instances need not agree.
    pub(super) fn without_evidence(self) -> Self {
        Self { provider: self.provider, number: self.number, ..Self::default() }
    }
}

impl Evidence {
    /// `now` is the object as it exists, and `planned` as it will be.
    fn add(&mut self, block: &Block, type_name: &str, now: &Json, planned: &Json) {
        let shows_account =
            if block.address.starts_with("data.") { type_name == CALLER_IDENTITY } else { has_own_arn(type_name) };
        if let Some(arn) = now["arn"].as_str().and_then(Arn::parse).filter(|_| shows_account) {
            self.accounts.extend(arn.account_id().map(str::to_owned));
            self.partitions.insert(arn.partition.to_owned());
        }
        if has_own_arn(type_name) && !block.address.starts_with("data.") && block.expressions.get("region").is_none() {
            self.regions.extend(planned["region"].as_str().filter(|region| !region.is_empty()).map(str::to_owned));
        }
    }
}

impl<'p> Sites<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        Self { plan, found: OnceCell::new() }
    }

    pub(super) fn of(&self, address: &str) -> Site<'_> {
        let (blocks, evidence) = self.found.get_or_init(|| self.gather());
        let Some((provider, found)) = blocks
            .get(&without_keys(address))
            .and_then(|block| evidence.get_key_value(block.provider_config_key.as_str()))
        else {
            return Site::default();
        };
        fn only(all: &BTreeSet<String>) -> Option<&str> {
            all.first().filter(|_| all.len() == 1).map(String::as_str)
        }
        Site {
            provider: Some(provider),
            number: found.number,
            account: only(&found.accounts),
            partition: only(&found.partitions),
            region: only(&found.regions),
        }
    }

    fn gather(&self) -> Found<'p> {
        let blocks = self.plan.configuration.as_ref().map(|configuration| configuration.blocks()).unwrap_or_default();
        let mut evidence: HashMap<&str, Evidence> = HashMap::new();
        let mut add = |address: &str, type_name: &str, now: &Json, planned: &Json| {
            if let Some(block) = blocks.get(&without_keys(address)).copied() {
                let number = evidence.len() + 1;
                let found =
                    evidence.entry(&block.provider_config_key).or_insert(Evidence { number, ..Evidence::default() });
                found.add(block, type_name, now, planned);
            }
        };
        for one in &self.plan.resource_changes {
            add(&one.address, &one.type_name, one.change.known_before(), one.change.known_after());
        }
        for one in self.plan.prior_state.resources().filter(|one| one.type_name == CALLER_IDENTITY) {
            add(&one.address, &one.type_name, &one.attributes(), &Json::Null);
        }
        (blocks, evidence)
    }
}
