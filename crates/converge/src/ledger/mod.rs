//! Who holds which grant, so that one resource letting go never takes it from another.
//!
//! The ledger is a value: no lock, no I/O and no wording. It starts from the state's rows, and is told of each plan and
//! each write.
//!
//! It guarantees that a removal is made or owed, never dropped. [`Ledger::release`] says to remove a grant unless somebody
//! may still hold it, and otherwise the grant is a debt until it is removed or its owner is deleted. A wrong guess at a
//! holder therefore only delays a removal, since the debts are settled against the state that the apply saves.

mod holder;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Entity, Grant, Name, ObjectId, Scope, Site};

pub use holder::{Hold, Holder, Party, Row, Standing};

/// What this apply has done about a grant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// This apply has left the grant alone, or has added it.
    #[default]
    InUse,
    /// A resource stopped owning its set, and left it in place as the plan showed.
    Left,
    /// A resource wanted it removed while another might hold it. This is a debt.
    Owed,
    Removed,
}

/// What becomes of an object that existed before the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    ToDelete,
    /// With the new name, if that is known.
    ToRename(Option<Name>),
    Renamed(Name),
    Deleted,
}

#[derive(Clone, Debug, Default)]
struct Entry {
    holders: Vec<Holder>,
    state: State,
}

/// What to do when a resource lets go of a grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Remove,
    Defer,
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    grants: BTreeMap<Grant, Entry>,
    /// Keyed by the name that each object had when the run began. A new object can have that name by now.
    fates: BTreeMap<ObjectId, Fate>,
    created: BTreeSet<ObjectId>,
}

/// Questions.
impl Ledger {
    /// The entries of `grant`, and of the same link in any scope that could turn out to be the same.
    fn alike<'a>(&'a self, grant: &'a Grant) -> impl Iterator<Item = (&'a Grant, &'a Entry)> {
        let same_link = self.grants.range(Grant { link: grant.link.clone(), scope: Scope::GLOBAL }..);
        same_link
            .take_while(|(other, _)| other.link == grant.link)
            .filter(|(other, _)| other.scope.may_be(&grant.scope))
    }

    /// The holders that are known to be in the grant's scope.
    pub fn holders(&self, grant: &Grant) -> &[Holder] {
        self.grants.get(grant).map_or(&[], |entry| &entry.holders)
    }

    /// [`Self::holders`], and those whose scope is not known.
    pub fn possible_holders<'a>(&'a self, grant: &'a Grant) -> impl Iterator<Item = &'a Holder> {
        self.alike(grant).flat_map(|(_, entry)| &entry.holders)
    }

    pub fn all_holders(&self) -> impl Iterator<Item = (&Grant, &Holder)> {
        self.grants.iter().flat_map(|(grant, entry)| entry.holders.iter().map(move |holder| (grant, holder)))
    }

    pub fn state(&self, grant: &Grant) -> State {
        self.grants.get(grant).map_or(State::InUse, |entry| entry.state)
    }

    pub fn grants_in(&self, state: State) -> impl Iterator<Item = &Grant> {
        self.grants.iter().filter(move |(_, entry)| entry.state == state).map(|(grant, _)| grant)
    }

    /// Every grant that the ledger knows, in place or not.
    pub(crate) fn all_grants(&self) -> impl Iterator<Item = &Grant> {
        self.grants.keys()
    }

    pub(crate) fn grants_of<'a>(&'a self, object: &'a ObjectId) -> impl Iterator<Item = &'a Grant> {
        self.all_grants().filter(|grant| grant.involves(object))
    }

    pub fn fate(&self, object: &ObjectId) -> Option<&Fate> {
        self.fates.get(object)
    }

    pub fn is_created(&self, object: &ObjectId) -> bool {
        self.created.contains(object)
    }

    /// What a grant from a prior state is called after the renames so far.
    pub fn current(&self, prior: &Grant) -> Grant {
        let rename = |end: &Entity| match self.fate(&ObjectId { entity: end.clone(), scope: prior.scope.clone() }) {
            Some(Fate::Renamed(name)) => Entity { kind: end.kind, name: name.clone() },
            _ => end.clone(),
        };
        Grant { link: prior.link.map_ends(rename), scope: prior.scope.clone() }
    }

    /// The reverse of [`Self::current`].
    pub fn before_renames(&self, current: &Grant) -> Grant {
        let old_name = |end: &Entity| {
            let became_it = |(object, fate): &(&ObjectId, &Fate)| {
                let is_renamed = matches!(fate, Fate::Renamed(name) if *name == end.name);
                is_renamed && object.entity.kind == end.kind && object.scope == current.scope
            };
            self.fates.iter().find(became_it).map_or(end, |(object, _)| &object.entity).clone()
        };
        Grant { link: current.link.map_ends(old_name), scope: current.scope.clone() }
    }

    /// The name under which the service still has the object that a plan calls `planned`.
    pub fn name_before_plan<'a>(&'a self, planned: &'a ObjectId) -> &'a Name {
        let becomes_it = |(object, fate): &(&ObjectId, &Fate)| {
            let is_renamed = matches!(fate, Fate::ToRename(Some(name)) if *name == planned.entity.name);
            is_renamed && object.entity.kind == planned.entity.kind && object.scope == planned.scope
        };
        &self.fates.iter().find(becomes_it).map_or(planned, |(object, _)| object).entity.name
    }

    /// Whether some resource may still hold `grant`.
    pub fn is_wanted(&self, grant: &Grant) -> bool {
        // A plan that names a user who is about to be renamed means the next user of that name.
        let moves_away = grant.objects().any(|object| matches!(self.fate(&object), Some(Fate::ToRename(_))));
        self.possible_holders(grant).any(|holder| match holder.hold {
            Hold::Mirrors => false,
            Hold::Planned => !moves_away,
            Hold::May | Hold::Holds | Hold::Wrote => true,
        })
    }

    /// The key and index of the holder that a call about `party` most likely means. Of several, it picks the weakest,
    /// which is the safest to lose.
    fn position(&self, party: &Party, grant: &Grant) -> Option<(Grant, usize)> {
        let all =
            self.alike(grant).flat_map(|(key, entry)| entry.holders.iter().enumerate().map(move |one| (key, one)));
        let own = all.filter(|(_, (_, holder))| holder.party == *party && !holder.hold.is_addition());
        let likeliest = own
            .min_by_key(|(key, (_, holder))| (*key != grant, holder.row.as_ref().map(|row| row.standing), holder.hold));
        likeliest.map(|(key, (at, _))| (key.clone(), at))
    }
}

/// Events. Each grant is named as the service has it now: see [`Ledger::current`].
impl Ledger {
    fn entry(&mut self, grant: &Grant) -> &mut Entry {
        self.grants.entry(grant.clone()).or_default()
    }

    /// Adds a holder that the state shows.
    pub fn insert(&mut self, grant: Grant, holder: Holder) {
        self.grants.entry(grant).or_default().holders.push(holder);
    }

    /// Makes the hold of `party` at least `hold`, and gives the one that it had.
    pub fn raise(&mut self, party: &Party, grant: &Grant, hold: Hold) -> Option<Hold> {
        // An id need not be unique, so an addition stands apart from the row of a twin that is about to let go.
        let is_own_addition = |holder: &Holder| holder.party == *party && holder.hold.is_addition();
        let own = match hold.is_addition() {
            true => self.holders(grant).iter().position(is_own_addition).map(|at| (grant.clone(), at)),
            false => self.position(party, grant),
        };
        let Some((key, at)) = own else {
            self.insert(grant.clone(), Holder { party: party.clone(), hold, row: None, was_carried: false });
            return None;
        };
        let holder = &mut self.entry(&key).holders[at];
        Some(std::mem::replace(&mut holder.hold, hold)).inspect(|had| holder.hold = hold.max(*had))
    }

    /// The rows under `provider` have turned out to be at `site`.
    pub fn resolve(&mut self, provider: &str, site: &Site) {
        let is_there = |holder: &Holder| holder.row.as_ref().is_some_and(|row| row.provider == provider);
        let resolved = |grant: &Grant| Grant { link: grant.link.clone(), scope: grant.scope.resolved_by(site) };
        let mut moved = Vec::new();
        for (grant, entry) in self.grants.iter_mut().filter(|(grant, _)| grant.scope.resolved_by(site) != grant.scope) {
            moved.extend(
                entry.holders.extract_if(.., |holder| is_there(holder)).map(|holder| (resolved(grant), holder)),
            );
        }
        moved.into_iter().for_each(|(grant, holder)| self.insert(grant, holder));
    }

    /// `party` no longer lists `grant`, and asks for nothing.
    pub fn forget(&mut self, party: &Party, grant: &Grant) {
        if let Some((key, at)) = self.position(party, grant) {
            self.entry(&key).holders.remove(at);
        }
    }

    /// The holders that `removed` blocks name no longer count.
    pub fn overrule_forgotten(&mut self, grant: &Grant) {
        self.entry(grant).holders.retain(|holder| !holder.is_forgotten());
    }

    /// `party` wants `grant` gone. After [`Release::Remove`], call [`Self::removed`] once it is.
    pub fn release(&mut self, party: &Party, grant: &Grant) -> Release {
        self.forget(party, grant);
        if !self.is_wanted(grant) {
            return Release::Remove;
        }
        self.entry(grant).state = State::Owed;
        Release::Defer
    }

    /// `party` stops owning `grant`, and leaves it in place, unless another resource had to leave its removal to `party`.
    pub fn leave(&mut self, party: &Party, grant: &Grant) -> Release {
        match self.state(grant) {
            State::Owed => return self.release(party, grant),
            State::InUse => self.entry(grant).state = State::Left,
            State::Left | State::Removed => {}
        }
        self.forget(party, grant);
        Release::Defer
    }

    /// `party` has added `grant`. A debt on it stays, since the state that has the new holder is not saved yet.
    pub fn added(&mut self, party: &Party, grant: &Grant) {
        self.raise(party, grant, Hold::Wrote);
        let state = &mut self.entry(grant).state;
        *state = if *state == State::Owed { State::Owed } else { State::InUse };
    }

    pub fn removed(&mut self, grant: &Grant) {
        self.entry(grant).state = State::Removed;
    }

    /// A grant that a replacement took away is back, for the holders that it had.
    pub(crate) fn restored(&mut self, grant: &Grant) {
        if self.state(grant) == State::Removed {
            self.entry(grant).state = State::InUse;
        }
    }

    /// A plan deletes or renames `object`. The first fate stands, since core plans again during the apply.
    pub fn expect(&mut self, object: ObjectId, fate: Fate) {
        self.fates.entry(object).or_insert(fate);
    }

    pub fn created(&mut self, object: ObjectId) {
        self.created.insert(object);
    }

    /// Moves the object's grants to its new name, with their holders and debts. A grant that is only planned stays with
    /// the old name, which means the next object of that name.
    pub fn renamed(&mut self, object: &ObjectId, name: &Name) {
        for (old, Entry { holders, state }) in self.take_grants_of(object) {
            let entry = self.entry(&old.renamed(object, name));
            entry.holders.extend(holders.into_iter().map(|holder| Holder { was_carried: true, ..holder }));
            entry.state = state;
        }
        self.fates.insert(object.clone(), Fate::Renamed(name.clone()));
    }

    /// Drops the grants of a deleted object, and their debts.
    pub fn deleted(&mut self, object: &ObjectId) {
        self.take_grants_of(object);
        self.created.remove(object);
        self.fates.insert(object.clone(), Fate::Deleted);
    }

    fn take_grants_of(&mut self, object: &ObjectId) -> Vec<(Grant, Entry)> {
        let take = |(grant, entry): (&Grant, &mut Entry)| {
            let holders = entry.holders.extract_if(.., |holder| holder.hold != Hold::Planned).collect();
            (grant.clone(), Entry { holders, state: std::mem::take(&mut entry.state) })
        };
        self.grants.iter_mut().filter(|(grant, _)| grant.involves(object)).map(take).collect()
    }
}
