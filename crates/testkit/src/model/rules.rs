//! Keeps a configuration to what one apply must be able to carry out. docs/development.md lists what that leaves out.

use std::collections::BTreeSet;

use super::case::Apply;
use super::config::{Config, Holder, Way};
use super::grant::{EntityId, Grant, Platform, Set};
use super::oracle::History;

/// Makes the further edits that an author would have to make.
pub(super) fn complete(config: &mut Config, history: &History) {
    config
        .holders
        .retain(|holder| holder.is_whole_set() || holder.way == Way::UnsetArgument || !holder.grants.is_empty());
    // As in stock, a shared set does not remove a stray in the apply that first meets it. So it lists the stray.
    for stray in history.strays_after(config).into_keys() {
        let mut holders = config.holders.iter_mut();
        if let Some(shared) = holders.find(|holder| holder.way == Way::Shared && stray.lies_in(holder.set)) {
            shared.grants.insert(stray);
        }
    }
    let wanted = config.wanted();
    if wanted.iter().any(|grant| grant.attaches_custom_policy()) && !wanted.contains(&Grant::CustomPolicy) {
        config.add_holder(Set::CustomPolicy, Way::Single, [Grant::CustomPolicy]);
    }
    let wanted = config.wanted();
    for holder in &mut config.holders {
        holder.grants.retain(|grant| wanted.contains(grant));
        if holder.excludes_others() {
            holder.grants.extend(wanted.iter().filter(|grant| grant.lies_in(holder.set)));
        }
    }
}

pub(super) fn allow(config: &Config, history: &History, apply: Apply) -> bool {
    holders_agree(config)
        && names_are_free(config, history)
        && renames_can_finish(config, history, apply)
        && dropped_entities_are_bare(config, history, apply)
        && custom_policy_outlasts_its_attachments(config, history)
        && config.holders.iter().all(|holder| changes_show_in_the_plan(holder, config, history))
        && config.holders.iter().all(|holder| !holder.ignored || was_applied_as_it_is(holder, config, history))
        && (apply != Apply::Killed || acls(config) == acls(history.latest()))
}

/// An entity has each argument once, a set has one owner, and a bucket's policy is written in one way.
fn holders_agree(config: &Config) -> bool {
    let clash = |a: &Holder, b: &Holder| {
        (a.is_whole_set() && b.is_whole_set())
            || (!a.is_resource() && !b.is_resource())
            || (matches!(a.set, Set::PolicyOf(_)) && a.way != b.way)
    };
    config.holders.iter().all(|a| !config.holders.iter().any(|b| a.id != b.id && a.set == b.set && clash(a, b)))
}

/// A name that another entity had is taken only by one that waits for it.
fn names_are_free(config: &Config, history: &History) -> bool {
    let names: BTreeSet<&String> = config.entities.values().map(|entity| &entity.name).collect();
    names.len() == config.entities.len()
        && history.configs.iter().flat_map(|earlier| &earlier.entities).all(|(old_id, old)| {
            let mut takers = config.entities.iter().filter(|(id, entity)| *id != old_id && entity.name == old.name);
            takers.all(|(_, taker)| taker.follows == Some(*old_id) && config.entities.contains_key(old_id))
        })
}

pub(super) fn renames(config: &Config, earlier: &Config) -> bool {
    config.entities.iter().any(|(id, entity)| earlier.entities.get(id).is_some_and(|old| old.name != entity.name))
}

/// A rename goes with an apply that also reaches the lists that name the entity, and that saves its state.
fn renames_can_finish(config: &Config, history: &History, apply: Apply) -> bool {
    !renames(config, history.latest()) || (!history.killed && (apply.is_full() || apply == Apply::Failing))
}

/// The service refuses to delete an entity with grants. So each must be in the entity's own argument, or in a resource
/// whose destroy removes it. The CLI would update a list that stays only after the entity's destroy.
fn dropped_entities_are_bare(config: &Config, history: &History, apply: Apply) -> bool {
    let earlier = history.latest();
    let is_bare = |id: &EntityId| {
        let goes_with_it = |holder: &Holder| {
            let removes = !holder.leaves_grants(config.platform) || (holder.way == Way::Argument && !holder.ignored);
            removes && config.holder(holder.id).is_none()
        };
        let mut grants = history.grants().into_iter().filter(|grant| grant.entities().contains(id));
        grants.all(|grant| !history.strays.contains_key(&grant) && earlier.holders_of(grant).all(goes_with_it))
    };
    let mut dropped = config.dropped.difference(&earlier.dropped);
    dropped.all(|id| apply.is_full() && !history.is_interrupted() && is_bare(id))
}

/// On AWS the policy is an object: one resource has it, for good. On MinIO it can go once nothing has it attached.
fn custom_policy_outlasts_its_attachments(config: &Config, history: &History) -> bool {
    let ids = |config: &Config| config.holders_of(Grant::CustomPolicy).map(|holder| holder.id).collect::<Vec<_>>();
    let (now, before) = (ids(config), ids(history.latest()));
    match config.platform {
        Platform::Aws => now.len() <= 1 && (before.is_empty() || now == before),
        Platform::Minio => !now.is_empty() || !history.grants().iter().any(|grant| grant.attaches_custom_policy()),
    }
}

/// A holder that keeps a name while another entity takes that name over has no diff to apply.
fn changes_show_in_the_plan(holder: &Holder, config: &Config, history: &History) -> bool {
    history.configs.iter().all(|earlier| {
        let mut olds = earlier.holder(holder.id).into_iter().flat_map(|old| &old.grants);
        olds.all(|&old| holder.grants.iter().all(|&new| new == old || config.fact(new) != earlier.fact(old)))
    })
}

/// An ignored list adds nothing, and a create does not ignore it. So it lists only what it has applied, is not replaced,
/// and has no reference that would hide what it lists.
fn was_applied_as_it_is(holder: &Holder, config: &Config, history: &History) -> bool {
    let (Set::AttachedTo(owner) | Set::InlineOn(owner)) = holder.set else { return false };
    let was_applied = |earlier: &Config| {
        earlier.holder(holder.id).is_some_and(|old| holder.grants.is_subset(&old.grants))
            && holder.grants.iter().all(|&grant| earlier.document(grant) == config.document(grant))
            && (holder.way == Way::Argument || earlier.name(owner) == config.name(owner))
    };
    history.configs.iter().all(was_applied) && !holder.grants.iter().any(|grant| grant.attaches_custom_policy())
}

/// `acl` is never read back, so a write of it that the state lost would go unseen.
fn acls(config: &Config) -> Vec<(Grant, &'static str)> {
    let grants = config.holders.iter().filter(|holder| holder.way == Way::Acl).flat_map(|holder| &holder.grants);
    grants.map(|&grant| (grant, config.document(grant).action())).collect()
}
