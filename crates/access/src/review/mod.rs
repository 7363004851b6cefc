//! What changes between two estates, by principal and by resource.
//!
//! A request's answer can change only if the caller's side does, or the resource's. Each side is searched alone, and
//! whatever is found is then put to both.

mod comparison;
mod credentials;
mod escalation;
mod finding;
mod memberships;
mod organisation;
mod principals;
mod resources;

use crate::estate::Estate;
use crate::inventory::Moment;
use crate::paths::OutlineCache;
use crate::rulebook::Rulebook;
use crate::standing::{Assessed, assess};
use comparison::{Comparison, NEW};
pub use finding::{Finding, Kind, Severity};
pub use memberships::caveat_on_bare;

/// A description of one estate. Its findings are not merged, so each has one subject.
pub struct Audit {
    pub principals: Vec<Assessed>,
    /// What is open to the public or to other accounts.
    pub exposure: Vec<Finding>,
    pub broken_rules: Vec<Finding>,
}

/// Describes an estate by reviewing it against an empty one: all that it has counts as gained.
pub fn audit(estate: &Estate, rulebook: &Rulebook, survey: &OutlineCache) -> Audit {
    let nothing = Estate::default();
    let comparison = Comparison::new([&nothing, estate], Moment::Stored, rulebook, survey);
    let principals = assess(estate, comparison.escalation.sure(NEW), comparison.escalation.possible(NEW));
    let mut broken_rules = principals::broken_rules(&comparison);
    let [exposure, of_resources] = resources::audit(&comparison);
    broken_rules.extend(of_resources);
    let [exposure, broken_rules] = [exposure, broken_rules].map(finding::sorted);
    Audit { principals, exposure, broken_rules }
}

/// The findings between two estates, the gravest first. `after` is the estate at `moment`, which is [`Moment::After`]
/// for a plan's own changes and [`Moment::Before`] for drift.
pub fn review(
    before: &Estate,
    after: &Estate,
    moment: Moment,
    rulebook: &Rulebook,
    survey: &OutlineCache,
) -> Vec<Finding> {
    let comparison = Comparison::new([before, after], moment, rulebook, survey);
    let mut all = principals::review(&comparison);
    all.extend(principals::broken_rules(&comparison));
    all.extend(resources::review(&comparison, &all));
    all.extend(organisation::review(&comparison));
    all.extend(credentials::review(&comparison));
    all.extend(memberships::review(&comparison));
    for (had, has, severity, kind, predicate) in [
        (
            before,
            after,
            Severity::Medium,
            Kind::Gain,
            "will grant something in a system of permissions that is not evaluated",
        ),
        (after, before, Severity::Low, Kind::Loss, "will no longer grant anything"),
    ] {
        for (_, origin) in has.unevaluated.iter().filter(|(grant, _)| !had.unevaluated.contains_key(*grant)) {
            let (subjects, origins) = (vec![format!("the resource {}", origin.address)], vec![origin.clone()]);
            all.push(Finding { subjects, origins, ..Finding::new(severity, kind, predicate) });
        }
    }
    finding::grouped(all)
}
