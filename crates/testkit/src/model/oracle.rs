//! What one account must hold after a full apply, by the rules of ownership.md and minio.md in docs/reference.

use std::collections::{BTreeMap, BTreeSet};

use super::case::Apply;
use super::config::{Config, Holder, Way};
use super::grant::{Document, Grant, Object, Platform};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    /// The grant exists, with this document where one is known.
    Present(Option<Document>),
    Absent,
    /// A killed apply may have left the grant behind. That passes only if a later command names it.
    AbsentOrNamed,
    /// The grant may be present or absent. [`History`] works out when both are right.
    Either,
    /// The grant was once `Either`, and no apply has affected it since. So it must be as the last check found it.
    Unchanged,
}

pub(super) struct History {
    /// The configuration of the last full apply, and then those of the interrupted applies since.
    pub(super) configs: Vec<Config>,
    /// The grants that nothing held at the last full apply, and that are or may be in the account.
    pub(super) strays: BTreeMap<Grant, Expected>,
    /// Whether one of the interrupted applies was killed.
    pub(super) killed: bool,
}

impl History {
    pub(super) fn new(platform: Platform) -> Self {
        Self { configs: vec![Config::new(platform)], strays: BTreeMap::new(), killed: false }
    }

    pub(super) fn latest(&self) -> &Config {
        self.configs.last().expect("a history is never empty")
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.configs.len() > 1
    }

    /// Every grant that may be in the account now.
    pub(super) fn grants(&self) -> BTreeSet<Grant> {
        self.configs.iter().flat_map(Config::wanted).chain(self.strays.keys().copied()).collect()
    }

    /// The objects that the interrupted applies were to delete.
    pub(super) fn may_have_deleted(&self) -> BTreeSet<Object> {
        self.configs.windows(2).flat_map(|pair| pair[1].deletes(&pair[0])).collect()
    }

    /// The objects that the interrupted applies were to delete, and those that an apply of `config` is to delete.
    pub(super) fn may_delete(&self, config: &Config) -> BTreeSet<Object> {
        &self.may_have_deleted() | &config.deletes(self.latest())
    }

    /// Whether a killed apply may have made `object`, so that the state lacks it.
    pub(super) fn may_be_unrecorded(&self, object: Object) -> bool {
        self.killed && (!self.configs[0].objects().contains(&object) || self.may_have_deleted().contains(&object))
    }

    /// The objects that a full apply of `config` deletes, however far the interrupted applies got.
    fn must_delete(&self, config: &Config) -> BTreeSet<Object> {
        let mut objects = config.deletes(self.latest());
        // What the state lacks is created or taken over, and not replaced.
        objects.retain(|object| !self.killed && self.configs.iter().all(|earlier| earlier.objects().contains(object)));
        objects
    }

    /// What a full apply of `config` must make of `grant`.
    pub(super) fn expected(&self, config: &Config, grant: Grant) -> Expected {
        if config.holders_of(grant).any(|holder| !holder.only_lists()) {
            return Expected::Present(grant.has_document(config.platform).then(|| config.document(grant)));
        }
        let needs_one_of = |objects: BTreeSet<Object>| objects.into_iter().any(|object| grant.needs(object));
        if !config.declares_entities_of(grant)
            || (grant.attaches_custom_policy() && !config.objects().contains(&Object::CustomPolicy))
            || config.holders_around(grant).any(Holder::excludes_others)
            // A grant that nothing holds is not put back.
            || needs_one_of(self.must_delete(config))
        {
            return Expected::Absent;
        }
        match self.expected_without_holder(config, grant) {
            Expected::Present(_) | Expected::Unchanged if needs_one_of(self.may_delete(config)) => Expected::Either,
            expected => expected,
        }
    }

    /// What is expected of a grant that `config` neither holds nor excludes, if the objects that it needs stay.
    fn expected_without_holder(&self, config: &Config, grant: Grant) -> Expected {
        let holders: Vec<&Holder> = self.configs.iter().flat_map(|earlier| earlier.holders_of(grant)).collect();
        let stray = self.strays.get(&grant).copied();
        let one_leaves_it = holders.iter().any(|holder| holder.leaves_grants(config.platform));
        let one_removes_it = holders.iter().any(|holder| !holder.leaves_grants(config.platform));
        // A set's owner may have removed the grant as drift: in an interrupted apply, or through the refresh before its
        // destroy.
        let may_be_swept =
            self.configs.iter().flat_map(|earlier| earlier.holders_around(grant)).any(|holder| {
                (holder.way == Way::Shared || holder.excludes_others()) && !holder.grants.contains(&grant)
            });

        if holders.is_empty() {
            return stray.map_or(Expected::Absent, |stray| if may_be_swept { Expected::Either } else { stray });
        }
        // After an interrupted apply, the holder that would remove the grant may never have been created, or may have
        // been destroyed while a holder that leaves the grant was still there.
        let may_stay = if self.is_interrupted() { one_leaves_it || stray.is_some() } else { !one_removes_it };
        let was_there = self.configs[0].wanted().contains(&grant) || matches!(stray, Some(Expected::Present(_)));
        let may_go = one_removes_it || may_be_swept || !was_there;
        match (may_stay, may_go) {
            (true, true) => Expected::Either,
            (true, false) => Expected::Present(None),
            (false, _) if self.killed => Expected::AbsentOrNamed,
            (false, _) => Expected::Absent,
        }
    }

    /// The grants that a full apply of `config` may leave in place though nothing holds them.
    pub(super) fn strays_after(&self, config: &Config) -> BTreeMap<Grant, Expected> {
        let as_stray = |grant: Grant| match self.expected(config, grant) {
            Expected::Absent | Expected::AbsentOrNamed => None,
            Expected::Either | Expected::Unchanged => Some((grant, Expected::Unchanged)),
            present @ Expected::Present(_) => Some((grant, present)),
        };
        self.grants().difference(&config.wanted()).copied().filter_map(as_stray).collect()
    }

    pub(super) fn record(&mut self, mut config: Config, apply: Apply) {
        if apply.is_full() {
            self.strays = self.strays_after(&config);
            self.killed = false;
            self.configs.clear();
            config.moves.clear();
            config.replaced.clear();
            config.entities.values_mut().for_each(|entity| entity.follows = None);
        }
        self.killed |= apply.is_killed();
        self.configs.push(config);
    }
}
