//! What the approved plan lets an apply do about deletions and replacements. An apply takes away or puts back only what
//! the user was shown.

use std::sync::Arc;

use steadyiam_catalog::{Grant, ObjectId, Tie};

use super::book::{Book, Sight};
use crate::census::Census;
use crate::deletions::{Intent, Stance};
use crate::inventory::Evidence;
use crate::journal::{Addition, Debt, Entry, Leftover};
use crate::knocked_out::Return;
use crate::ledger::{Fate, Party, State};
use crate::plan_note::{Approved, Promise, Promises};

impl Book {
    /// Whether the user will see what a plan says now before approving it.
    pub(crate) fn is_before_approval(&self) -> bool {
        self.approved.is_none() && self.recalled.is_none()
    }

    /// What this run's plans have promised so far. Without the state, nothing lasts from a plan to its apply.
    pub(crate) fn promised(&self) -> Approved {
        if self.sight != Sight::Whole {
            return Approved::default();
        }
        let is_settled = |tie: &Tie| {
            let Tie::Grant(grant) = tie else { return true };
            let has_spoken = |party: &Party| self.deletions.stances(tie).iter().any(|stance| stance.party == *party);
            self.ledger.holders(grant).iter().filter(|one| one.is_sure()).all(|one| has_spoken(&one.party))
        };
        Approved { promises: Promises::of(&self.deletions, is_settled), rewrites: self.principals.rewrites() }
    }

    /// The plan's promises, which the first call freezes. So call it only once an apply has begun: what core plans from
    /// then on has not been shown to anybody.
    pub(crate) fn approved(&mut self) -> &mut Approved {
        let approved = self.approved.take();
        let approved = approved.or_else(|| Some(self.recalled.as_ref()?.approved.clone()));
        let approved = approved.unwrap_or_else(|| self.promised());
        self.approved.insert(approved)
    }

    pub(crate) fn promise(&mut self, tie: &Tie) -> Option<Promise> {
        let planned = match tie {
            Tie::Grant(grant) => &Tie::Grant(self.ledger.before_renames(grant)),
            other => other,
        };
        self.approved().promises.about(planned)
    }

    /// Builds the index on first use, and again whenever another provider configuration's site has become known.
    pub(crate) fn census(&mut self) -> Arc<Census> {
        if let Some((_, census)) = self.census.as_ref().filter(|(seen, _)| *seen == self.seen.len()) {
            return census.clone();
        }
        let evidence = Evidence::All { seen: &self.seen, has_one_provider: self.providers.len() == 1 };
        let census = Arc::new(self.state.as_ref().map(|state| Census::of(state, evidence)).unwrap_or_default());
        self.census = Some((self.seen.len(), census.clone()));
        census
    }

    /// Records a resource's plan for `tie`. During an apply, that can show that a grant which was in doubt is kept, and
    /// so goes back.
    pub(crate) fn heard(&mut self, tie: Tie, stance: Stance) {
        if let (Tie::Grant(grant), Intent::Keeps) = (&tie, stance.intent)
            && let Some(casualty) = self.knocked_out.get_mut(&self.ledger.current(grant))
            && casualty.comes == Return::IfKept
        {
            casualty.comes = Return::ByUs;
        }
        self.deletions.take_stance(tie, stance);
    }

    fn keeper(&self, grant: &Grant) -> Option<&Stance> {
        self.deletions.stances(&Tie::Grant(grant.clone())).iter().find(|stance| stance.intent == Intent::Keeps)
    }

    /// Whether the deletion of `object` has begun, and its successor is not there yet.
    pub(crate) fn is_away(&self, object: &ObjectId) -> bool {
        let is_deleted = self.ledger.fate(object) == Some(&Fate::Deleted) || self.knocked_out.deleting.contains(object);
        is_deleted && !self.ledger.is_created(object)
    }

    pub(crate) fn is_kept(&self, grant: &Grant) -> bool {
        self.keeper(grant).is_some()
    }

    /// The document of `grant`, from a plan of this run or else from the state.
    pub(crate) fn document_of(&mut self, grant: &Grant) -> Option<String> {
        let planned = self.keeper(grant).map(|stance| stance.document.clone());
        planned.or_else(|| self.census().document(grant).map(str::to_owned))
    }

    /// Whether the plan named `grant` as one that a dead run left, and that this apply removes.
    pub(crate) fn is_dead_runs(&self, grant: &Grant) -> bool {
        let is_it = |leftover: &Leftover| match &leftover.entry {
            Entry::Addition(Addition { grant: left, is_proved: true, .. }) | Entry::Debt(Debt { grant: left, .. }) => {
                leftover.is_named && leftover.is_ours && self.ledger.current(left) == *grant
            }
            _ => false,
        };
        self.journal.iter().flat_map(|journal| &journal.leftovers).any(is_it)
    }

    fn is_held_in_state(&self, grant: &Grant) -> bool {
        self.ledger.possible_holders(grant).any(|holder| holder.is_sure() && holder.row.is_some())
    }

    /// See [`super::Connection::may_take`].
    pub(crate) fn may_take(&mut self, tie: &Tie, object: &ObjectId) -> bool {
        let promise = self.promise(tie);
        let Tie::Grant(grant) = tie else { return promise == Some(Promise::Released) };
        let is_abandoned = matches!(self.ledger.state(grant), State::Left | State::Owed) || self.is_dead_runs(grant);
        let is_planned = match promise {
            Some(Promise::Released) => true,
            // What was to take its place may not have come.
            _ if self.has_ended => false,
            Some(Promise::Superseded) => !self.is_kept(grant),
            Some(Promise::Recreated | Promise::PutBackIfKept | Promise::PutBack) => true,
            None => {
                let is_stray = self.has_announced(grant) && !self.ledger.is_wanted(grant);
                // A new resource of this plan adds it to the successor, or has added it too early.
                let is_added = self.is_being_added(grant) && !self.is_held_in_state(grant);
                let returns = (is_added || self.knocked_out.comes(grant) == Some(Return::ByUs))
                    && self.approved().promises.returns(object);
                is_stray
                    || returns
                    || grant.objects().any(|end| end != *object && self.fate(&end) == Some(Fate::ToDelete))
            }
        };
        is_abandoned || is_planned
    }

    /// Records an attempt to put `grant` back. It keeps the holders that it had.
    pub(crate) fn was_put_back(&mut self, grant: &Grant, result: Result<(), String>) {
        match result {
            Ok(()) => {
                self.ledger.restored(grant);
                self.knocked_out.added(grant);
                self.removals.put_back(grant);
            }
            Err(error) => self.knocked_out.get_mut(grant).into_iter().for_each(|one| one.error = Some(error.clone())),
        }
    }
}
