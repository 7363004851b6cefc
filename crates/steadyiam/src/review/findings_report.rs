//! Findings as lines of text, and the opening verdict on whether the plan may be approved.

use anstyle::{AnsiColor, Style};
use steadyiam_access::Severity;

use super::findings::{Cause, Findings, Reported};
use crate::render::Line;
use crate::rules_file::Waiver;

/// The most causes that one finding lists. The JSON has them all.
const MOST_CAUSES: usize = 5;
const SEVERITIES: [Severity; 5] =
    [Severity::Critical, Severity::High, Severity::Unknown, Severity::Medium, Severity::Low];

pub(super) const DRIFT: &str = "Changed outside this plan. These fail no severity gate.";

fn first_few(mut all: Vec<String>) -> String {
    let more = all.split_off(all.len().min(MOST_CAUSES)).len();
    all.extend((more > 0).then(|| format!("and {more} more")));
    all.join(", ")
}

impl Cause {
    fn words(&self) -> String {
        self.place.as_ref().map_or(self.address.clone(), |(file, line)| format!("{} ({file}:{line})", self.address))
    }
}

impl Reported {
    pub(super) fn lines(&self) -> Vec<Line> {
        let colour = match self.severity {
            _ if self.is_waived() => AnsiColor::Cyan,
            Severity::Critical | Severity::High => AnsiColor::Red,
            Severity::Unknown | Severity::Medium => AnsiColor::Yellow,
            Severity::Low => AnsiColor::Green,
        };
        let caused = (!self.causes.is_empty())
            .then(|| format!("Caused by {}", first_few(self.causes.iter().map(Cause::words).collect())));
        let waiver = self.waiver.as_ref().map(|Waiver { reason, until, has_ended, .. }| match has_ended {
            true => format!("Its waiver ended on {until}: {reason}"),
            false => format!("Waived until {until}: {reason}"),
        });
        let id = (self.severity != Severity::Low).then(|| format!("Id: {}", self.id));
        let details = self.details.iter().cloned().chain(caused).chain(waiver).chain(id);
        let details = details.map(|line| (Style::new(), format!("  {line}")));
        let waived = if self.is_waived() { ", WAIVED" } else { "" };
        let headline = format!("{}{waived}: {}", self.severity.name().to_uppercase(), self.summary);
        [(colour.on_default().bold(), headline)].into_iter().chain(details).collect()
    }
}

impl Findings {
    pub(super) fn caveat_lines(&self) -> Vec<Line> {
        let line = |(what, addresses): &(&str, Vec<String>)| {
            (AnsiColor::Yellow.on_default(), format!("! {what}: {}", first_few(addresses.clone())))
        };
        self.caveats.iter().map(line).collect()
    }

    /// The report's first line. It quotes nothing from the plan, so it is safe outside a Markdown fence.
    pub(super) fn verdict(&self) -> String {
        let count = |severity: Severity| self.unwaived().filter(|one| one.severity == severity).count();
        let counts = SEVERITIES.into_iter().filter(|severity| count(*severity) > 0);
        let counts =
            Vec::from_iter(counts.map(|severity| format!("{} {}", count(severity), severity.name()))).join(", ");
        let waived = self.planned.len() - self.unwaived().count();
        let answer = match self.unwaived().next().map(|one| one.severity) {
            Some(Severity::Critical | Severity::High) => "Do not approve this plan without a close look.",
            Some(Severity::Unknown) => "Part of this plan could not be evaluated, and could be grave.",
            _ if waived > 0 => "Apart from what is waived, this plan has nothing grave.",
            Some(Severity::Medium) => "This plan gives more access, but nothing grave.",
            Some(Severity::Low) => "This plan only takes access away.",
            None => "This plan changes nobody's access, as far as that is in view.",
        };
        let findings = if counts.is_empty() { String::new() } else { format!(" Findings: {counts}.") };
        let drift = if self.drift.is_empty() { String::new() } else { format!(" Drift: {}.", self.drift.len()) };
        let waived = if waived == 0 { String::new() } else { format!(" Waived: {waived}.") };
        format!("{answer}{findings}{waived}{drift}")
    }
}
