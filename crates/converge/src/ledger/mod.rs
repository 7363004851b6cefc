//! Who holds which grant, so that one resource letting go never takes it from another.
//!
//! Core's calls carry no resource address, and show one resource at a time. Under `run`, the ledger has a row for each
//! grant in the state, and learns from the plan calls which are about to be added. A grant is removed only when its last
//! row is released and nothing adds it. Without the state, the ledger can only compare the plans that it sees.

mod memo;
mod planning;
mod rows;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use steadyiam_plugin::{Diagnostic, Result, locked};
use tokio::sync::OwnedMutexGuard;

pub use memo::Memo;
use planning::{Claim, Removal};
pub use planning::{Position, Style};
pub use rows::Holder;
use rows::Rows;

/// Something on the service that has no identity of its own, so that several resources can hold it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    key: String,
    words: String,
    /// Its name is unique across accounts.
    global: bool,
}

impl Grant {
    /// `words` name it for people, and within one account for us.
    pub fn new(words: String) -> Self {
        Self { key: words.clone(), words, global: false }
    }

    pub fn ignoring_case(self) -> Self {
        Self { key: self.key.to_lowercase(), ..self }
    }

    pub fn global(self) -> Self {
        Self { global: true, ..self }
    }

    pub fn key(&self) -> &str {
        &self.key
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

/// As much as tells one resource from another. The id is empty before it is created, and need not be unique.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Party {
    pub type_name: String,
    pub id: String,
}

#[derive(Clone, Default, PartialEq, Eq)]
enum Knowledge {
    /// Started by core, with no sight of the state.
    #[default]
    Alone,
    Counted,
    /// The state could not be read, for this reason.
    Untrusted(String),
}

/// Gives the addresses of the configuration's blocks of a type.
pub type Blocks = Box<dyn Fn(&str) -> Vec<String> + Send>;

/// What `run` knows before the CLI's first call.
pub struct Opening {
    /// Or why the state cannot be read.
    pub holders: std::result::Result<Vec<Holder>, String>,
    /// Core makes an ordinary plan before a destroy, whose claims will never be applied.
    pub destroying: bool,
    pub blocks: Blocks,
}

#[derive(Default)]
struct Book {
    knowledge: Knowledge,
    destroying: bool,
    blocks: Option<Blocks>,
    rows: Rows,
    claims: HashMap<String, Vec<Claim>>,
    removals: HashMap<String, Vec<Removal>>,
    /// The marks of the grants that must outlast this apply, whatever the rows say.
    kept: HashSet<String>,
    /// The marks of the grants that somebody wanted removed, but that had to stay.
    owed: HashSet<String>,
    /// The marks of the grants that a resource left in place when it stopped owning their set.
    left: HashSet<String>,
    /// The marks of the owners that the plan deletes, and whose grants go with them.
    doomed: HashSet<String>,
    /// Those of them that were deleted ahead of their turn.
    deleted_early: HashSet<String>,
    /// By mark, whether this apply last added a grant or removed it.
    written: HashMap<String, bool>,
    /// The marks of the strays that the plan named.
    announced: HashSet<String>,
    /// The marks of the sets and grants that a plan has looked at on the service.
    searched: HashSet<String>,
    /// The accounts and connections in whose plan a set's owner was not known.
    blind: Vec<(Option<String>, usize)>,
    applying_saved_plan: bool,
    /// A read has left out what another resource holds.
    filtered: bool,
    connections: usize,
    locks: HashMap<String, Weak<tokio::sync::Mutex<()>>>,
}

/// Clones are the same ledger.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Book>>);

/// The ledger as one provider configuration sees it.
pub struct Account {
    ledger: Ledger,
    /// `None` if the configuration does not let us ask.
    id: Option<String>,
    connection: usize,
}

/// Where `grant` is, for an account that may not be known.
fn scope_of<'a>(grant: &Grant, account: Option<&'a str>) -> Option<&'a str> {
    account.filter(|_| !grant.global)
}

/// A grant in its account, in a form that can be stored without giving away names.
fn mark(grant: &Grant, account: Option<&str>) -> String {
    crate::digest(&format!("{}\n{}", scope_of(grant, account).unwrap_or_default(), grant.key))
}

impl Ledger {
    pub fn open(&self, opening: Opening) {
        let mut book = locked(&self.0);
        book.knowledge =
            opening.holders.as_ref().map_or_else(|why| Knowledge::Untrusted(why.clone()), |_| Knowledge::Counted);
        book.rows = Rows::new(opening.holders.unwrap_or_default());
        (book.destroying, book.blocks) = (opening.destroying, Some(opening.blocks));
    }

    /// Without the state, configurations share nothing: one process can serve many runs, as in `terraform test`.
    pub fn account(&self, id: Option<&str>) -> Account {
        let mut book = locked(&self.0);
        book.connections += 1;
        let ledger = if book.knowledge == Knowledge::Alone { Self::default() } else { self.clone() };
        Account { ledger, id: id.map(str::to_owned), connection: book.connections }
    }

    /// Whether the state holds no grant.
    pub fn is_empty(&self) -> bool {
        locked(&self.0).rows.is_empty()
    }
}

impl Account {
    fn book(&self) -> MutexGuard<'_, Book> {
        locked(&self.ledger.0)
    }

    fn mark(&self, grant: &Grant) -> String {
        mark(grant, self.id.as_deref())
    }

    /// A resource has come by on this connection, so its rows are in this account. `once` if this happens at most
    /// once for each resource.
    pub fn observe(&self, party: &Party, once: bool) {
        self.id.iter().for_each(|account| self.book().rows.bind(party, account, once));
    }

    /// Whether the state has several provider configurations, so that a row's account matters.
    pub fn has_neighbours(&self) -> bool {
        self.book().rows.span_providers()
    }

    /// Whether a read may leave `grant` out, as the business of the resource that holds it.
    pub fn is_anothers(&self, grant: &Grant) -> bool {
        let mut book = self.book();
        let held = book.rows.holding(grant, self.id.as_deref()).is_ok_and(|holders| !holders.is_empty());
        book.filtered |= held;
        held
    }

    /// Orders the writes to one grant, so that a removal cannot land after the addition that should have prevented it.
    pub async fn lock(&self, grant: &Grant) -> OwnedMutexGuard<()> {
        let lock = {
            let mut book = self.book();
            book.locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = book.locks.get(&grant.key).and_then(Weak::upgrade).unwrap_or_default();
            book.locks.insert(grant.key.clone(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    pub fn adding(&self, grant: &Grant) {
        let (mark, mut book) = (self.mark(grant), self.book());
        book.written.insert(mark.clone(), true);
        book.kept.insert(mark);
    }

    /// Whether this apply last added `grant` or removed it, if it did either.
    pub fn last_write(&self, grant: &Grant) -> Option<bool> {
        self.book().written.get(&self.mark(grant)).copied()
    }

    fn is_kept(&self, book: &Book, grant: &Grant) -> bool {
        book.kept.contains(&self.mark(grant)) || book.kept.contains(&mark(grant, None))
    }

    /// Whether this run adds `grant`.
    pub fn is_added(&self, grant: &Grant) -> bool {
        self.is_kept(&self.book(), grant)
    }

    /// `party` no longer wants `grant`.
    pub fn release(&self, party: &Party, grant: &Grant) -> Result<Verdict> {
        let mut book = self.book();
        let refuse = |why: &str| {
            let detail = format!(
                "Another resource may still hold it, and steadyiam cannot tell: {why}\n\nNothing was removed. Mend that, and run again."
            );
            Diagnostic::error(format!("Refusing to remove {grant}"), detail)
        };
        if let Knowledge::Untrusted(why) = &book.knowledge {
            return Err(refuse(why));
        }
        book.rows.release(party, grant, self.id.as_deref());
        let others = book.rows.holding(grant, self.id.as_deref()).map_err(|why| refuse(&why))?;
        if others.is_empty() && !self.is_kept(&book, grant) {
            book.written.insert(self.mark(grant), false);
            return Ok(Verdict::Remove);
        }
        book.owed.insert(self.mark(grant));
        let by = if others.is_empty() { "another resource in this plan".to_owned() } else { others.join(", ") };
        let detail = format!("{grant} is also held by {by}. It is removed when the last holder lets go.");
        Ok(Verdict::Keep((!book.destroying).then(|| Diagnostic::warning("A grant stays in place", detail))))
    }

    /// `party` stops holding `grant` without asking for its removal. True if an earlier removal now has to be made up for.
    pub fn leave(&self, party: &Party, grant: &Grant) -> bool {
        self.book().left.insert(self.mark(grant));
        if self.book().owed.contains(&self.mark(grant)) {
            return matches!(self.release(party, grant), Ok(Verdict::Remove));
        }
        self.book().rows.release(party, grant, self.id.as_deref());
        false
    }

    /// The plan deletes `owner`, and its grants with it.
    pub fn doom(&self, owner: &Grant) {
        let mark = self.mark(owner);
        self.book().doomed.insert(mark);
    }

    pub fn is_doomed(&self, owner: &Grant) -> bool {
        self.book().doomed.contains(&self.mark(owner))
    }

    pub fn deleted_early(&self, owner: &Grant) {
        let mark = self.mark(owner);
        self.book().deleted_early.insert(mark);
    }

    /// If so, anything that has its name by now is another resource's.
    pub fn was_deleted_early(&self, owner: &Grant) -> bool {
        self.book().deleted_early.contains(&self.mark(owner))
    }

    /// Whether [`Self::was_left`] is true of any grant.
    pub fn has_left_any(&self) -> bool {
        let book = self.book();
        !book.owed.is_empty() || !book.left.is_empty()
    }

    /// Whether a resource let go of `grant` in this apply, and it stayed in place.
    pub fn was_left(&self, grant: &Grant) -> bool {
        let (book, mark) = (self.book(), self.mark(grant));
        book.owed.contains(&mark) || book.left.contains(&mark)
    }
}

pub enum Verdict {
    Remove,
    /// With a warning that says who else holds it.
    Keep(Option<Diagnostic>),
}
