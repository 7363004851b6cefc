//! Latent permissions: a principal has a step's actions, but no target in view leads to an administrator, or the step
//! can only empower someone else.

use steadyiam_policy::Arn;

use super::asking::Asker;
use super::entries::passed_to;
use super::object::{Object, PASSED_TO};
use super::steps::{Aim, Change, IdentityKind, Step, TABLE, WayIn, name_of, set_of, words_for};
use crate::estate::{ATTACHED_POLICY, Principal};

/// The service of the step's target, and how the resource field of its ARN starts, such as `role/`.
fn target_type(aim: Aim) -> Option<(&'static str, String)> {
    let noun = match aim {
        Aim::Enter(WayIn::Running(_, kind)) => return Some((words_for(kind).1, words_for(kind).2.to_owned())),
        Aim::Enter(WayIn::SignedIn(_)) => "user",
        Aim::Enter(WayIn::Federated) => "saml-provider",
        Aim::Enter(_) => "role",
        Aim::Edit(Change::Create(_) | Change::CreateEmpty(_)) => return None,
        Aim::Edit(change) => change.holder().map_or("policy", IdentityKind::noun),
    };
    Some(("iam", format!("{noun}/")))
}

impl Asker<'_> {
    /// For a principal with no path, a sentence on the first step whose actions it holds. `None` if it holds none.
    pub(super) fn latent(&self, actor: &Principal) -> Option<String> {
        let granted = self.granted(actor);
        TABLE.steps.iter().filter(|step| step.is_within(granted)).find_map(|step| self.latent_by_step(actor, step))
    }

    fn latent_by_step(&self, actor: &Principal, step: &Step) -> Option<String> {
        let (service, start) = target_type(step.aim)?;
        let is_attaching = matches!(step.aim, Aim::Edit(Change::Attach(_)));
        let named = if is_attaching { self.values(actor, ATTACHED_POLICY) } else { Vec::new() };
        let unread = named.into_iter().find(|arn| self.estate.missing_policies.contains(arn));
        // Targets in view that the actor's policies name exactly have been searched already, and are left out.
        let is_searched = |arn: &String| match step.aim {
            Aim::Enter(WayIn::Running(..)) => {
                let all = self.estate.footholds.workloads.values().flatten();
                !arn.contains('*') && all.map(|(workload, _)| &workload.arn).any(|other| other == arn)
            }
            Aim::Enter(_) => self.estate.id_of(arn).is_some(),
            Aim::Edit(_) => *arn == actor.arn && unread.is_none(),
        };
        let mut except = self.patterns(actor, set_of(&step.on_target));
        except.retain(|pattern| is_searched(&pattern.replacen("::*:", &format!("::{}:", actor.account()), 1)));
        except.extend(["role/aws-service-role/*", "role/aws-reserved/*"].map(|rest| format!("arn:*:iam::*:{rest}")));
        let account = if step.aim == Aim::Enter(WayIn::Assumed) { "*" } else { actor.account() };
        let arn = format!("arn:{}:{service}::{account}:{start}*", actor.partition());
        let object = Object { except, is_open: true, ..Object::at(&arn) };
        let objects = match step.aim {
            Aim::Enter(WayIn::Passed(service, _)) => {
                passed_to(step, service).iter().map(|name| object.clone().with(PASSED_TO, Some(name))).collect()
            }
            _ => vec![object],
        };
        let actions = objects.iter().find_map(|object| self.takes(actor, step, object))?;
        let actions = Vec::from_iter(actions.into_iter().map(name_of)).join(" and ");
        Some(match (step.aim, unread.as_deref().and_then(Arn::parse)) {
            (_, Some(arn)) => {
                format!("It holds {actions} for AWS's {}, whose text no source has; add --lookup.", arn.resource)
            }
            (Aim::Edit(Change::Revert), _) => {
                format!("It holds {actions}, but no stored version in view gives it more.")
            }
            (Aim::Edit(_), _) => {
                format!("It holds {actions}, which can empower others, but no one that it can become.")
            }
            (Aim::Enter(_), _) => format!("It holds {actions}, but no target in view leads to an administrator."),
        })
    }
}
