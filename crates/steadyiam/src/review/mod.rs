//! What a plan does to access.

mod gravity;
mod links;
mod others;
mod plan;
mod policies;
mod predict;
mod references;
mod report;

use steadyiam_converge::run::Named;
use steadyiam_terraform::plan::Plan;

pub(crate) use gravity::FailOn;
use links::Link;
use others::Other;
pub(crate) use plan::read_plan;
use policies::Reviewed;
use predict::Predictor;

pub(crate) struct Review {
    /// The gravest first.
    policies: Vec<Reviewed>,
    links: Vec<Link>,
    others: Vec<Other>,
    /// What earlier applies left, which only a saved plan in its own stack can show.
    leftovers: Vec<Named>,
    /// The plan failed half-way, so it lacks changes.
    incomplete: bool,
}

impl Review {
    pub(crate) fn of(plan: &Plan, leftovers: Vec<Named>) -> Self {
        let predictor = Predictor::new(plan);
        let mut policies = policies::review(plan, &predictor);
        policies.sort_by_key(|one| (one.exposure.is_none(), one.exposure, one.gravity().is_none(), one.gravity()));
        Self {
            policies,
            links: links::review(plan, &predictor),
            others: others::review(plan, &predictor),
            leftovers,
            incomplete: plan.errored,
        }
    }

    /// Drift that the plan puts right does not count: failing for it would block its own repair.
    pub(crate) fn gravest(&self) -> Option<FailOn> {
        let of_policies = self.policies.iter().filter(|one| !one.reverted).filter_map(Reviewed::gravity);
        let of_links = self.links.iter().map(|link| if link.gains { FailOn::More } else { FailOn::Change });
        of_policies
            .chain(of_links)
            .chain(self.others.iter().filter_map(|other| other.gravity))
            .chain(self.leftovers.first().map(|_| FailOn::Change))
            .chain(self.incomplete.then_some(FailOn::Unknown))
            .min()
    }
}
