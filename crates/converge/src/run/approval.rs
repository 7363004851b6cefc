//! What the approved plan lets an apply do about deletions and replacements. An apply takes away or puts back only what
//! the user was shown.

use std::sync::Arc;

use steadyiam_catalog::{Grant, ObjectId, Tie};

use super::book::{Book, StateView};
use crate::deletions::{Intent, TiePlan};
use crate::journal::{Addition, Debt, Entry, Leftover};
use crate::ledger::{Fate, Party, State};
use crate::plan_note::{Approved, Promise, Promises};
use crate::put_back_queue::Restore;
use crate::state_index::StateIndex;

impl Book {
    /// Whether the user will see what a plan says now before approving it.
    pub(crate) fn is_before_approval(&self) -> bool {
        self.approved.is_none() && self.saved_note.is_none()
    }

    /// What this run's plans have promised so far. Without the state, nothing lasts from a plan to its apply.
    pub(crate) fn promised(&self) -> Approved {
        if self.state_view != StateView::Whole {
            return Approved::default();
        }
        let is_settled = |tie: &Tie| {
            let Tie::Grant(grant) = tie else { return true };
            let is_planned =
                |party: &Party| self.deletions.tie_plans(tie).iter().any(|tie_plan| tie_plan.party == *party);
            self.ledger.holders(grant).iter().filter(|one| one.is_sure()).all(|one| is_planned(&one.party))
        };
        Approved { promises: Promises::of(&self.deletions, is_settled), rewrites: self.principals.rewrites() }
    }

    /// The plan's promises, which the first call freezes. So call it only once an apply has begun: what core plans from
    /// then on has not been shown to anybody.
    pub(crate) fn approved(&mut self) -> &mut Approved {
        let approved = self.approved.take();
        let approved = approved.or_else(|| Some(self.saved_note.as_ref()?.approved.clone()));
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
    pub(crate) fn state_index(&mut self) -> Arc<StateIndex> {
        if let Some((_, state_index)) = self.state_index.as_ref().filter(|(seen, _)| *seen == self.seen.len()) {
            return state_index.clone();
        }
        let evidence = self.site_evidence();
        let state_index =
            Arc::new(self.state.as_ref().map(|state| StateIndex::of(state, evidence)).unwrap_or_default());
        self.state_index = Some((self.seen.len(), state_index.clone()));
        state_index
    }

    /// Records a resource's plan for `tie`. During an apply, that can show that a grant which was in doubt is kept, and
    /// so goes back.
    pub(crate) fn record_tie_plan(&mut self, tie: Tie, tie_plan: TiePlan) {
        if let (Tie::Grant(grant), Intent::Keeps) = (&tie, tie_plan.intent)
            && let Some(queued) = self.put_back_queue.get_mut(&self.ledger.current(grant))
            && queued.restore == Restore::IfKept
        {
            queued.restore = Restore::ByUs;
        }
        self.deletions.add_tie_plan(tie, tie_plan);
    }

    fn keeper(&self, grant: &Grant) -> Option<&TiePlan> {
        self.deletions.tie_plans(&Tie::Grant(grant.clone())).iter().find(|tie_plan| tie_plan.intent == Intent::Keeps)
    }

    /// Whether the deletion of `object` has begun, and its successor is not there yet.
    pub(crate) fn is_away(&self, object: &ObjectId) -> bool {
        let is_deleted =
            self.ledger.fate(object) == Some(&Fate::Deleted) || self.put_back_queue.deleting.contains(object);
        is_deleted && !self.ledger.is_created(object)
    }

    pub(crate) fn is_kept(&self, grant: &Grant) -> bool {
        self.keeper(grant).is_some()
    }

    /// The document of `grant`, from a plan of this run or else from the state.
    pub(crate) fn document_of(&mut self, grant: &Grant) -> Option<String> {
        let planned = self.keeper(grant).map(|tie_plan| tie_plan.document.clone());
        planned.or_else(|| self.state_index().document(grant).map(str::to_owned))
    }

    /// Whether the plan named `grant` as one that a dead run left, and that this apply removes.
    pub(crate) fn is_removable_leftover(&self, grant: &Grant) -> bool {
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
        let is_abandoned =
            matches!(self.ledger.state(grant), State::Left | State::Owed) || self.is_removable_leftover(grant);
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
                let returns = (is_added || self.put_back_queue.restore_of(grant) == Some(Restore::ByUs))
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
                self.put_back_queue.added(grant);
                self.removals.put_back(grant);
            }
            Err(error) => {
                self.put_back_queue.get_mut(grant).into_iter().for_each(|one| one.error = Some(error.clone()))
            }
        }
    }
}
