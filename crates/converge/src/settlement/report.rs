//! What the end of an apply tells the user. Pure.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use steadyiam_catalog::Grant;
use steadyiam_terraform::{Diagnostic, printable};

use super::carry_out::StepOutcome;
use super::decide::Item;
use crate::journal::Entry;
use crate::run::how_to_dismiss;

#[derive(Default)]
pub struct Report {
    pub paragraphs: Vec<String>,
    /// Something that this apply's plan showed or announced has not been done.
    pub is_incomplete: bool,
}

fn with_reason(entry: &Entry, why: &str) -> String {
    format!("{entry}: {}", why.replace('\n', " "))
}

impl Report {
    pub(super) fn and(mut self, other: Self) -> Self {
        self.paragraphs.extend(other.paragraphs);
        Self { is_incomplete: self.is_incomplete || other.is_incomplete, ..self }
    }

    pub(super) fn list(&mut self, heading: &str, lines: impl IntoIterator<Item = impl Display>, advice: &str) {
        let mut lines = Vec::from_iter(lines.into_iter().map(|line| format!("  {}", printable(&line.to_string()))));
        lines.dedup();
        if !lines.is_empty() {
            self.paragraphs.push(format!("{heading}:\n{}\n{advice}", lines.join("\n")).trim_end().to_owned());
        }
    }

    /// Adds a paragraph for each warning that no reply to core has carried.
    pub(super) fn with_warnings(mut self, warnings: Vec<Diagnostic>) -> Self {
        self.paragraphs.extend(warnings.iter().map(Diagnostic::to_string));
        self
    }

    pub(super) fn unsettled(debts: &[(Entry, String)], file: Option<&Path>) -> Self {
        let mut report = Self { paragraphs: Vec::new(), is_incomplete: !debts.is_empty() };
        let advice = format!(
            "The next plan names them again, and says what its apply will do. {}",
            file.map(how_to_dismiss).unwrap_or_default()
        );
        let lines = debts.iter().map(|(entry, why)| with_reason(entry, why));
        report.list("this apply was to remove these, and they are still in place", lines, &advice);
        report
    }

    /// `closed` is the journal's new file, if anything remains.
    pub(super) fn of(
        done: &[(&Item, StepOutcome)],
        carried_off: &BTreeSet<Grant>,
        closed: io::Result<Option<PathBuf>>,
    ) -> Self {
        let file = closed.as_ref().ok().and_then(Option::as_deref);
        let dismissal = file.map(how_to_dismiss).unwrap_or_default();
        let with = |is_own, wanted: StepOutcome| {
            done.iter()
                .filter(move |(item, outcome)| item.is_own == is_own && *outcome == wanted)
                .map(|(item, _)| &item.entry)
        };
        let kept = |is_own| {
            done.iter().filter(move |(item, _)| item.is_own == is_own).filter_map(|(item, outcome)| match outcome {
                StepOutcome::Kept(Some(why)) => Some((item.entry.clone(), why.clone())),
                _ => None,
            })
        };
        let (owed, made): (Vec<_>, Vec<_>) =
            with(false, StepOutcome::Left).partition(|entry| matches!(entry, Entry::Debt(_)));
        let mut report = Self::default();
        report.list("no resource holds these any more, so they were removed", with(true, StepOutcome::Removed), "");
        report.list(
            "deleted what an interrupted apply left, and no resource wants",
            with(false, StepOutcome::Removed),
            "",
        );
        report.list(
            "no resource holds these, and they were left",
            made,
            "If an interrupted apply made them, import or delete them.",
        );
        let advice = format!(
            "The state has been written or moved since, so they were left. Remove them by hand if nothing wants them. {dismissal}"
        );
        report.list("an earlier apply was to remove these, and no resource holds them", owed, &advice);
        report.list(
            "these have been changed since an apply was interrupted, so they were left",
            with(false, StepOutcome::Changed),
            "No resource here holds them. Remove them by hand if nothing wants them.",
        );
        let lines = kept(false).map(|(entry, why)| with_reason(&entry, &why));
        report.list(
            "a leftover of an interrupted apply remains",
            lines,
            &format!("The next full apply tries again. {dismissal}"),
        );
        let advice = "Their resources still give the old name. Correct that, or remove these by hand.";
        report.list("a renamed user or group took these along, and no resource holds them", carried_off, advice);
        if let Err(error) = &closed {
            report.paragraphs.push(format!(
                "the journal in the data folder cannot be cleared, so the next run may name finished work: {error}"
            ));
        }
        report.and(Self::unsettled(&Vec::from_iter(kept(true)), file))
    }
}
