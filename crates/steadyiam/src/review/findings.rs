//! The findings of a plan and of its drift, ready to be shown: with their places, and without secrets.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value as Json, json};
use steadyiam_access::{Finding, Inventory, Kind, Moment, Origin, OutlineCache, Severity, caveat_on_bare, review};
use steadyiam_converge::{digest, verdict};
use steadyiam_policy::access::Request;
use steadyiam_policy::access::layered::Level;
use steadyiam_policy::{Policy, Service, fingerprint};

use super::paths;
use crate::render::{cited_json, cited_words};
use crate::rules_file::{RulesFile, Waiver};
use crate::sources::evaluator::SourceEvaluator;
use crate::sources::{Gathered, PlanView, Secrets, SourceFile};

/// The most services that a summary of gains names. The JSON has them all.
const MOST_SERVICES: usize = 6;

/// What a plan is reviewed against: other stacks, looked-up policies and the team's rules.
pub(crate) struct ReviewInputs {
    pub(crate) others: Vec<SourceFile>,
    pub(crate) lookup: bool,
    pub(crate) rules: RulesFile,
}

pub(super) struct Cause {
    pub(super) address: String,
    /// The file and the line. A resource that is no longer configured has none.
    pub(super) place: Option<(String, usize)>,
}

pub(super) struct Reported {
    pub(super) id: String,
    pub(super) severity: Severity,
    pub(super) kind: Kind,
    pub(super) summary: String,
    pub(super) causes: Vec<Cause>,
    /// The lines below the summary: the path, the example, the gains and the deciding statement.
    pub(super) details: Vec<String>,
    /// The finding's path as a Mermaid diagram. Empty if it has no path.
    pub(super) diagram: String,
    /// The waiver for this finding's id, even if it has ended.
    pub(super) waiver: Option<Waiver>,
    pub(super) json: Json,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) planned: Vec<Reported>,
    pub(super) drift: Vec<Reported>,
    /// Each caveat's text, with the addresses that it is about.
    pub(super) caveats: Vec<(&'static str, Vec<String>)>,
}

pub(super) fn survey() -> OutlineCache {
    OutlineCache::at(jiff::Timestamp::now().as_second())
}

impl Findings {
    /// The plan's own findings that are not waived.
    pub(super) fn unwaived(&self) -> impl Iterator<Item = &Reported> {
        self.planned.iter().filter(|one| !one.is_waived())
    }

    pub(super) fn of(view: &PlanView<'_>, ReviewInputs { others, lookup, rules }: &ReviewInputs) -> Result<Self> {
        let mut gathered = Gathered::from(Some(view), others)?;
        let moments = [Moment::After, Moment::Before, Moment::Stored];
        let estates = gathered.estates(&moments[..if gathered.inventory.has_drift() { 3 } else { 2 }], *lookup)?;
        let (survey, secrets) = (survey(), &gathered.secrets);
        let reported = |at: usize| {
            let mut found = estates
                .get(at + 1)
                .map_or(Vec::new(), |before| review(before, &estates[at], moments[at], &rules.rulebook, &survey));
            note_outcomes(&mut found, &gathered.inventory);
            Vec::from_iter(
                found.iter().map(|finding| Reported::of(finding, moments[at], view.evaluator, secrets, rules)),
            )
        };
        let mut findings = Self { planned: reported(0), drift: reported(1), caveats: gathered.inventory.caveats() };
        findings.caveats.extend(caveat_on_bare(&estates[1], &estates[0]));
        if view.plan.errored {
            // This finding cannot be waived. Its id is the same in every plan, so one waiver would pass every failed
            // plan.
            let failed = Reported::of(&Finding::of_failed_plan(), Moment::After, None, secrets, &RulesFile::default());
            findings.planned.insert(findings.planned.partition_point(|one| one.severity < Severity::Unknown), failed);
        }
        findings.planned.sort_by_key(Reported::is_waived);
        // The process is about to end, and freeing a large estate is slow.
        std::mem::forget((estates, survey, gathered));
        Ok(findings)
    }
}

impl Reported {
    pub(super) fn is_waived(&self) -> bool {
        self.waiver.as_ref().is_some_and(|waiver| !waiver.has_ended)
    }

    pub(super) fn of(
        finding: &Finding,
        moment: Moment,
        evaluator: Option<&SourceEvaluator<'_>>,
        secrets: &Secrets,
        rules: &RulesFile,
    ) -> Self {
        let cause = |origin: &Rc<Origin>| Cause {
            address: origin.address.to_string(),
            place: evaluator.and_then(|evaluator| evaluator.place(&origin.address, origin.attribute)),
        };
        let causes = Vec::from_iter(finding.origins.iter().map(cause));
        let summary = secrets.hide(&finding.summary(moment));
        let example = match finding.kind {
            Kind::Loss | Kind::Lockout => "No longer allowed",
            _ if moment == Moment::Stored => "Allowed",
            _ => "Now allowed",
        };
        let shown = finding.example.iter().map(|request| (example, request));
        let shown = shown.chain(finding.unbarred.iter().map(|request| ("No longer held back", request))).take(1);
        let details = shown.map(|(label, request)| format!("{label}: {}", verdict::in_words(request)));
        let details = finding.path.iter().flat_map(paths::lines).chain(details).chain(gains_in_words(finding));
        let details = details.chain(finding.note.iter().map(|note| format!("Note: {note}")));
        let details = details.chain(finding.statement.iter().map(|cited| format!("Decided by {}", cited_words(cited))));
        let request = |request: &Option<Request>| request.as_ref().map(verdict::request_json);
        let private = secrets.hide_in(&json!({
            "principal": finding.principals.first(), "resource": finding.resources.first(), "example": request(&finding.example),
            "principals": finding.principals, "resources": finding.resources, "undenied": request(&finding.unbarred),
            "statement": finding.statement.as_ref().map(cited_json), "path": paths::json(finding.path.as_ref()),
            "note": finding.note,
        }));
        let id = id_of(finding, &private, secrets);
        let waiver = rules.waiver(&id).cloned();
        let locations = causes.iter().map(|Cause { address, place }| {
            let (file, line) = place.clone().unzip();
            json!({"address": address, "file": file, "line": line})
        });
        let (file, line) = causes.iter().find_map(|cause| cause.place.clone()).unzip();
        let mut json = json!({
            "id": id, "severity": finding.severity.name(), "kind": finding.kind.name(), "summary": summary,
            "addresses": Json::from_iter(causes.iter().map(|cause| cause.address.as_str())), "file": file, "line": line,
            "locations": Json::from_iter(locations), "sensitive": finding.is_sensitive, "waived": waiver.as_ref().is_some_and(|waiver| !waiver.has_ended),
            "waiver": waiver.as_ref().map(|waiver| json!({"reason": waiver.reason, "until": waiver.until.to_string()})),
            "gains": gains_json(finding),
        });
        json.as_object_mut().into_iter().for_each(|json| json.extend(private.as_object().cloned().unwrap_or_default()));
        let details = details.map(|line| secrets.hide(&line)).collect();
        let diagram = finding.path.as_ref().map(|path| paths::diagram(path, secrets)).unwrap_or_default();
        Self { id, severity: finding.severity, kind: finding.kind, summary, causes, details, diagram, waiver, json }
    }
}

/// A guardrail's finding cites the old Deny, which is the same however far the plan weakens it. Without the outcome in
/// its id, a waiver for a small change would also pass the Deny's removal.
fn note_outcomes(findings: &mut [Finding], inventory: &Inventory) {
    let is_guardrail = |finding: &Finding| finding.kind == Kind::Guardrail;
    let causes = findings.iter().filter(|one| is_guardrail(one)).flat_map(|one| &one.origins);
    let outcomes = inventory.outcomes(&causes.map(|origin| &*origin.address).collect());
    for finding in findings.iter_mut().filter(|one| is_guardrail(one)) {
        finding.outcome =
            finding.origins.iter().filter_map(|one| outcomes.get(&*one.address)).flatten().cloned().collect();
        finding.outcome.sort();
    }
}

fn gains_json(finding: &Finding) -> Json {
    let counts =
        |levels: BTreeMap<Level, usize>| Json::from_iter(levels.into_iter().map(|(level, n)| (level.name(), n)));
    finding.gains().into_iter().map(|(service, levels)| (service, counts(levels))).collect()
}

/// Counts of the gained actions, such as `s3: 2 write, 5 read`, with the gravest levels first. `None` for a single
/// action, which the example shows already.
fn gains_in_words(finding: &Finding) -> Option<String> {
    let mut all = Vec::from_iter(finding.gains());
    all.iter().flat_map(|(_, levels)| levels.values()).sum::<usize>().checked_sub(2)?;
    all.sort_by_key(|(_, levels)| levels.keys().next().copied());
    let more = all.split_off(all.len().min(MOST_SERVICES)).len();
    let words = all.iter().map(|(service, levels)| {
        let counts = Vec::from_iter(levels.iter().map(|(level, count)| format!("{count} {}", level.name())));
        format!("{service}: {}", counts.join(", "))
    });
    let words = Vec::from_iter(words.chain((more > 0).then(|| format!("and {more} more"))));
    Some(format!("New actions: {}", words.join("; ")))
}

/// A stable id for waivers: a digest of the finding's subjects, its wording, its deciding statement and any outcome. Lines and
/// examples are left out, since they change with the rest of a stack. Addresses count only if no statement is cited.
fn id_of(finding: &Finding, shown: &Json, secrets: &Secrets) -> String {
    let mut subjects = Vec::from_iter(finding.subjects.iter().map(|subject| secrets.hide(subject)));
    subjects.sort();
    let statement = json!({"Statement": [&shown["statement"]["statement"]]}).to_string();
    let statement = Policy::parse(&statement).map(|policy| fingerprint(&policy, Service::Resource));
    let what = if finding.kind == Kind::Unknown { String::new() } else { secrets.hide(&finding.predicate) };
    let unknown = Vec::from_iter(
        finding.origins.iter().filter(|_| shown["statement"]["statement"].is_null()).map(|origin| &*origin.address),
    );
    let parts = json!([finding.kind.name(), finding.severity.name(), subjects, what, statement.ok(), unknown]);
    let parts =
        if finding.outcome.is_empty() { parts } else { json!([parts, secrets.hide(&finding.outcome.concat())]) };
    digest(&parts.to_string()).chars().filter(char::is_ascii_alphanumeric).take(12).collect()
}
