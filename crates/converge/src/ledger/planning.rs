//! What the plans of different resources say about one grant, and where they contradict each other.
//!
//! Core plans resources in any order, so a conflict is reported on whichever of the two comes second.

use std::collections::BTreeMap;

use steadyiam_plugin::{Diagnostic, Meaning};

use super::{Account, Book, Grant, Knowledge, Party};
use crate::PolicyText;

/// How a resource relates to the set that its grants are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It holds its grants, and ignores the rest.
    Holds,
    /// It holds its grants, and removes those that no other resource holds.
    Shares,
    /// It holds its grants, and removes all others.
    Excludes,
    /// It holds nothing, and removes all that it does not list.
    Permits,
}

/// One resource's plan for one set.
pub struct Position<'a> {
    pub party: &'a Party,
    /// Such as `some_type "name"`.
    pub subject: &'a str,
    pub style: Style,
    /// Whether the state's rows show what it holds. They do not for an attribute that may only mirror the service.
    pub counted: bool,
    pub before: Vec<Grant>,
    /// With their documents, where they have one and it is known.
    pub after: Vec<(Grant, Option<(PolicyText, String)>)>,
    /// False while `after` lacks grants that are known only after apply.
    pub complete: bool,
}

#[derive(Clone)]
struct Voice {
    party: Party,
    subject: String,
    account: Option<String>,
    /// Stands in for an account that is not known: two configurations may well be in different ones.
    connection: usize,
}

#[derive(Clone)]
pub(super) struct Claim {
    by: Voice,
    content: Option<(PolicyText, String)>,
    is_new: bool,
    counted: bool,
}

#[derive(Clone)]
pub(super) struct Removal {
    by: Voice,
    grant: Grant,
    style: Style,
    certain: bool,
}

impl Voice {
    fn is_with(&self, other: &Self, grant: &Grant) -> bool {
        grant.global
            || (self.account == other.account && (self.account.is_some() || self.connection == other.connection))
    }
}

impl Account {
    /// Records a plan, and reports where it contradicts those recorded before.
    pub fn plan(&self, position: Position<'_>) -> Vec<Diagnostic> {
        let Position { party, subject, style, counted, before, after, complete } = position;
        let by = Voice {
            party: party.clone(),
            subject: subject.to_owned(),
            account: self.id.clone(),
            connection: self.connection,
        };
        let mut book = self.book();
        let mut gone: BTreeMap<&str, &Grant> = before.iter().map(|grant| (grant.key(), grant)).collect();
        let mut found = Vec::new();
        for (grant, content) in after {
            let claim = Claim { by: by.clone(), content, is_new: gone.remove(grant.key()).is_none(), counted };
            if style != Style::Permits && !book.destroying {
                // A stray that the configuration has come to list is neither new to the plan nor in a row.
                let has_row = !claim.is_new && book.rows.has(party, &grant);
                book.kept.extend((!has_row).then(|| self.mark(&grant)));
                found.extend(book.add_claim(&grant, claim));
            }
        }
        for grant in gone.into_values() {
            found.extend(book.add_removal(Removal { by: by.clone(), grant: grant.clone(), style, certain: complete }));
        }
        found
    }

    /// Whether to look for the strays of a set that is about to be owned for the first time, and name them.
    /// `None` stands for a set whose owner is not known yet.
    ///
    /// Core plans again during the apply, on a new connection. The user has approved by then, so that is too late.
    pub fn may_announce(&self, set: Option<&Grant>) -> bool {
        let mut book = self.book();
        let Some(set) = set else {
            book.blind.push((self.id.clone(), self.connection));
            return false;
        };
        let was_blind =
            book.blind.iter().any(|(account, connection)| *account == self.id && *connection != self.connection);
        book.searched.insert(self.mark(set)) && !was_blind && !book.applying_saved_plan && !book.destroying
    }

    pub fn announce(&self, stray: &Grant) {
        let mark = self.mark(stray);
        self.book().announced.insert(mark);
    }

    pub fn was_announced(&self, stray: &Grant) -> bool {
        self.book().announced.contains(&self.mark(stray))
    }

    /// Whether to look at what a create of `grant` would overwrite: once, and not if the plan shows what becomes of it.
    pub fn is_news(&self, grant: &Grant) -> bool {
        let (mark, mut book) = (self.mark(grant), self.book());
        book.rows.count(grant, self.id.as_deref()) == 0
            && !book.written.contains_key(&mark)
            && book.searched.insert(mark)
    }
}

impl Book {
    fn add_claim(&mut self, grant: &Grant, claim: Claim) -> Option<Diagnostic> {
        let removals = self.removals.get(&grant.key).into_iter().flatten();
        let mut found = removals.filter_map(|removal| self.clash(removal, &claim)).max_by_key(|found| found.is_error);
        let differs = |other: &&Claim| {
            let contents = claim.content.as_ref().zip(other.content.as_ref());
            claim.by.is_with(&other.by, grant)
                && contents.is_some_and(|((meaning, a), (_, b))| meaning.respell(a, b, None) != *b)
        };
        if let Some(other) = self.claims.get(&grant.key).into_iter().flatten().find(differs) {
            let (one, other) = (self.name(&claim.by, grant), self.name(&other.by, grant));
            found = Some(Diagnostic::error(
                format!("Two resources want different documents as {grant}"),
                format!(
                    "{one} and {other} would overwrite each other. Merge the two documents into one resource, or give one of them another name."
                ),
            ));
        }
        self.claims.entry(grant.key.clone()).or_default().push(claim);
        found
    }

    fn add_removal(&mut self, removal: Removal) -> Option<Diagnostic> {
        let claims = self.claims.get(&removal.grant.key).into_iter().flatten();
        let mut found = claims.filter_map(|claim| self.clash(&removal, claim)).max_by_key(|found| found.is_error);
        if let Knowledge::Untrusted(why) = &self.knowledge {
            let detail = format!("steadyiam cannot tell who else holds {}: {why}", removal.grant);
            found.get_or_insert(Diagnostic::warning("The apply will refuse to remove a grant", detail));
        }
        self.removals.entry(removal.grant.key.clone()).or_default().push(removal);
        found
    }

    fn clash(&self, removal: &Removal, claim: &Claim) -> Option<Diagnostic> {
        let Removal { grant, style, .. } = removal;
        if !removal.certain || !removal.by.is_with(&claim.by, grant) {
            return None;
        }
        let say = |is_error: bool, remedy: &str| {
            let (remover, holder) = (self.name(&removal.by, grant), self.name(&claim.by, grant));
            let detail = format!("{remover} would remove it, but {holder} wants it. {remedy}");
            let mut found = Diagnostic::error(format!("Two resources disagree about {grant}"), detail);
            found.is_error = is_error;
            Some(found)
        };
        const RUN: &str = "Or use `steadyiam run`, under which they share it.";
        match (style, self.knowledge == Knowledge::Alone) {
            (Style::Excludes | Style::Permits, _) => {
                say(true, "List it in the first, which owns the whole set, or remove the second.")
            }
            (Style::Shares, true) => say(
                true,
                &format!(
                    "The first owns the whole set. List everything in it, or use one attachment resource for each pair. For a rename, add a moved block. {RUN}"
                ),
            ),
            (Style::Holds, true) if claim.is_new => {
                say(false, &format!("It may lapse for a moment. For a rename, add a moved block. {RUN}"))
            }
            (Style::Holds, true) => say(
                true,
                &format!(
                    "Take the first out of the state with a removed block or `state rm`, which leaves the grant. {RUN}"
                ),
            ),
            (Style::Shares, false) if !claim.counted => {
                say(false, "It will stay. List it in both, so that it stops showing as a change.")
            }
            (Style::Holds | Style::Shares, false) => None,
        }
    }

    /// With the addresses that it may have, as far as those are known and few.
    fn name(&self, voice: &Voice, grant: &Grant) -> String {
        const MOST: usize = 6;
        let mut addresses: Vec<String> =
            self.rows.addresses(&voice.party, grant).into_iter().map(str::to_owned).collect();
        if let Some(blocks) = self.blocks.as_ref().filter(|_| addresses.is_empty()) {
            addresses = blocks(&voice.party.type_name);
        }
        if (1..=MOST).contains(&addresses.len()) {
            format!("{} ({})", voice.subject, addresses.join(" or "))
        } else {
            voice.subject.clone()
        }
    }

    /// Whether stock, applying the recorded plans, would remove a grant that we would keep, or muddle a shared set.
    pub(super) fn is_relied_on(&self) -> bool {
        let would_stay = |removals: &Vec<Removal>| {
            removals.iter().any(|Removal { by, grant, style, .. }| {
                let claimed =
                    self.claims.get(&grant.key).into_iter().flatten().any(|claim| claim.by.is_with(by, grant));
                let letting_go = removals.iter().filter(|other| other.by.is_with(by, grant)).count();
                claimed
                    || self.rows.count(grant, by.account.as_deref()) > letting_go
                    || (self.filtered && *style == Style::Shares)
            })
        };
        // The destroy of a tainted or force-replaced resource gets no plan call. Only its create shows.
        let may_replace = |(key, claims): (&String, &Vec<Claim>)| {
            claims.iter().any(|claim| {
                claim.is_new
                    && claim.by.party.id.is_empty()
                    && self.rows.count(&Grant::new(key.clone()), claim.by.account.as_deref()) > 0
            })
        };
        self.removals.values().any(would_stay) || self.claims.iter().any(may_replace)
    }
}
