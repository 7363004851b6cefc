//! What core may do that its calls do not show, as told by `-replace`, `lifecycle`, `count`, `for_each` and `import`:
//! for example, replace a resource by force. Pure.

use std::collections::{BTreeSet, HashMap};

use steadyiam_catalog::{Grant, ObjectKind, Presence, TypeSpec, all};
use steadyiam_terraform::Mode;
use steadyiam_terraform::address::without_keys;
use steadyiam_terraform::configuration::Declared;

use super::book::Book;
use crate::ledger::{Party, Row};

/// Why a resource has `create_before_destroy`, from the least certain to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CreatesFirst {
    /// The last apply noted it, and the state does not show from which resource.
    AsBefore,
    /// It inherits the setting from the resource at this address, which depends on it.
    InheritedFrom(String),
    Own,
}

fn making(kind: ObjectKind) -> impl Iterator<Item = &'static TypeSpec> {
    all().iter().filter(move |spec| spec.object.is_some_and(|object| object.kind == kind))
}

impl Book {
    fn rows_of(&self, party: &Party) -> &[Row] {
        self.rows.get(party).map_or(&[], Vec::as_slice)
    }

    fn blocks_of<'a>(&'a self, type_name: &'a str) -> impl Iterator<Item = &'a Declared> {
        let mentioning = self.configuration.iter().flat_map(move |all| all.declared(type_name));
        mentioning.filter(move |block| block.type_name == type_name && block.mode == Mode::Resource)
    }

    pub(crate) fn mentions(&self, words: &str) -> bool {
        self.configuration.as_ref().is_some_and(|all| all.mentions(words))
    }

    /// Whether `-replace` names every resource that a call about `party` can mean.
    pub(crate) fn is_named_for_replacement(&self, party: &Party) -> bool {
        let rows = self.rows_of(party);
        !rows.is_empty() && rows.iter().all(|row| self.options.replacing.contains(&row.address))
    }

    /// Whether core may replace a resource of this type although its plan asks for no replacement.
    pub(crate) fn may_force_replacement(&self, type_name: &str) -> bool {
        let is_of_type = |address: &String| without_keys(address).rsplit('.').nth(1) == Some(type_name);
        self.options.replacing.iter().any(is_of_type)
            || (self.mentions("replace_triggered_by") && self.blocks_of(type_name).any(Declared::has_replace_triggers))
    }

    pub(crate) fn may_force_replacement_of(&self, kind: ObjectKind) -> bool {
        making(kind).any(|spec| self.may_force_replacement(&spec.name))
    }

    /// Why core would create the successor of `party` before it deletes the old object.
    pub(crate) fn creates_before_destroy(&self, party: &Party) -> Option<CreatesFirst> {
        let (configuration, state) = self.configuration.as_ref().zip(self.state.as_ref())?;
        let setting = configuration.declared("create_before_destroy").filter(|block| block.creates_before_destroy());
        let setting = BTreeSet::from_iter(setting.map(|block| block.address.as_str()));
        if setting.is_empty() {
            return None;
        }
        let stored = || state.managed().map(|resource| (without_keys(&resource.address()), resource));
        let cause = |row: &Row| {
            let address = without_keys(&row.address);
            if setting.contains(address.as_str()) {
                return Some(CreatesFirst::Own);
            }
            match stored().find(|(other, resource)| setting.contains(other.as_str()) && resource.depends_on(&address)) {
                // Under `-target`, the dependent may be left out of the plan, and then passes nothing on.
                Some((dependent, _)) if !self.options.is_targeted => Some(CreatesFirst::InheritedFrom(dependent)),
                _ => stored()
                    .any(|(other, resource)| other == address && resource.creates_before_destroy())
                    .then_some(CreatesFirst::AsBefore),
            }
        };
        // The call can mean any of these rows, so the least certain counts.
        self.rows_of(party).iter().map(cause).min()?
    }

    /// For each block of the type, whether it has no instance in the state, and whether it can have several.
    fn blocks_by_state(&self, type_name: &str) -> Vec<(bool, bool)> {
        let mut stored = HashMap::<String, BTreeSet<&str>>::new();
        for row in self.rows.iter().filter(|(party, _)| party.type_name == type_name).flat_map(|(_, rows)| rows) {
            stored.entry(without_keys(&row.address)).or_default().insert(&row.address);
        }
        let describe = |block: &Declared| match stored.get(&block.address) {
            None => (true, true),
            Some(addresses) => (false, !addresses.contains(block.address.as_str())),
        };
        self.blocks_of(type_name).map(describe).collect()
    }

    /// Whether the configuration can have an object of this kind that the state has not.
    pub(crate) fn may_create(&mut self, kind: ObjectKind) -> bool {
        let can_grow = |spec: &TypeSpec| self.blocks_by_state(&spec.name).iter().any(|(_, can_grow)| *can_grow);
        let known = self.creatable.get(&kind).copied();
        let answer = known.unwrap_or_else(|| self.configuration.is_none() || making(kind).any(can_grow));
        self.creatable.insert(kind, answer);
        answer && !self.options.is_destroying
    }

    /// Whether a resource that is not in the state yet may turn out to own a set that `grant` lies in.
    pub(crate) fn may_gain_owner_of(&self, grant: &Grant) -> bool {
        let mut owning = all().iter().filter(|spec| {
            spec.owns.iter().any(|one| {
                one.owns_whole_set() && one.presence == Presence::Always && one.relation == grant.set().relation
            })
        });
        ["import {", "\"import\""].iter().any(|words| self.mentions(words))
            || owning.any(|spec| self.blocks_by_state(&spec.name).iter().any(|(is_new, _)| *is_new))
    }
}
