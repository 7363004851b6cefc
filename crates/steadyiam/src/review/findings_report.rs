//! Findings as lines. The first says whether the plan may be approved.

use anstyle::{AnsiColor, Style};
use steadyiam_access::Severity;

use super::findings::{Cause, Findings, Reported};
use crate::render::Line;

/// The causes that one finding lists. The JSON has them all.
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
            Severity::Critical | Severity::High => AnsiColor::Red,
            Severity::Unknown | Severity::Medium => AnsiColor::Yellow,
            Severity::Low => AnsiColor::Green,
        };
        let caused = (!self.causes.is_empty())
            .then(|| format!("Caused by {}", first_few(self.causes.iter().map(Cause::words).collect())));
        let details = self.details.iter().cloned().chain(caused).map(|line| (Style::new(), format!("  {line}")));
        let headline = format!("{}: {}", self.severity.name().to_uppercase(), self.summary);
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

    /// In our own words only.
    pub(super) fn verdict(&self) -> String {
        let count = |severity: Severity| self.planned.iter().filter(|one| one.severity == severity).count();
        let counts = SEVERITIES.into_iter().filter(|severity| count(*severity) > 0);
        let counts =
            Vec::from_iter(counts.map(|severity| format!("{} {}", count(severity), severity.name()))).join(", ");
        let answer = match self.planned.first().map(|one| one.severity) {
            Some(Severity::Critical | Severity::High) => "Do not approve this plan without a close look.",
            Some(Severity::Unknown) => "Part of this plan could not be evaluated, and could be grave.",
            Some(Severity::Medium) => "This plan gives more access, but nothing grave.",
            Some(Severity::Low) => "This plan only takes access away.",
            None => "This plan changes nobody's access, as far as that is in view.",
        };
        let findings = if counts.is_empty() { String::new() } else { format!(" Findings: {counts}.") };
        let drift = if self.drift.is_empty() { String::new() } else { format!(" Drift: {}.", self.drift.len()) };
        format!("{answer}{findings}{drift}")
    }
}
