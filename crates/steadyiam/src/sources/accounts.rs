//! Which account or server each resource of one source is in.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_access::{Entry, Inventory};
use steadyiam_catalog::stand_in_account;
use steadyiam_catalog::type_names::{CALLER_IDENTITY, Provider, has_own_arn, is_iam, provider_of};
use steadyiam_policy::Arn;

/// The stand-in account for a resource that cannot be placed. No provider block has it.
const UNPLACED: &str = "000000999998";

/// What one source shows of the accounts, regions and servers of its provider blocks.
#[derive(Default)]
pub(super) struct Accounts {
    /// By a name that blocks with the same credentials share. `None` is for resources whose block is not known.
    blocks: BTreeMap<Option<String>, Evidence>,
    servers: BTreeSet<String>,
    partition: Option<String>,
    /// The only account that all the sources together show, if there is just one.
    fallback_account: Option<String>,
}

#[derive(Default)]
struct Evidence {
    accounts: BTreeSet<String>,
    regions: BTreeSet<String>,
    stand_in: String,
}

/// The ARN among a resource's attributes that is sure to be in its provider's account.
pub(super) fn own_arn<'a>(
    type_name: &str,
    is_data: bool,
    attribute: impl Fn(&str) -> Option<&'a str>,
) -> Option<Arn<'a>> {
    let name = match is_data {
        true => (type_name == CALLER_IDENTITY).then_some("arn"),
        // An account can attach only its own policies and AWS's, so `policy_arn` shows the account too.
        false => has_own_arn(type_name).then_some("arn").or(is_iam(type_name).then_some("policy_arn")),
    };
    Arn::parse(attribute(name?)?)
}

/// The one member of `all`, if there is exactly one.
pub(super) fn only(all: &BTreeSet<String>) -> Option<&str> {
    all.first().filter(|_| all.len() == 1).map(String::as_str)
}

impl Accounts {
    pub(super) fn new(fallback_account: Option<&str>) -> Self {
        Self { fallback_account: fallback_account.map(str::to_owned), ..Self::default() }
    }

    pub(super) fn note(&mut self, type_name: &str, block: Option<&str>, arn: Option<Arn<'_>>, region: Option<&str>) {
        match provider_of(type_name) {
            Some(Provider::Minio) => self.servers.extend(block.map(str::to_owned)),
            Some(Provider::Aws) => {
                let stand_in = stand_in_account(self.blocks.len() + 1);
                let evidence =
                    self.blocks.entry(block.map(str::to_owned)).or_insert(Evidence { stand_in, ..Evidence::default() });
                evidence.accounts.extend(arn.and_then(Arn::account_id).map(str::to_owned));
                evidence.regions.extend(
                    region.or(arn.map(|arn| arn.region)).filter(|region| !region.is_empty()).map(str::to_owned),
                );
                self.partition = self.partition.take().or(arn.map(|arn| arn.partition.to_owned()));
            }
            None => {}
        }
    }

    pub(super) fn partition(&self) -> &str {
        self.partition.as_deref().unwrap_or("aws")
    }

    pub(super) fn region(&self, block: Option<&str>) -> &str {
        let evidence = self.blocks.get(&block.map(str::to_owned)).filter(|evidence| !evidence.regions.is_empty());
        evidence
            .or(self.blocks.values().find(|other| !other.regions.is_empty()))
            .and_then(|evidence| only(&evidence.regions))
            .unwrap_or_default()
    }

    /// The accounts or servers that a resource can be in. There is just one, unless its provider block is not known or
    /// has instances.
    pub(super) fn candidates(&self, type_name: &str, block: Option<&str>, arn: Option<Arn<'_>>) -> Vec<String> {
        if provider_of(type_name) == Some(Provider::Minio) {
            let servers = block.map_or(self.servers.iter().cloned().collect(), |block| vec![block.to_owned()]);
            return if servers.is_empty() { vec![String::new()] } else { servers };
        } else if let Some(id) = arn.and_then(Arn::account_id) {
            return vec![id.to_owned()];
        }
        let known = self.blocks.iter().filter(|(name, _)| name.is_some());
        let is_alone = known.clone().count() <= 1;
        let shown = || BTreeSet::from_iter(self.blocks.values().flat_map(|evidence| &evidence.accounts).cloned());
        let of = |evidence: &Evidence| match (evidence.accounts.is_empty(), is_alone) {
            (false, _) => evidence.accounts.clone(),
            (true, true) if !shown().is_empty() => shown(),
            (true, true) => BTreeSet::from([self.fallback_account.clone().unwrap_or(stand_in_account(1))]),
            (true, false) => BTreeSet::from([evidence.stand_in.clone()]),
        };
        let all: BTreeSet<String> = match block.and_then(|block| self.blocks.get(&Some(block.to_owned()))) {
            Some(evidence) => of(evidence),
            None if is_alone => known.flat_map(|(_, evidence)| of(evidence)).chain(of(&Evidence::default())).collect(),
            None => known.flat_map(|(_, evidence)| of(evidence)).chain(shown()).collect(),
        };
        Vec::from_iter(all)
    }
}

/// The candidate account for which the other resources give the most evidence. On a tie, the resource gets an account
/// of its own, so that it neither hides nor excuses a change elsewhere.
pub(super) fn likeliest<'a>(candidates: &'a [String], inventory: &Inventory, entry: &mut Entry<'a>) -> &'a str {
    let mut scored = Vec::new();
    for account in candidates {
        entry.account = account;
        scored.push((inventory.evidence_for(entry), account.as_str()));
    }
    scored.sort();
    match scored[..] {
        [.., (second, _), (best, account)] if best > second => account,
        _ => UNPLACED,
    }
}
