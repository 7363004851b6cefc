//! The [`Book`]: all that one run knows, and the steps that must change several parts of it together.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use steadyiam_catalog::{Grant, GrantSet, Home, Link, Name, ObjectId, ObjectKind, Scope, Site};
use steadyiam_terraform::configuration::Configuration;
use steadyiam_terraform::state::StateFile;
use steadyiam_terraform::{Diagnostic, Result};
use tokio::sync::{OnceCell, RwLock};

use super::as_written::AsWritten;
use super::ignoring::{Ignored, Ignoring};
use crate::Locks;
use crate::conflicts::Conflicts;
use crate::deletions::Deletions;
use crate::inventory::Evidence;
use crate::journal::{Addition, Debt, Durability, Entry, Journal, Stamp};
use crate::ledger::{Fate, Hold, Holder, Ledger, Party, Release, Row};
use crate::plan_note::{Approved, PlanNote};
use crate::principals::Principals;
use crate::put_back_queue::{PutBackQueue, QueuedGrant, Restore};
use crate::quotas::Quotas;
use crate::resource_policy::Policies;
use crate::settle::Removals;
use crate::state_index::StateIndex;

/// How much of the state the run can see.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum StateView {
    /// Core started the provider, which sees one resource at a time.
    #[default]
    Absent,
    Whole,
    /// The state could not be read, for this reason.
    Unreadable(String),
}

/// The command's options.
#[derive(Clone, Default)]
pub struct Options {
    /// Core makes an ordinary plan before a destroy, which will never be applied.
    pub is_destroying: bool,
    pub is_targeted: bool,
    /// A full `plan -refresh-only`, which asks what others have changed.
    pub asks_for_drift: bool,
    /// What its refresh finds can end up in the state.
    pub can_save: bool,
    /// The addresses given to `-replace`.
    pub replacing: Vec<String>,
}

/// What all connections of one run share.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) book: Mutex<Book>,
    /// Orders the writes to one grant, so that a removal cannot land after the addition that should have prevented it.
    pub(crate) grants: Locks<Link>,
    /// A rename takes this for writing and a removal for reading, so that no removal is sent under a name that has just
    /// been given up. It is taken before any lock in `grants`.
    pub(crate) names: RwLock<()>,
    /// Grants go back one at a time, so that none overtakes a guardrail. It is taken before any lock in `grants`.
    pub(crate) putting_back: tokio::sync::Mutex<()>,
    pub(crate) policies: Policies,
}

/// The mutable data of one run, behind one lock: the state, the plans so far, the ledger and the journal.
#[derive(Default)]
pub(crate) struct Book {
    pub(crate) state_view: StateView,
    pub(crate) options: Options,
    pub(crate) has_applied: bool,
    /// Some resource is configured with a policy that is known only after apply.
    pub(crate) has_unknown_policy: bool,
    /// The CLI has ended its apply. A plan that follows is our own, and only gets the providers configured.
    pub(crate) has_ended: bool,
    /// The state as the run found it.
    pub(crate) state: Option<Arc<StateFile>>,
    /// Built on first use. The number is the length of `seen` at that time.
    pub(super) state_index: Option<(usize, Arc<StateIndex>)>,
    pub(crate) began: Stamp,
    pub(crate) configuration: Option<Arc<Configuration>>,
    pub(crate) as_written: AsWritten,
    pub(super) ignoring: Ignoring,
    pub(crate) ledger: Ledger,
    pub(crate) conflicts: Conflicts,
    pub(crate) quotas: Quotas,
    pub(crate) deletions: Deletions,
    pub(crate) principals: Principals,
    /// Whether the configuration can have a new object of each kind.
    pub(super) creatable: BTreeMap<ObjectKind, bool>,
    /// The plan's promises, frozen when the apply begins.
    pub(crate) approved: Option<Approved>,
    pub(crate) put_back_queue: PutBackQueue,
    /// The resources that a call about each party can mean.
    pub(crate) rows: HashMap<Party, Vec<Row>>,
    /// The state's provider configurations.
    pub(crate) providers: BTreeSet<String>,
    /// The site at which calls have shown each provider configuration to be.
    pub(crate) seen: BTreeMap<String, Site>,
    /// The site that the state has noted for each provider configuration. It counts once a provider block connects to
    /// that site.
    pub(crate) noted: BTreeMap<String, Site>,
    pub(crate) connections: usize,
    /// What this run's plans have shown, to be stored with a saved plan.
    pub(crate) note: PlanNote,
    /// The note of the saved plan that this run applies.
    pub(crate) saved_note: Option<PlanNote>,
    pub(crate) journal: Option<Journal>,
    pub(crate) debts: BTreeMap<Grant, Debt>,
    /// The resources whose removals have been put off, by the link.
    pub(crate) debtors: BTreeMap<Link, BTreeSet<Party>>,
    pub(crate) removals: Removals,
    pub(crate) removals_file: Option<PathBuf>,
    /// The sets and grants that a plan has looked at on the service.
    pub(crate) looked_up: BTreeSet<Grant>,
    /// The accounts or servers, each with a connection, where a plan did not know the owner of a whole set, and so
    /// could not name its strays.
    pub(crate) unknown_owners: BTreeSet<(Home, usize)>,
    /// What each set had before this run first added to it. `None` if that could not be read.
    pub(crate) listings: BTreeMap<GrantSet, Arc<OnceCell<Option<BTreeSet<Grant>>>>>,
    /// A read has left out what another resource holds.
    pub(crate) was_filtered: bool,
    /// The warning about what earlier runs left, which the first provider block shows.
    pub(crate) notice: Option<Diagnostic>,
    /// The warnings of writes that had no reply to carry them. See [`super::Connection::warn_later`].
    pub(crate) pending_warnings: Vec<Diagnostic>,
}

/// The answer to a resource that lets go of a grant.
pub(crate) enum Decision {
    Remove,
    /// With a warning that says who else holds it.
    Keep(Option<Diagnostic>),
}

/// A MinIO server's reads show its writes at once.
fn reads_can_lag(scope: &Scope) -> bool {
    !matches!(scope.home, Home::Server(_))
}

/// Questions.
impl Book {
    pub(crate) fn fate(&self, object: &ObjectId) -> Option<Fate> {
        self.ledger.fate(object).cloned().or_else(|| self.saved_note.as_ref()?.fate(object))
    }

    /// All that this run has learned of where the state's provider configurations are.
    pub(crate) fn site_evidence(&self) -> Evidence<'_> {
        Evidence::All { seen: &self.seen, has_one_provider: self.providers.len() == 1 }
    }

    pub(crate) fn has_sure_holder(&self, grant: &Grant) -> bool {
        self.ledger.possible_holders(grant).any(Holder::is_sure)
    }

    /// Whether a sure holder is known to be in the grant's own scope. A namesake in another account must never hide a
    /// grant.
    pub(crate) fn has_holder_here(&self, grant: &Grant) -> bool {
        self.ledger.holders(grant).iter().any(Holder::is_sure)
    }

    /// Whether a resource holds a statement of the policy that `grant` is.
    pub(crate) fn has_statement_in(&self, grant: &Grant) -> bool {
        let is_in_it = |one: &&Grant| matches!(one.link, Link::Statement { .. }) && one.objects().eq(grant.objects());
        matches!(grant.link, Link::Document { .. })
            && self.ledger.all_grants().filter(is_in_it).any(|one| self.has_holder_here(one))
    }

    /// Whether this run plans `grant`, or has added it.
    pub(crate) fn is_being_added(&self, grant: &Grant) -> bool {
        self.saved_note.as_ref().is_some_and(|note| note.keeps(grant))
            || self.ledger.holders(grant).iter().any(|holder| holder.hold.is_addition())
    }

    pub(crate) fn has_announced(&self, stray: &Grant) -> bool {
        self.saved_note.as_ref().unwrap_or(&self.note).has_announced(stray)
    }

    pub(crate) fn ignored(&mut self, party: &Party, attribute: &'static str) -> Ignored {
        let Some(configuration) = &self.configuration else { return Ignored::Perhaps };
        self.ignoring.of(configuration, &party.type_name, attribute, self.rows.get(party).map_or(&[], Vec::as_slice))
    }

    /// The addresses that `party` can have.
    pub(crate) fn addresses(&self, party: &Party, grant: &Grant) -> Vec<String> {
        let holders = self.ledger.possible_holders(grant).filter(|holder| holder.party == *party);
        let mut rows = Vec::from_iter(holders.filter_map(|holder| holder.row.as_ref()));
        if rows.is_empty() {
            rows.extend(self.rows.get(party).into_iter().flatten());
        }
        if !rows.is_empty() {
            return rows.into_iter().map(|row| row.address.clone()).collect();
        }
        let blocks = self.configuration.iter().flat_map(|all| all.declared(&party.type_name));
        blocks.filter(|block| block.type_name == party.type_name).map(|block| block.address.clone()).collect()
    }

    /// The warning that `grant` stays in place, which names its other holders.
    fn stays(&self, grant: &Grant) -> Diagnostic {
        let holders = self.ledger.possible_holders(grant).filter(|holder| holder.hold > Hold::Mirrors);
        let addresses = BTreeSet::from_iter(holders.filter_map(|holder| Some(holder.row.as_ref()?.address.as_str())));
        let by = if addresses.is_empty() {
            "a resource that this plan creates or replaces".to_owned()
        } else {
            Vec::from_iter(addresses).join(", ")
        };
        let future = if self.ledger.holders(grant).iter().any(Holder::is_forgotten) {
            "If its removed block forgets that resource, the grant stays for good, and nothing here manages it."
        } else {
            "It is removed when the last holder lets go."
        };
        let detail = format!("{grant} is also held by {by}. {future}");
        Diagnostic::warning("A grant stays in place", detail)
    }
}

/// Events.
impl Book {
    /// A call about `party` has come in at `site`. That shows where its provider is, unless it has a twin under another.
    pub(crate) fn observe(&mut self, party: &Party, site: &Site) {
        let providers = self.rows.get(party).into_iter().flatten().map(|row| &row.provider);
        let mut candidates =
            BTreeSet::from_iter(providers.filter(|one| self.seen.get(*one).is_none_or(|seen| seen == site)));
        if let (Some(provider), true) = (candidates.pop_first(), candidates.is_empty() && site.scope().is_resolved())
            && !self.seen.contains_key(provider)
        {
            self.ledger.resolve(provider, site);
            self.seen.insert(provider.clone(), site.clone());
        }
    }

    /// A provider block has been configured for `site`. Gives the number of its connection.
    pub(crate) fn connect(&mut self, site: &Site) -> usize {
        for (provider, _) in self.noted.extract_if(.., |_, noted| noted == site) {
            self.ledger.resolve(&provider, site);
            self.seen.entry(provider).or_insert_with(|| site.clone());
        }
        self.connections += 1;
        self.connections
    }

    /// Raises the hold of `party` for a plan, and gives the hold that it had. Does nothing without the state, since a
    /// removal that was put off could then never be settled.
    pub(crate) fn raise(&mut self, party: &Party, grant: &Grant, hold: Hold) -> Option<Hold> {
        if self.state_view == StateView::Absent {
            return None;
        }
        let had = self.ledger.raise(party, grant, hold);
        // A resource that this plan imports has no row, and can have the id of one that is about to let go.
        if hold == Hold::Holds {
            self.ledger.raise(party, grant, Hold::Planned);
        }
        if hold == Hold::Planned || had < Some(hold) {
            self.note.raised(&party.type_name, grant, hold);
        }
        had
    }

    pub(crate) fn expect(&mut self, object: ObjectId, fate: Fate) {
        self.note.expect(&object, &fate);
        self.ledger.expect(object, fate);
    }

    /// Tells the ledger what the plans in a saved plan said about `grant`.
    pub(crate) fn recall(&mut self, grant: &Grant) {
        let Some(note) = &self.saved_note else { return };
        let mirrors = self.ledger.possible_holders(grant).filter(|holder| holder.hold == Hold::Mirrors);
        let mut holds =
            Vec::from_iter(mirrors.map(|one| (one.party.clone(), note.hold_of(&one.party.type_name, grant))));
        holds.extend(note.keeps(grant).then(|| (Party::default(), Hold::Planned)));
        for (party, hold) in holds {
            self.ledger.raise(&party, grant, hold);
        }
        for (fate, object) in grant.objects().filter_map(|object| Some((note.fate(&object)?, object))) {
            self.ledger.expect(object, fate);
        }
    }

    pub(crate) fn record(&mut self, entry: Entry, durability: Durability) -> Result<()> {
        let Some(journal) = &mut self.journal else { return Ok(()) };
        let what = entry.to_string();
        journal.record(entry, durability).map_err(|error| {
            let folder = journal.folder().display();
            let detail =
                format!("Writing to {folder} failed: {error}. Nothing was sent for {what}. Mend that, and run again.");
            Diagnostic::error("Cannot write the journal", detail)
        })
    }

    pub(crate) fn void(&mut self, entry: &Entry) {
        self.journal.iter_mut().for_each(|journal| journal.void(&entry.key()));
    }

    /// Journals a removal that has to wait until the apply ends.
    pub(crate) fn owe(&mut self, debt: Debt) -> Result<()> {
        self.record(Entry::Debt(debt.clone()), Durability::Disk)?;
        self.debts.insert(debt.grant.clone(), debt);
        Ok(())
    }

    /// `party` wants the grant of `debt` gone. After [`Decision::Remove`], call [`Self::removed`] once it is.
    pub(crate) fn release(&mut self, party: &Party, debt: Debt) -> Result<Decision> {
        let grant = debt.grant.clone();
        if let StateView::Unreadable(why) = &self.state_view {
            let detail = format!(
                "Another resource may still hold it, and steadyiam cannot tell: {why}\n\nNothing was removed. Mend that, and run again."
            );
            return Err(Diagnostic::error(format!("Refusing to remove {grant}"), detail));
        }
        self.recall(&grant);
        if self.ledger.release(party, &grant) == Release::Remove {
            self.put_back_queue.get_mut(&grant).into_iter().for_each(|queued| queued.restore = Restore::ByItsResource);
            return Ok(Decision::Remove);
        }
        // A `removed` block asks for the grant to stay when its holder leaves the state.
        if !self.ledger.holders(&grant).iter().any(Holder::is_forgotten) {
            self.owe(debt)?;
            self.debtors.entry(grant.link.clone()).or_default().insert(party.clone());
        }
        Ok(Decision::Keep((!self.options.is_destroying).then(|| self.stays(&grant))))
    }

    pub(crate) fn leave(&mut self, party: &Party, grant: &Grant) -> Release {
        self.recall(grant);
        self.ledger.leave(party, grant)
    }

    pub(crate) fn added(&mut self, party: &Party, grant: &Grant) {
        self.ledger.added(party, grant);
        self.removals.added(grant);
        self.put_back_queue.added(grant);
    }

    pub(crate) fn removed(&mut self, grant: &Grant) {
        self.ledger.removed(grant);
        self.put_back_queue.removed(grant);
        if let Some(debt) = self.debts.remove(grant) {
            self.void(&Entry::Debt(debt));
        }
        if reads_can_lag(&grant.scope) {
            self.removals.removed(grant);
        }
    }

    pub(crate) fn deleted(&mut self, object: &ObjectId) {
        self.put_back_queue.deleted(object);
        // What is to come back keeps its holders.
        let missing = self.put_back_queue.missing().iter().filter(|(grant, _)| grant.involves(object));
        let holders = |(grant, queued): (&Grant, &QueuedGrant)| {
            let stays = |one: &&Holder| queued.restore != Restore::ByItsResource && one.hold != Hold::Planned;
            (grant.clone(), Vec::from_iter(self.ledger.holders(grant).iter().filter(stays).cloned()))
        };
        let missing = Vec::from_iter(missing.map(holders));
        self.ledger.deleted(object);
        for (grant, holders) in missing {
            holders.into_iter().for_each(|holder| self.ledger.insert(grant.clone(), holder));
            self.ledger.removed(&grant);
        }
        self.take_entries_of(object);
        self.listings.retain(|set, _| set.owner_id() != *object);
        if reads_can_lag(&object.scope) {
            self.removals.deleted(object);
        }
    }

    pub(crate) fn renamed(&mut self, object: &ObjectId, name: &Name) -> Result<()> {
        self.ledger.renamed(object, name);
        self.put_back_queue.renamed(object, name);
        self.listings.clear();
        for mut entry in self.take_entries_of(object) {
            if let Entry::Addition(Addition { grant, .. }) | Entry::Debt(Debt { grant, .. }) = &mut entry {
                *grant = grant.renamed(object, name);
            }
            if let Entry::Debt(debt) = &entry {
                self.debts.insert(debt.grant.clone(), debt.clone());
            }
            self.record(entry, Durability::Disk)?;
        }
        Ok(())
    }

    /// Saves the recent removals for the next run. If this fails, that run's refresh only believes the service sooner.
    pub(crate) fn save_removals(&self) {
        if let Some(Err(error)) = self.removals_file.as_ref().map(|file| self.removals.save(file)) {
            tracing::warn!("cannot note what was removed: {error}");
        }
    }

    /// Voids this run's debts and additions that have `object` at one end.
    fn take_entries_of(&mut self, object: &ObjectId) -> Vec<Entry> {
        let is_added = |entry: &&Entry| matches!(entry, Entry::Addition(addition) if addition.grant.involves(object));
        let mut entries = Vec::from_iter(self.journal.iter().flat_map(Journal::own).filter(is_added).cloned());
        entries.extend(self.debts.extract_if(.., |grant, _| grant.involves(object)).map(|(_, debt)| Entry::Debt(debt)));
        entries.iter().for_each(|entry| self.void(entry));
        entries
    }
}
