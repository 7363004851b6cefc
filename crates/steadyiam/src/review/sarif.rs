//! Findings in SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use steadyiam_access::{Kind, Severity};

use super::change_kind::ChangeKind;
use super::findings::{Cause, Findings, Reported};
use crate::render::escape_controls;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// GitHub accepts no more related locations for one result.
const MOST_LOCATIONS: usize = 100;
/// In the order of [`Kind::NAMES`].
const DESCRIPTIONS: [&str; 11] = [
    "Someone becomes an administrator",
    "Someone can become an administrator",
    "A resource or a role opens to anyone",
    "Another account gets in",
    "A guardrail weakens",
    "An administrator gets new credentials",
    "A key or an account is locked out",
    "Someone gains access",
    "Someone loses access",
    "A rule of the team is broken",
    "A change could not be evaluated",
];

/// Escapes a message. In SARIF, brackets make a link and braces a placeholder, and viewers also read Markdown.
fn plain(text: &str) -> String {
    let escaped = escape_controls(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    escaped.replace('{', "{{").replace('}', "}}").replace('<', "\\<")
}

fn location(Cause { address, place }: &Cause) -> Json {
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": address, "kind": "resource"}]});
    if let Some((file, line)) = place {
        let uri = utf8_percent_encode(file.trim_start_matches("./"), IN_PATH).to_string();
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
    }
    location
}

fn result(finding: &Reported, kind: ChangeKind, anchor: Option<&str>) -> Json {
    let is_drift = kind == ChangeKind::Drift;
    let level = match finding.severity {
        _ if is_drift || finding.is_waived() => "note",
        Severity::Critical | Severity::High | Severity::Unknown => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let mut causes = Vec::from_iter(&finding.causes);
    causes.sort_by_key(|cause| cause.place.is_none());
    // Code scanning refuses a result without a file. A deleted resource has none, so it gets the anchor.
    let first = causes.first().map_or((String::new(), None), |cause| (cause.address.clone(), cause.place.clone()));
    let first = Cause { address: first.0, place: first.1.or(anchor.map(|file| (file.to_owned(), 1))) };
    let related = causes.iter().skip(1).take(MOST_LOCATIONS).map(|cause| location(cause));
    let lines = [&finding.summary].into_iter().chain(&finding.details).map(|line| plain(line));
    let waiver = finding.waiver.iter().filter(|_| finding.is_waived());
    let suppressions =
        waiver.map(|waiver| json!({"kind": "external", "justification": escape_controls(&waiver.reason)}));
    json!({
        "ruleId": finding.kind.name(), "ruleIndex": finding.kind as usize, "level": level,
        "message": {"text": Vec::from_iter(lines).join("\n")},
        "locations": [location(&first)], "relatedLocations": Json::from_iter(related),
        "partialFingerprints": {"steadyiam/v1": finding.id}, "suppressions": Json::from_iter(suppressions),
        "properties": {"severity": finding.severity.name(), "drift": is_drift},
    })
}

/// `anchor` is a file of the root module, for the results that have no file of their own.
pub(super) fn sarif(findings: &Findings, anchor: Option<&str>) -> Json {
    let rules =
        Kind::NAMES.iter().zip(DESCRIPTIONS).map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    let planned = findings.planned.iter().map(|finding| result(finding, ChangeKind::Planned, anchor));
    let results = planned.chain(findings.drift.iter().map(|finding| result(finding, ChangeKind::Drift, anchor)));
    let driver = json!({"name": "steadyiam", "version": env!("CARGO_PKG_VERSION"), "rules": Json::from_iter(rules)});
    json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": Json::from_iter(results)}]})
}
