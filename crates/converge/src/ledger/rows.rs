//! The grants in the state, and which account each is in.

use std::collections::{BTreeSet, HashMap};

use super::{Grant, Party, scope_of};

/// A resource in the state.
pub struct Holder {
    pub address: String,
    pub party: Party,
    /// The provider configuration, with its alias.
    pub provider: String,
    /// If the state shows it.
    pub account: Option<String>,
    pub grants: Vec<Grant>,
}

#[derive(Default)]
pub(super) struct Rows {
    holders: Vec<Holder>,
    /// Whether each holder has been counted in [`Rows::bind`].
    seen: Vec<bool>,
    /// The holders that have not released it.
    by_grant: HashMap<String, Vec<usize>>,
    by_party: HashMap<Party, Vec<usize>>,
    span_providers: bool,
}

impl Rows {
    pub(super) fn new(holders: Vec<Holder>) -> Self {
        let mut rows = Self { seen: vec![false; holders.len()], ..Self::default() };
        for (index, holder) in holders.iter().enumerate() {
            rows.by_party.entry(holder.party.clone()).or_default().push(index);
            holder.grants.iter().for_each(|grant| rows.by_grant.entry(grant.key.clone()).or_default().push(index));
        }
        Self { span_providers: holders.iter().any(|holder| holder.provider != holders[0].provider), holders, ..rows }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_grant.is_empty()
    }

    pub(super) fn span_providers(&self) -> bool {
        self.span_providers
    }

    /// Learns that one of the holders which look like `party` is in `account`.
    pub(super) fn bind(&mut self, party: &Party, account: &str, once: bool) {
        let Some(alike) = self.by_party.get(party) else { return };
        let first = &self.holders[alike[0]];
        if alike.iter().all(|index| self.holders[*index].provider == first.provider) {
            let Some(provider) = first.account.is_none().then(|| first.provider.clone()) else { return };
            for holder in self.holders.iter_mut().filter(|holder| holder.provider == provider) {
                holder.account.get_or_insert_with(|| account.to_owned());
            }
        } else if once {
            // Twins under two aliases cannot be told apart, but each call accounts for one of them.
            let unseen = |wanted: Option<&str>| {
                alike
                    .iter()
                    .copied()
                    .find(|index| !self.seen[*index] && self.holders[*index].account.as_deref() == wanted)
            };
            if let Some(index) = unseen(Some(account)).or_else(|| unseen(None)) {
                (self.seen[index], self.holders[index].account) = (true, Some(account.to_owned()));
            }
        }
    }

    fn may_be_in(&self, index: usize, grant: &Grant, account: Option<&str>) -> bool {
        scope_of(grant, account).zip(self.holders[index].account.as_deref()).is_none_or(|(ours, theirs)| ours == theirs)
    }

    pub(super) fn has(&self, party: &Party, grant: &Grant) -> bool {
        self.by_grant.get(&grant.key).into_iter().flatten().any(|index| self.holders[*index].party == *party)
    }

    /// How many holders in `account` have not released `grant`, at most.
    pub(super) fn count(&self, grant: &Grant, account: Option<&str>) -> usize {
        self.by_grant
            .get(&grant.key)
            .into_iter()
            .flatten()
            .filter(|index| self.may_be_in(**index, grant, account))
            .count()
    }

    /// The addresses that hold `grant` in `account`, or why that cannot be said.
    pub(super) fn holding(&self, grant: &Grant, account: Option<&str>) -> Result<Vec<String>, String> {
        let rows =
            self.by_grant.get(&grant.key).into_iter().flatten().filter(|index| self.may_be_in(**index, grant, account));
        let is_certain =
            |holder: &&Holder| grant.global || !self.span_providers || (account.is_some() && holder.account.is_some());
        let (certain, doubtful): (Vec<&Holder>, Vec<&Holder>) =
            rows.map(|index| &self.holders[*index]).partition(is_certain);
        match doubtful.first().filter(|_| certain.is_empty()) {
            Some(holder) => Err(format!(
                "{} holds the same names, and its account is not known. Apply once without -target and with a refresh, and do not set skip_requesting_account_id.",
                holder.address
            )),
            None => Ok(certain.iter().map(|holder| holder.address.clone()).collect()),
        }
    }

    pub(super) fn release(&mut self, party: &Party, grant: &Grant, account: Option<&str>) {
        let rows = self.by_grant.get(&grant.key).into_iter().flatten().enumerate();
        let own =
            rows.filter(|(_, index)| self.holders[**index].party == *party && self.may_be_in(**index, grant, account));
        let own = own.min_by_key(|(_, index)| self.holders[**index].account.is_none()).map(|(place, _)| place);
        if let Some((place, rows)) = own.zip(self.by_grant.get_mut(&grant.key)) {
            rows.remove(place);
        }
    }

    /// The addresses that `party` may have. Of look-alikes, those that hold `grant` if any does.
    pub(super) fn addresses(&self, party: &Party, grant: &Grant) -> BTreeSet<&str> {
        let alike = self.by_party.get(party).into_iter().flatten().map(|index| &self.holders[*index]);
        let holds = |holder: &&Holder| holder.grants.iter().any(|held| held.key == grant.key);
        let any_holds = alike.clone().any(|holder| holds(&holder));
        alike.filter(|holder| !any_holds || holds(holder)).map(|holder| holder.address.as_str()).collect()
    }
}
