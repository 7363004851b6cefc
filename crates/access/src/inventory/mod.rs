//! What the sources (plans, states and authorisation details) say about each resource, before it is put together into
//! an estate.

mod applied;
mod caveats;
mod default_statements;
mod details;
pub(crate) mod facts;
mod holdings;
mod known_texts;
mod outcomes;
mod partly_listed;
mod statements;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use steadyiam_catalog::implied::{Implied, row_of};
use steadyiam_catalog::{Grant, Home, ObjectId};
use steadyiam_policy::Service;

use crate::document::{Document, DocumentPool, Origin};
pub use details::accounts_in_details;
pub use facts::{Entry, Planned, reads};
use facts::{Facts, facts, home_of};
pub(crate) use holdings::Holdings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// As the stored state has it, before the refresh.
    Stored,
    /// After the refresh, and before the plan is applied.
    Before,
    /// After the plan is applied.
    After,
}

/// What the plan does to a resource. A replacement counts as `Created`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Kept,
    Updated,
    Created,
    Deleted,
}

/// One resource of one source.
pub(crate) struct Record {
    pub(crate) address: Rc<str>,
    pub(crate) home: Home,
    pub(crate) partition: Rc<str>,
    pub(crate) fate: Fate,
    pub(crate) is_sensitive: bool,
    is_by_steadyiam: bool,
    pub(crate) is_imported: bool,
    has_drifted: bool,
    /// Indexed by [`Moment`]. `None` at a moment when the resource does not exist.
    facts: [Option<Rc<Facts>>; 3],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trace {
    Object(ObjectId),
    Grant(Grant),
}

#[derive(Default)]
pub struct Inventory {
    pub(crate) records: Vec<Record>,
    pub(crate) pool: DocumentPool,
    /// The results of `--lookup`, by ARN: the text and a note on its source, or why it is missing.
    looked_up: BTreeMap<String, Result<(String, String), String>>,
    /// The objects and grants that exist before the plan. Gathered at the first call of [`Self::evidence_for`], so
    /// records that are added later are not in it.
    existing: OnceCell<BTreeSet<Trace>>,
}

impl Record {
    pub(crate) fn at(&self, moment: Moment) -> Option<&Facts> {
        self.facts[moment as usize].as_deref()
    }

    pub(crate) fn origin(&self, attribute: &'static str) -> Rc<Origin> {
        let (address, has_drifted) = (self.address.clone(), self.has_drifted);
        Rc::new(Origin { address, attribute, is_planned: self.fate != Fate::Kept, has_drifted })
    }

    pub(crate) fn account(&self) -> &str {
        account_in(&self.home)
    }
}

/// The account's id, or the MinIO server. Empty if it is not known.
pub(crate) fn account_in(home: &Home) -> &str {
    if let Home::Account(name) | Home::Server(name) = home { name } else { "" }
}

impl Inventory {
    /// Adds one resource. Where two sources describe one object, the one that was added first counts.
    pub fn add(&mut self, entry: &Entry<'_>) {
        let read = |object| Rc::new(facts(entry, object, &self.pool));
        let now = entry.now.as_ref().map(read);
        let (fate, after) = match &entry.planned {
            Planned::Kept => (Fate::Kept, now.clone()),
            Planned::Updated(object) => (Fate::Updated, Some(read(object))),
            Planned::Created(object) => (Fate::Created, Some(read(object))),
            Planned::Deleted if row_of(entry.type_name).is_some_and(|row| row.outlasts_destroy) => {
                (Fate::Kept, now.clone())
            }
            Planned::Deleted => (Fate::Deleted, None),
        };
        let facts = [entry.stored.as_ref().map(read).or(now.clone()), now, after];
        let has_statement = |facts: &Facts| {
            facts.implied.iter().any(|one| matches!(one, Implied::Grant { .. } | Implied::ControlPolicy { .. }))
        };
        let reads = || steadyiam_catalog::implied::reads(entry.type_name);
        self.records.push(Record {
            address: entry.address.into(),
            home: home_of(entry.type_name, entry.account),
            partition: entry.partition.into(),
            fate,
            is_sensitive: facts.iter().flatten().any(|one| has_statement(one))
                && reads().into_iter().any(entry.is_sensitive),
            is_by_steadyiam: entry.is_by_steadyiam,
            is_imported: entry.is_imported,
            has_drifted: entry.stored.is_some(),
            facts,
        });
    }

    /// How many of the grants and owners in `entry` are known to exist in the account that it gives. A plan does not
    /// say which account a deleted resource is in, so the caller tries each.
    pub fn evidence_for(&self, entry: &Entry<'_>) -> usize {
        fn traces(facts: &Facts) -> impl Iterator<Item = Trace> {
            let grants = facts.listings.iter().flat_map(|listing| listing.members.iter().flatten());
            grants.map(|(grant, _)| Trace::Grant(grant.clone()))
        }
        let existing = self.existing.get_or_init(|| {
            let all = self.records.iter().filter_map(|record| record.at(Moment::Before));
            all.flat_map(|facts| traces(facts).chain(facts.declared.iter().map(|one| Trace::Object(one.id.clone()))))
                .collect()
        });
        let Some(facts) = entry.now.as_ref().map(|object| facts(entry, object, &self.pool)) else { return 0 };
        let owners = facts.listings.iter().map(|listing| Trace::Object(listing.set.owner_id()));
        traces(&facts).chain(owners).filter(|trace| existing.contains(trace)).count()
    }

    pub fn has_drift(&self) -> bool {
        self.records.iter().any(|record| record.has_drifted)
    }

    /// Records a look-up's result: a managed policy's text and its version, or why the look-up failed.
    pub fn supply(&mut self, arn: &str, found: Result<(String, String), String>) {
        self.looked_up.insert(arn.to_owned(), found);
    }

    /// A built-in or looked-up policy, with a note on the source of its text. The error is an unknown document that
    /// says how to supply the text.
    pub(crate) fn outside_text(&self, name: &str, service: Service) -> Result<(Rc<Document>, &str), Rc<Document>> {
        let known = known_texts::text_of(name, service).map(|text| (text, ""));
        match (known, self.looked_up.get(name)) {
            (Some((text, source)), _) => Ok((self.pool.document(text, service), source)),
            (_, Some(Ok((text, source)))) => Ok((self.pool.document(text, service), source)),
            (_, Some(Err(why))) => Err(self.pool.unknown(&format!("the look-up of {name} failed: {why}"))),
            _ if name.contains(crate::UNKNOWN_MARK) => {
                Err(self.pool.unknown(&format!("which policy {name} is, is known only after apply")))
            }
            _ if name.starts_with("arn:") => {
                Err(self.pool.unknown(&format!("no source has the text of {name}; add --lookup")))
            }
            _ => Err(self.pool.unknown(&format!("no source has the text of {name}; add its stack with --with"))),
        }
    }
}
