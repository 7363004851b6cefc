//! What a plan does to access: the findings over all layers, and each policy and link taken alone. The reports of
//! `review` and `access` are made here.

mod audit;
mod change_kind;
mod findings;
mod findings_report;
mod gravity;
mod judgement;
mod links;
mod lookups;
mod note;
mod others;
mod owned_statements;
mod paths;
mod policies;
mod report;
mod sarif;

use anyhow::Result;
use steadyiam_access::{Kind, Severity};
use steadyiam_converge::run::NamedLeftover;
use steadyiam_terraform::evaluate::Source;
use steadyiam_terraform::plan::Plan;

use crate::sources::{PlanView, with_deep_stack};
pub(crate) use audit::Audit;
use findings::Findings;
pub(crate) use findings::ReviewInputs;
use gravity::FailOn;
pub(crate) use gravity::Gate;
use links::Link;
pub(crate) use note::print_note;
use others::Other;
use policies::Reviewed;

pub(crate) struct Review {
    findings: Findings,
    /// The gravest first.
    policies: Vec<Reviewed>,
    links: Vec<Link>,
    others: Vec<Other>,
    /// What interrupted applies left behind. Only a saved plan, read in its own stack, can show that.
    leftovers: Vec<NamedLeftover>,
    /// The plan failed half-way, so it lacks changes.
    incomplete: bool,
    /// A file of the root module, for SARIF results that have no file of their own.
    anchor: Option<String>,
}

impl Review {
    /// Without `inputs`, no findings are made.
    pub(crate) fn of(
        plan: &Plan,
        source: Option<Source>,
        leftovers: Vec<NamedLeftover>,
        inputs: Option<ReviewInputs>,
    ) -> Result<Self> {
        with_deep_stack(move || {
            PlanView::with(
                plan,
                source.as_ref(),
                |view @ &PlanView { plan, predictor, evaluator, sensitive_policies, .. }| {
                    let mut policies = policies::review(plan, predictor, evaluator, sensitive_policies);
                    policies.sort_by_key(|one| {
                        (one.exposure.is_none(), one.exposure, one.verdict_gravity().is_none(), one.verdict_gravity())
                    });
                    let (links, others) =
                        (links::review(plan, predictor, evaluator), others::review(plan, predictor, evaluator));
                    let findings = inputs.map(|inputs| Findings::of(view, &inputs)).transpose()?;
                    let anchor =
                        source.as_ref().and_then(|source| source.configuration.first_of_root().map(str::to_owned));
                    Ok(Self {
                        findings: findings.unwrap_or_default(),
                        policies,
                        links,
                        others,
                        leftovers,
                        incomplete: plan.errored,
                        anchor,
                    })
                },
            )
        })
    }

    pub(crate) fn meets(&self, gate: Gate) -> bool {
        let has = |bar: Severity| {
            self.findings.unwaived().any(|one| one.severity <= bar || one.severity == Severity::Unknown)
        };
        let reaches = |bar: FailOn| self.gravest().is_some_and(|found| found <= bar);
        match gate {
            Gate::Critical => has(Severity::Critical),
            Gate::High => has(Severity::High),
            Gate::Medium => has(Severity::Medium),
            Gate::More => reaches(FailOn::More),
            Gate::Unknown => reaches(FailOn::Unknown),
            Gate::Change => reaches(FailOn::Change),
        }
    }

    pub(crate) fn sarif(&self) -> serde_json::Value {
        sarif::sarif(&self.findings, self.anchor.as_deref())
    }

    /// The gravest change in the plan. Drift that the plan reverts does not count, since failing would block its
    /// repair.
    fn gravest(&self) -> Option<FailOn> {
        let of_policies = self.policies.iter().filter(|one| !one.reverted).filter_map(Reviewed::gravity);
        let of_links = self.links.iter().map(|link| if link.gains { FailOn::More } else { FailOn::Change });
        // These findings mean more access or a weaker Deny, though no single policy may show it.
        let of_findings = self.findings.unwaived().filter_map(|one| match one.kind {
            Kind::Admin | Kind::Path | Kind::Public | Kind::CrossAccount | Kind::Guardrail | Kind::Rule => {
                Some(FailOn::More)
            }
            _ => None,
        });
        of_policies
            .chain(of_findings)
            .chain(of_links)
            .chain(self.others.iter().filter_map(|other| other.gravity))
            .chain(self.leftovers.first().map(|_| FailOn::Change))
            .chain(self.incomplete.then_some(FailOn::Unknown))
            .min()
    }
}
