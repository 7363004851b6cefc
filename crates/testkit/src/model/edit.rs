//! Carries out an edit, on the first subject in the edit's random order for which the rules allow it.

use std::hash::Hash;
use std::mem::discriminant;

use super::case::{Apply, Change, Edit, Pick};
use super::config::{Config, Entity, Holder, Reference, Way};
use super::grant::{Document, EntityId, Grant, Kind, Object, Platform, Set};
use super::oracle::History;
use super::{hcl, rules};

/// The configuration after `edit`, or `None` if the rules allow the edit on no subject.
pub(super) fn make(edit: Edit, config: &Config, history: &History, apply: Apply) -> Option<Config> {
    Editor { config, history, apply, pick: edit.pick }.edited(edit.change)
}

struct Editor<'a> {
    config: &'a Config,
    history: &'a History,
    apply: Apply,
    pick: Pick,
}

impl Editor<'_> {
    fn edited(&self, change: Change) -> Option<Config> {
        let (config, pick) = (self.config, self.pick);
        let wanted = self.in_order(config.wanted());
        let can_be_renamed =
            |id: &EntityId| config.platform == Platform::Aws && matches!(id.kind, Kind::User | Kind::Group);
        let is_aws = config.platform == Platform::Aws;
        // Only what an earlier apply may have made can be replaced.
        let (earlier, declared) = (self.history.latest().objects(), config.objects());
        let is_old = |id: &EntityId| earlier.contains(&Object::Entity(*id));
        let old_policy = (&earlier & &declared).take(&Object::CustomPolicy);
        match change {
            Change::Add => self.first(self.with_ways(self.new_grants()), |config, (grant, set, way)| {
                hold(config, grant, set, way, pick.takes("join"));
            }),
            Change::HoldTwice => {
                self.first(self.with_ways(wanted), |config, (grant, set, way)| hold(config, grant, set, way, false))
            }
            Change::SwitchWay => {
                let mut choices = self.with_ways(wanted);
                choices.retain(|&(grant, _, way)| config.holders_of(grant).all(|holder| holder.way != way));
                self.first(choices, |config, (grant, set, way)| {
                    if pick.takes("whole sets go too") {
                        config.holders.retain(|holder| !(holder.is_whole_set() && holder.grants.contains(&grant)));
                    }
                    release(config, grant);
                    hold(config, grant, set, way, pick.takes("join"));
                })
            }
            Change::Rewrite => {
                self.first(wanted.into_iter().filter(|grant| grant.has_document(config.platform)), |config, grant| {
                    let other = if config.document(grant) == Document::Read { Document::Write } else { Document::Read };
                    config.documents.insert(grant, other);
                })
            }
            Change::DropGrant => self.first(wanted, release),
            Change::DropUnsettled => {
                let ids = |config: &Config, grant| config.holders_of(grant).map(|holder| holder.id).collect::<Vec<_>>();
                let (unsettled, settled): (Vec<Grant>, Vec<Grant>) = wanted
                    .into_iter()
                    .partition(|&grant| ids(&self.history.configs[0], grant) != ids(self.history.latest(), grant));
                self.first(unsettled.into_iter().chain(settled), release)
            }
            Change::DropHolder => self.first(self.holders(|_| true), |config, at| drop(config.holders.remove(at))),
            Change::DropEntity => self.first(self.entities(|_| true), |config, id| {
                release_all(config, Object::Entity(id), pick);
                drop_entity(config, id);
            }),
            Change::DropPolicy => self.first(old_policy, |config, policy| {
                release_all(config, policy, pick);
                release(config, Grant::CustomPolicy);
            }),
            Change::Readdress => self.first(self.holders(Holder::is_resource), |config, at| {
                let label = config.new_label();
                (config.holders[at].id, config.holders[at].label) = (label, label);
            }),
            Change::MoveHolder => self.first(self.holders(Holder::is_resource), |config, at| {
                let (label, holder) = (config.new_label(), &config.holders[at]);
                config.moves.push((hcl::holder_type(config.platform, holder), holder.label, label));
                config.holders[at].label = label;
            }),
            Change::MoveEntity => self.first(self.entities(|_| true), |config, id| {
                let label = config.new_label();
                let old = std::mem::replace(&mut entity(config, id).label, label);
                config.moves.push((hcl::entity_type(config.platform, id.kind), old, label));
            }),
            Change::Rename => self.first(self.entities(can_be_renamed), |config, id| entity(config, id).name.push('x')),
            Change::RenameByReplacing => self.first(self.entities(|id| !can_be_renamed(id)), replace_entity),
            Change::RenameAndReuseName => {
                self.first(self.entities(can_be_renamed), |config, id| reuse_name(config, id, pick))
            }
            Change::RenamePolicy => self.first(old_policy, |config, _| config.policy_name.push('x')),
            Change::ReplaceEntity => {
                self.first(self.entities(is_old), |config, id| config.replaced.extend([Object::Entity(id)]))
            }
            Change::ReplacePolicy => self.first(old_policy, |config, policy| config.replaced.extend([policy])),
            Change::NewPath => self.first(self.entities(|id| is_aws && is_old(id)), |config, id| {
                entity(config, id).path = Some(format!("/path{}/", config.new_label()));
            }),
            Change::NewDescription => {
                self.first(old_policy.filter(|_| is_aws), |config, _| config.policy_description += 1)
            }
            Change::ToggleIgnoreChanges => {
                self.first(self.holders(Holder::is_whole_set), |config, at| config.holders[at].ignored ^= true)
            }
            Change::IgnoreUnsetArgument => {
                let arguments = self.with_ways(wanted).into_iter().filter(|&(.., way)| way == Way::Argument);
                self.first(arguments, |config, (_, set, _)| config.add_holder(set, Way::UnsetArgument, []))
            }
        }
    }

    fn first<T>(&self, subjects: impl IntoIterator<Item = T>, change: impl Fn(&mut Config, T)) -> Option<Config> {
        subjects.into_iter().find_map(|subject| {
            let mut config = self.config.clone();
            change(&mut config, subject);
            for new in config.holders.iter_mut().filter(|holder| self.config.holder(holder.id).is_none()) {
                let references = [Reference::Name, Reference::Name, Reference::Id, Reference::Literal];
                new.reference = references[self.pick.rank(("reference", new.set, new.way)) as usize % references.len()];
            }
            rules::complete(&mut config, self.history);
            (config != *self.config && rules::allow(&config, self.history, self.apply)).then_some(config)
        })
    }

    fn in_order<T: Hash>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        items.sort_by_key(|item| self.pick.rank(item));
        items
    }

    /// The grants that could be added, in random order. Each kind is as likely to come first, however many grants it
    /// has. An instance profile, which has only one way to be held, comes half as often.
    fn new_grants(&self) -> Vec<Grant> {
        let wanted = self.config.wanted();
        let mut grants = self.in_order(self.config.possible_grants());
        grants.retain(|grant| !wanted.contains(grant));
        grants.retain(|grant| !matches!(grant, Grant::InProfile { .. }) || self.pick.takes("profiles"));
        grants.sort_by_key(|grant| (*grant == Grant::CustomPolicy, self.pick.rank(discriminant(grant))));
        grants
    }

    fn with_ways(&self, grants: Vec<Grant>) -> Vec<(Grant, Set, Way)> {
        let ways = |grant| self.in_order(self.config.ways_to_hold(grant));
        grants.into_iter().flat_map(|grant| ways(grant).into_iter().map(move |(set, way)| (grant, set, way))).collect()
    }

    /// Indices into the configuration's holders.
    fn holders(&self, suits: impl Fn(&Holder) -> bool) -> Vec<usize> {
        let holders = &self.config.holders;
        let mut indices: Vec<usize> = (0..holders.len()).filter(|&at| suits(&holders[at])).collect();
        indices.sort_by_key(|&at| self.pick.rank((holders[at].set, holders[at].way)));
        indices
    }

    fn entities(&self, suits: impl Fn(&EntityId) -> bool) -> Vec<EntityId> {
        self.in_order(self.config.entities.keys().copied().filter(suits))
    }
}

fn entity(config: &mut Config, id: EntityId) -> &mut Entity {
    config.entities.get_mut(&id).expect("the entity is declared")
}

/// Gives `grant` a holder, and declares its entities. With `join`, the grant goes into an existing list if there is
/// one.
fn hold(config: &mut Config, grant: Grant, set: Set, way: Way, join: bool) {
    for id in grant.entities() {
        if !config.entities.contains_key(&id) {
            let (name, label) = (format!("{}{}", id.kind.word(), id.number), config.new_label());
            config.entities.insert(id, Entity { name, label, path: None, follows: None });
        }
    }
    if matches!((set, way), (Set::InlineOn(_), Way::Exclusive)) {
        config.add_holder(set, Way::Single, [grant]);
    }
    let joins = |holder: &Holder| holder.is_whole_set() || (join && matches!(way, Way::Additive | Way::Shared));
    match config.holders.iter_mut().find(|holder| holder.set == set && holder.way == way && joins(holder)) {
        Some(holder) => drop(holder.grants.insert(grant)),
        None => config.add_holder(set, way, [grant]),
    }
}

fn release(config: &mut Config, grant: Grant) {
    for holder in &mut config.holders {
        holder.grants.remove(&grant);
    }
}

/// Releases the grants that need `object`. The whole sets that list such a grant either lose it or are dropped too.
fn release_all(config: &mut Config, object: Object, pick: Pick) {
    if pick.takes("whole sets go too") {
        config
            .holders
            .retain(|holder| !(holder.is_whole_set() && holder.grants.iter().any(|grant| grant.needs(object))));
    }
    for holder in &mut config.holders {
        holder.grants.retain(|grant| !grant.needs(object));
    }
}

fn drop_entity(config: &mut Config, id: EntityId) {
    config.entities.remove(&id);
    config.dropped.insert(id);
    config.holders.retain(|holder| holder.set.owner() != Some(id));
    for entity in config.entities.values_mut() {
        entity.follows.take_if(|followed| *followed == id);
    }
}

fn successor(config: &Config, old: EntityId) -> EntityId {
    let generations = config.entities.keys().chain(&config.dropped).map(|id| id.generation);
    EntityId { generation: generations.max().unwrap_or_default() + 1, ..old }
}

/// Renames an entity by replacing it. Every address stays, but the entity and the holders that are replaced with it get
/// new ids.
fn replace_entity(config: &mut Config, old: EntityId) {
    let (new, mut renamed) = (successor(config, old), config.entities[&old].clone());
    renamed.name.push('x');
    config.entities.insert(new, renamed);
    config.documents =
        config.documents.iter().map(|(grant, &document)| (grant.passed_on(old, new), document)).collect();
    for mut holder in std::mem::take(&mut config.holders) {
        let grants = holder.grants.iter().map(|grant| grant.passed_on(old, new)).collect();
        let is_replaced = holder.set.owner() == Some(old) || (holder.way == Way::Single && grants != holder.grants);
        // An instance profile takes another role in place.
        if is_replaced && holder.set != Set::ProfileOf(old) {
            holder.id = config.new_label();
        }
        config.holders.push(Holder { set: holder.set.passed_on(old, new), grants, ..holder });
    }
    drop_entity(config, old);
}

/// Renames an entity, and gives its old name to a new one. The new entity gets each grant from a new holder of the same
/// type. The renamed entity keeps some grants, and loses the rest.
fn reuse_name(config: &mut Config, old: EntityId, pick: Pick) {
    let new = successor(config, old);
    let (name, label) = (config.name(old).to_owned(), config.new_label());
    config.entities.insert(new, Entity { name, label, path: None, follows: Some(old) });
    entity(config, old).name.push('x');
    for grant in config.wanted().into_iter().filter(|grant| grant.entities().contains(&old)) {
        let passed_on = grant.passed_on(old, new);
        let mut ways = config.ways_to_hold(passed_on);
        ways.retain(|&(_, way)| config.holders_of(grant).any(|holder| holder.way == way));
        if !pick.takes(grant) {
            release(config, grant);
        }
        if let Some(&(set, way)) = ways.first() {
            hold(config, passed_on, set, way, false);
        }
    }
}
