//! Findings on what protects a resource: its Denies, its public access block and its conditions on callers. Also on a
//! key that nobody is left to manage.

use steadyiam_catalog::implied::BlockFlags;
use steadyiam_catalog::is_stand_in_account;
use steadyiam_policy::access::layered::{Given, Term};
use steadyiam_policy::access::{Answer, Callers};

use super::Review;
use crate::document::Safeguard;
use crate::estate::{Block, ResourceKind};
use crate::review::comparison::{NEW, OLD, lacking};
use crate::review::finding::{Finding, Kind, Severity};
use crate::rules::{Reading, Side, Unseen};

/// A finding on the flags of a public access block that are turned off. Where the old block is not in view, every flag
/// may have been on.
pub(super) fn lifted(old: Option<&Block>, new: Option<&Block>) -> Option<Finding> {
    let [had, has] =
        [old.map_or([new.is_some(); 4], |old| old.flags.all()), new.map_or([false; 4], |new| new.flags.all())];
    let off = Vec::from_iter((0..4).filter(|flag| had[*flag] && !has[*flag]).map(|flag| BlockFlags::NAMES[flag]));
    let finding = Finding::new(Severity::High, Kind::Guardrail, format!("will have {} off", off.join(", ")));
    let origins = new.into_iter().chain(old).map(|block| block.origin.clone()).collect();
    (!off.is_empty()).then_some(Finding { origins, ..finding })
}

impl Review<'_, '_> {
    pub(super) fn weakened_deny(&self) -> Option<Finding> {
        self.changed(OLD).iter().find(|held| held.document.read().is_ok_and(|read| read.denies))?;
        let [had, has] = [OLD, NEW].map(|at| Reading::PLAIN.denies(&self.grants[at]));
        let term = had & !has;
        let request = match self.ask(term.clone(), Callers::All) {
            Answer::No => return None,
            Answer::Unknown(why) => return Some(Finding::unknown("a change to a Deny", &why)),
            Answer::Yes(request) => *request,
        };
        Some(Finding {
            unbarred: Some(request),
            ..Finding::new(Severity::High, Kind::Guardrail, "will have a weaker Deny")
        })
    }

    pub(super) fn dropped_safeguard(&self) -> Option<Finding> {
        let safeguards = [
            (Safeguard::ExternalId, Kind::Guardrail, "will no longer ask for an external id"),
            (Safeguard::SecondFactor, Kind::Guardrail, "will no longer ask for MFA"),
            (Safeguard::Source, Kind::CrossAccount, "will admit a service on behalf of any account"),
        ];
        safeguards.into_iter().find_map(|(safeguard, kind, predicate)| {
            self.grants[OLD].iter().find(|held| held.document.without(safeguard).is_some())?;
            let term = self.admits(NEW, Reading::PLAIN)
                & !self.admits(OLD, Reading::PLAIN)
                & self.admits(OLD, Reading::without(safeguard));
            let ask = |given: Given| self.ask_given(term.clone(), &given, Callers::All).witness().cloned();
            let request = lacking(safeguard, &self.given).into_iter().find_map(ask)?;
            Some(Finding::new(Severity::High, kind, predicate).showing(&request))
        })
    }

    pub(super) fn lockout(&self) -> Option<Finding> {
        let owner = &self.latest().owner;
        let callers = if is_stand_in_account(owner) { Term::OfAws } else { Term::InAccounts(vec![owner.clone()]) };
        let administering = |at: usize| {
            let target = self.targets[at].as_ref()?;
            let allowed = Side::unseen(Unseen::Privileged).allowed_on(target, &target.resource.owner, Reading::PLAIN);
            Some(self.ask(allowed & callers.clone() & Term::Actions(vec!["kms:PutKeyPolicy".to_owned()]), Callers::All))
        };
        let is_locked =
            self.latest().kind == ResourceKind::Key && self.latest().has_document && administering(NEW)? == Answer::No;
        let before = is_locked.then(|| administering(OLD)).filter(|before| *before != Some(Answer::No))?;
        let finding = Finding::new(Severity::High, Kind::Lockout, "will have nobody who can change its policy");
        Some(Finding { example: before.and_then(|answer| answer.witness().cloned()), ..finding })
    }
}
