//! Changes that bear on access, but have no policy to compare. They are named, so that none passes in silence.

use steadyiam_catalog::{AccessImpact, spec};
use steadyiam_terraform::Value;

use super::gravity::FailOn;
use crate::sources::evaluator::SourceEvaluator;
use crate::sources::predict::Predictor;
use steadyiam_terraform::plan::{Plan, ResourceChange};

pub(super) struct Other {
    pub(super) address: String,
    pub(super) what: &'static str,
    /// `None` for a remark that fails no gate.
    pub(super) gravity: Option<FailOn>,
}

fn judge(
    resource: &ResourceChange,
    predictor: &Predictor<'_>,
    evaluator: Option<&SourceEvaluator<'_>>,
) -> Option<(&'static str, Option<FailOn>)> {
    let change = &resource.change;
    let spec = spec(&resource.type_name)?;
    if spec.effect == Some(AccessImpact::Grants) {
        return Some(match change.after() {
            Some(_) => ("makes a grant, which is not evaluated", Some(FailOn::More)),
            None => ("removes a grant", Some(FailOn::Change)),
        });
    }
    if spec.effect == Some(AccessImpact::Shapes) {
        return Some(("bears on access, and is not evaluated", Some(FailOn::Unknown)));
    }
    let boundary = spec.boundary?;
    let mut after = change.after()?;
    let Some(before) = change.before() else {
        // In a plan, dynamic blocks that are not known yet look the same as no blocks.
        let may_hide = evaluator.is_none()
            && *after.value("inline_policy") == Value::Unknown
            && predictor.is_configured(resource, "inline_policy") == Some(false);
        return may_hide.then_some(("may have dynamic inline_policy blocks, which a plan does not show yet", None));
    };
    if let Some(evaluator) = evaluator.filter(|_| *after.value(boundary) == Value::Unknown) {
        after.set_value(boundary, evaluator.argument(resource, boundary, |shown| shown));
    }
    match [&before, &after].map(|object| Some(object.value(boundary)).filter(|arn| !arn.is_empty())) {
        [old, new] if old == new => None,
        [None, _] => Some(("gets a permissions boundary", Some(FailOn::Change))),
        [_, None] => Some(("loses its permissions boundary", Some(FailOn::More))),
        _ => Some(("gets another permissions boundary, which is not evaluated", Some(FailOn::Unknown))),
    }
}

pub(super) fn review(plan: &Plan, predictor: &Predictor<'_>, evaluator: Option<&SourceEvaluator<'_>>) -> Vec<Other> {
    let changing = plan.resource_changes.iter().filter(|one| one.is_changed());
    let other = |one: &ResourceChange| {
        judge(one, predictor, evaluator).map(|(what, gravity)| Other { address: one.address.clone(), what, gravity })
    };
    let mut all: Vec<Other> = changing.filter_map(other).collect();
    all.sort_by_key(|one| (one.gravity.is_none(), one.gravity));
    all
}
