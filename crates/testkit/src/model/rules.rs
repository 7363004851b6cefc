//! Keeps a configuration to what one apply must be able to carry out. docs/development.md lists what that leaves out.

use std::collections::BTreeSet;

use super::case::Apply;
use super::config::{Config, Holder, Reference, Way};
use super::grant::{Grant, Object, Platform, Set};
use super::oracle::History;

/// Makes the follow-up edits that an author would need to keep `config` valid, such as declaring a policy that is
/// attached.
pub(super) fn complete(config: &mut Config, history: &History) {
    config
        .holders
        .retain(|holder| holder.is_whole_set() || holder.way == Way::UnsetArgument || !holder.grants.is_empty());
    // As in stock, a shared set does not remove a stray in the apply that first meets it. So the set is made to list
    // the stray.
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
    config.replaced = &config.replaced & &config.objects();
}

pub(super) fn allow(config: &Config, history: &History, apply: Apply) -> bool {
    holders_agree(config)
        && names_are_free(config, history)
        && renames_can_finish(config, history, apply)
        && unrecorded_objects_can_be_taken_over(config, history)
        && nothing_blocks_a_delete(config, history, apply)
        && objects_keep_their_resource(config, history)
        && config.holders.iter().all(|holder| changes_show_in_the_plan(holder, config, history))
        && config.holders.iter().all(|holder| !holder.ignored || was_applied_as_it_is(holder, config, history))
        && config.holders.iter().all(|holder| !holder.ignored || outlasts_interruptions(holder, config, history, apply))
        && config.holders.iter().all(|holder| !holder.ignored || loses_nothing_unseen(holder, config, history))
        && (!apply.is_killed() || writes_no_acl(config, history))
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

/// An entity takes over another's name only if it depends on that entity, and so waits for its rename.
fn names_are_free(config: &Config, history: &History) -> bool {
    let names: BTreeSet<&String> = config.entities.values().map(|entity| &entity.name).collect();
    names.len() == config.entities.len()
        && history.configs.iter().flat_map(|earlier| &earlier.entities).all(|(old_id, old)| {
            let mut takers = config.entities.iter().filter(|(id, entity)| *id != old_id && entity.name == old.name);
            takers.all(|(_, taker)| taker.follows == Some(*old_id) && config.entities.contains_key(old_id))
        })
}

/// A targeted apply can miss the lists that name a renamed entity.
fn renames_can_finish(config: &Config, history: &History, apply: Apply) -> bool {
    let renames = |earlier: &Config| {
        config.entities.iter().any(|(id, entity)| earlier.entities.get(id).is_some_and(|old| old.name != entity.name))
    };
    apply != Apply::Targeted || !history.configs.iter().any(renames)
}

/// An object that the state lacks is taken over as it is, or left. So its name cannot go to an object that must differ
/// from it.
fn unrecorded_objects_can_be_taken_over(config: &Config, history: &History) -> bool {
    let earlier = history.latest();
    let loses_its_name = |object| match object {
        Object::CustomPolicy => config.policy_description != earlier.policy_description,
        Object::Entity(id) => {
            config.entities.values().any(|entity| entity.follows == Some(id))
                || config.entities.get(&id).is_some_and(|entity| entity.path != earlier.entities[&id].path)
        }
    };
    !earlier.objects().into_iter().any(|object| history.may_be_unrecorded(object) && loses_its_name(object))
}

/// A delete releases the grants that its plan removes or that are to be put back. The plan is refused if any other
/// grant blocks the delete.
fn nothing_blocks_a_delete(config: &Config, history: &History, apply: Apply) -> bool {
    let deleted = history.may_delete(config);
    let blocks = |grant: &Grant| deleted.iter().any(|&object| grant.blocks_delete_of(object, config.platform));
    let unwanted = &history.grants() - &config.wanted();
    // Such a holder gives the grant to the replacement, and its plan says nothing of the stray grant on the old object.
    let is_unknown =
        |holder: &Holder| !holder.is_resource() || (holder.way == Way::Single && holder.reference == Reference::Id);
    let is_held_unseen = |grant: &&Grant| config.wanted().contains(grant) && config.holders_of(**grant).all(is_unknown);
    unwanted.into_iter().filter(blocks).all(|grant| is_removed_by_the_plan(grant, config, history, apply))
        && !history.strays.keys().filter(is_held_unseen).any(blocks)
}

/// Whether, if `grant` is still there, the plan that deletes its object finds it in a resource that gives it up.
fn is_removed_by_the_plan(grant: Grant, config: &Config, history: &History, apply: Apply) -> bool {
    let is_in_the_state = |holder: &Holder| {
        !(history.killed || apply.is_killed()) || history.configs[0].holders_of(grant).any(|old| old.id == holder.id)
    };
    // A whole set leaves its grants behind if it is dropped before the apply that deletes their object, or if its list
    // is ignored.
    let stays_in_charge = |holder: &Holder, later: &Config, may_go: bool| match later.holder(holder.id) {
        Some(later) => !later.ignored,
        None => may_go || (holder.way == Way::Argument && !later.declares_entities_of(grant)),
    };
    let gives_it_up = |holder: &Holder, at: usize| {
        !holder.leaves_grants(config.platform)
            || (history.configs[at..].iter().all(|later| stays_in_charge(holder, later, false))
                && stays_in_charge(holder, config, apply.is_full()))
    };
    !history.strays.contains_key(&grant)
        && history.configs.iter().enumerate().all(|(at, earlier)| {
            earlier.holders_of(grant).all(|holder| is_in_the_state(holder) && gives_it_up(holder, at))
        })
}

/// An AWS policy or instance profile has one resource, since the create of a second can come before the delete of the
/// first. Several can write a MinIO policy, but then `-replace` of one deletes nothing.
fn objects_keep_their_resource(config: &Config, history: &History) -> bool {
    let is_policy_sole = config.platform == Platform::Aws || config.replaced.contains(&Object::CustomPolicy);
    let make_the_same = |a: &Holder, b: &Holder| match (a.set, b.set) {
        (Set::CustomPolicy, Set::CustomPolicy) => is_policy_sole,
        (Set::ProfileOf(a), Set::ProfileOf(b)) => a.profile_name() == b.profile_name(),
        _ => false,
    };
    let mut all = history.configs.iter().chain([config]).flat_map(|config| &config.holders);
    all.all(|a| config.holders.iter().all(|b| a.id == b.id || !make_the_same(a, b)))
}

/// A holder that keeps a name while another entity takes that name over has no diff to apply.
fn changes_show_in_the_plan(holder: &Holder, config: &Config, history: &History) -> bool {
    history.configs.iter().all(|earlier| {
        let mut olds = earlier.holder(holder.id).into_iter().flat_map(|old| &old.grants);
        let looks_the_same = |old: Grant, new: Grant| {
            let ids = |grant: Grant, of: &Config| {
                Vec::from_iter(of.entities.keys().copied().filter(|&id| grant.needs(Object::Entity(id))))
            };
            let changes_hands = |a| ids(new, config).into_iter().any(|b| a != b && earlier.name(a) == config.name(b));
            config.fact(new) == earlier.fact(old)
                || (holder.is_whole_set() && ids(old, earlier).into_iter().any(changes_hands))
        };
        olds.all(|&old| holder.grants.iter().all(|&new| new == old || !looks_the_same(old, new)))
    })
}

/// A list under `ignore_changes` adds nothing, but a create does not ignore it. So the holder lists only what it has
/// applied, is not replaced, and has no reference that would hide what it lists.
fn was_applied_as_it_is(holder: &Holder, config: &Config, history: &History) -> bool {
    let (Set::AttachedTo(owner) | Set::InlineOn(owner)) = holder.set else { return false };
    let was_applied = |earlier: &Config| {
        earlier.holder(holder.id).is_some_and(|old| holder.grants.is_subset(&old.grants))
            && holder.grants.iter().all(|&grant| earlier.document(grant) == config.document(grant))
            && (holder.way == Way::Argument || earlier.name(owner) == config.name(owner))
    };
    history.configs.iter().all(was_applied) && !holder.grants.iter().any(|grant| grant.attaches_custom_policy())
}

/// What an ignored list loses in an interrupted replacement shows in no later plan.
fn outlasts_interruptions(holder: &Holder, config: &Config, history: &History, apply: Apply) -> bool {
    let deleted = if apply.is_full() { history.may_have_deleted() } else { history.may_delete(config) };
    !holder.grants.iter().any(|grant| deleted.iter().any(|&object| grant.needs(object)))
}

/// An ignored list gets no call, so its state keeps what a replacement takes for good, and that shows as drift.
fn loses_nothing_unseen(holder: &Holder, config: &Config, history: &History) -> bool {
    let (deleted, wanted) = (history.may_delete(config), config.wanted());
    let listed = history.configs.iter().filter_map(|earlier| earlier.holder(holder.id)).flat_map(|old| &old.grants);
    !listed.filter(|grant| !wanted.contains(grant)).any(|grant| deleted.iter().any(|&object| grant.needs(object)))
}

/// Keeps a killed apply from writing a bucket's `acl`. A bucket that is more closed than its `acl` is only a warning,
/// so a write that the state missed could stay.
fn writes_no_acl(config: &Config, history: &History) -> bool {
    let acls = |config: &Config| {
        let grants = config.holders.iter().filter(|holder| holder.way == Way::Acl).flat_map(|holder| &holder.grants);
        grants.map(|&grant| (grant, config.document(grant))).collect::<Vec<_>>()
    };
    let (now, deleted) = (acls(config), history.may_delete(config));
    history.configs.iter().all(|earlier| acls(earlier) == now)
        && !now.iter().any(|(grant, _)| deleted.iter().any(|&object| grant.needs(object)))
}
