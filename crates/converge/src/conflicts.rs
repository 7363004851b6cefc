//! Where the plans of two resources contradict each other about one grant. Pure.
//!
//! Core plans resources in any order, so a conflict is reported on whichever of the two comes second.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_catalog::{Grant, GrantSet, Link, Members, ObjectId, Style};
use steadyiam_terraform::Diagnostic;

use crate::PolicyText;
use crate::ledger::{Ledger, Party};

/// The resource that a plan is for.
#[derive(Clone)]
pub(crate) struct Planner {
    pub(crate) party: Party,
    /// Such as `some_type "name"`.
    pub(crate) subject: String,
}

/// A plan that wants a grant.
pub(crate) struct Claim {
    pub(crate) by: Planner,
    /// The grant's document and its dialect, if it has a document and that is known.
    pub(crate) document: Option<(PolicyText, String)>,
    /// The resource's prior state does not list the grant.
    pub(crate) is_new: bool,
    /// Whether a state shows that the resource holds it, so that other resources' reads can leave it out.
    pub(crate) shows_in_state: bool,
}

/// A plan that removes a grant.
pub(crate) struct Removal {
    pub(crate) by: Planner,
    pub(crate) style: Style,
    /// False while the grant could be among the values that are known only after apply.
    pub(crate) is_certain: bool,
}

/// What the wording of a conflict depends on.
pub(crate) struct Context<'a> {
    /// Without `run`, holders cannot be counted, and so cannot share.
    pub(crate) can_share: bool,
    /// Names a resource, with its address if that is known.
    pub(crate) name: &'a dyn Fn(&Planner, &Grant) -> String,
}

#[derive(Default)]
pub(crate) struct Conflicts {
    claims: BTreeMap<Grant, Vec<Claim>>,
    removals: BTreeMap<Grant, Vec<Removal>>,
    /// How many resources each connection has configured with a statement. Core validates each once, but can plan it twice.
    configured: BTreeMap<(Grant, usize), usize>,
    /// For each object, the last resource planned that writes its whole policy, and the last that writes a statement.
    /// The flag tells a resource that keeps its part from one that removes it.
    writers: BTreeMap<(ObjectId, Extent, bool), (Planner, Grant)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extent {
    Whole,
    Statement,
}

impl Conflicts {
    pub(crate) fn configured(&mut self, connection: usize, statement: Grant) {
        *self.configured.entry((statement, connection)).or_default() += 1;
    }

    /// Notes that `by` writes `grant` if `is_kept`, and removes it otherwise. Gives an error if one resource writes the
    /// whole policy and another a statement of it.
    pub(crate) fn writes(
        &mut self,
        grant: &Grant,
        by: &Planner,
        is_kept: bool,
        context: &Context<'_>,
    ) -> Option<Diagnostic> {
        let extent = match grant.link {
            Link::Document { .. } => Extent::Whole,
            Link::Statement { .. } => Extent::Statement,
            _ => return None,
        };
        let object = grant.set().owner_id();
        self.writers.insert((object.clone(), extent, is_kept), (by.clone(), grant.clone()));
        let named = |extent, is_kept| {
            self.writers.get(&(object.clone(), extent, is_kept)).map(|(by, grant)| (context.name)(by, grant))
        };
        let pair = |(whole, statement)| named(Extent::Whole, whole).zip(named(Extent::Statement, statement));
        let ((whole, statement), remedy) = match [(true, true), (false, true), (true, false)].map(pair) {
            [Some(pair), ..] => (pair, "Write all of it as statement resources, or all of it in the first."),
            [_, Some(pair), _] => (
                pair,
                "Take the first out of the state with a removed block that has destroy = false, which leaves the policy. Or make the two changes in two applies.",
            ),
            [.., pair] => (
                pair?,
                "Take the second out of the state with a removed block that has destroy = false, which leaves the statement. Or make the two changes in two applies.",
            ),
        };
        let detail = format!(
            "{whole} writes it whole, and {statement} owns a statement of it, so one would undo the other. {remedy}"
        );
        Some(Diagnostic::error(format!("Two resources disagree about {}", object.document()), detail))
    }

    /// What the plans so far write in a set of statements, and the Sids that they remove.
    pub(crate) fn statements_in(&self, set: &GrantSet) -> (Members, BTreeSet<String>) {
        let sid = |grant: &Grant| set.contains(grant).then(|| set.relation.member_in(&grant.link).to_owned());
        let written = |(grant, claims): (&Grant, &Vec<Claim>)| Some((sid(grant)?, claims.last()?.document.clone()?.1));
        let is_certain = |(_, all): &(_, &Vec<Removal>)| all.iter().any(|one| one.is_certain);
        (
            self.claims.iter().filter_map(written).collect(),
            self.removals.iter().filter(is_certain).filter_map(|(grant, _)| sid(grant)).collect(),
        )
    }

    pub(crate) fn claim(&mut self, grant: &Grant, claim: Claim, context: &Context<'_>) -> Option<Diagnostic> {
        let removals = self.removals.get(grant).into_iter().flatten();
        let mut found = gravest(removals.filter_map(|removal| clash(grant, removal, &claim, context)));
        let claims = self.claims.entry(grant.clone()).or_default();
        let differs = |other: &&Claim| {
            let documents = claim.document.as_ref().zip(other.document.as_ref());
            documents.is_some_and(|((meaning, ours), (_, theirs))| !meaning.is_same(ours, theirs))
        };
        let configured = self.configured.range((grant.clone(), 0)..=(grant.clone(), usize::MAX));
        let is_configured_twice = configured.into_iter().any(|(_, count)| *count > 1);
        if matches!(grant.link, Link::Statement { .. })
            && (is_configured_twice || claims.iter().any(|one| differs(&one)))
        {
            let detail = format!(
                "{} is one of them. A statement has one owner, so give each its own Sid.",
                (context.name)(&claim.by, grant)
            );
            found = Some(Diagnostic::error(format!("Two resources claim {grant}"), detail));
        } else if let Some(other) = claims.iter().find(differs) {
            let one = (context.name)(&claim.by, grant);
            let other = (context.name)(&other.by, grant);
            found = Some(Diagnostic::error(
                format!("Two resources want different documents as {grant}"),
                format!(
                    "{one} and {other} would overwrite each other. Merge the two documents into one resource, or give one of them another name."
                ),
            ));
        }
        claims.push(claim);
        found
    }

    pub(crate) fn remove(&mut self, grant: &Grant, removal: Removal, context: &Context<'_>) -> Option<Diagnostic> {
        let claims = self.claims.get(grant).into_iter().flatten();
        let found = gravest(claims.filter_map(|claim| clash(grant, &removal, claim, context)));
        self.removals.entry(grant.clone()).or_default().push(removal);
        found
    }

    /// Whether stock, applying these plans, would remove a grant that we would keep, such as one that another resource
    /// holds in a shared set. `reads_were_filtered` says that a refresh has left such grants out.
    pub(crate) fn need_us(&self, ledger: &Ledger, reads_were_filtered: bool) -> bool {
        let rows =
            |grant| ledger.possible_holders(grant).filter(|holder| holder.is_sure() && holder.row.is_some()).count();
        let would_stay = |(grant, removals): (_, &Vec<Removal>)| {
            let is_shared = reads_were_filtered && removals.iter().any(|removal| removal.style == Style::Shared);
            self.claims.contains_key(grant) || rows(grant) > removals.len() || is_shared
        };
        // The destroy of a tainted or force-replaced resource gets no plan call. Only its create shows.
        let may_replace = |(grant, claims): (_, &Vec<Claim>)| {
            claims.iter().any(|claim| claim.is_new && claim.by.party.id.is_empty()) && rows(grant) > 0
        };
        self.removals.iter().any(would_stay) || self.claims.iter().any(may_replace)
    }
}

fn gravest(found: impl Iterator<Item = Diagnostic>) -> Option<Diagnostic> {
    found.max_by_key(|one| one.is_error)
}

fn clash(grant: &Grant, removal: &Removal, claim: &Claim, context: &Context<'_>) -> Option<Diagnostic> {
    const RUN: &str = "Or let `steadyiam run` serve both, and they share it.";
    let (is_error, remedy) = match (removal.style, context.can_share) {
        _ if !removal.is_certain => return None,
        (Style::Exclusive | Style::Allowlist, _) => {
            (true, "List it in the first, which owns the whole set, or remove the second.".to_owned())
        }
        (Style::Shared, false) => (
            true,
            format!(
                "The first owns the whole set. List everything in it, or use one attachment resource for each pair. For a rename, add a moved block. {RUN}"
            ),
        ),
        (Style::Additive, false) if claim.is_new => {
            (false, format!("It may lapse for a moment. For a rename, add a moved block. {RUN}"))
        }
        (Style::Additive, false) => (
            true,
            format!(
                "Take the first out of the state with a removed block or `state rm`, which leaves the grant. {RUN}"
            ),
        ),
        (Style::Shared, true) if !claim.shows_in_state => {
            (false, "It will stay. List it in both, so that it stops showing as a change.".to_owned())
        }
        (Style::Additive | Style::Shared, true) => return None,
    };
    let remover = (context.name)(&removal.by, grant);
    let holder = (context.name)(&claim.by, grant);
    let detail = format!("{remover} would remove it, but {holder} wants it. {remedy}");
    Some(Diagnostic { is_error, ..Diagnostic::error(format!("Two resources disagree about {grant}"), detail) })
}
