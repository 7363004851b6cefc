//! `steadyiam check`: the plan-time checks, on policy files.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::Style;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde_json::{Value as Json, json};
use steadyiam_policy::{Finding, Policy, Quota, Service, Severity, check, check_breadth, check_on_a_guess};

use super::{Format, service_parser};
use crate::input::{is_stdin, read_policy};
use crate::render::{escape_controls, fenced};

/// Find what a service would refuse or drop in policy files, as a plan does
///
/// Exits with 0 if there is no error, 1 if there is, and 2 on trouble, such as a file that is not JSON.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Whose rules apply [default: a guess, and what rests on it only warns]
    #[arg(long, value_parser = service_parser())]
    service: Option<Service>,
    /// Hold identity policies to the quota for this kind's inline policies, not to a managed policy's
    #[arg(long, value_enum, value_name = "KIND")]
    inline: Option<PolicyKind>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum PolicyKind {
    User,
    Group,
    Role,
}

struct Checked {
    name: String,
    policy: Policy,
    service: Service,
    quota: Option<Quota>,
    findings: Vec<Finding>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    ensure!(arguments.files.iter().filter(|path| is_stdin(path)).count() < 2, "only one FILE can be -");
    let mut checked = Vec::new();
    let mut trouble = false;
    for path in &arguments.files {
        match Checked::new(path, arguments) {
            Ok(one) => checked.push(one),
            Err(error) => {
                anstream::eprintln!("steadyiam: {error:#}");
                trouble = true;
            }
        }
    }
    crate::print(&match arguments.format {
        Format::Json => format!("{}\n", json!({"files": Json::from_iter(checked.iter().map(Checked::json))})),
        Format::Text => checked.iter().map(|one| one.text(&Renderer::styled())).collect(),
        Format::Markdown => checked
            .iter()
            .map(|one| fenced(one.text(&Renderer::plain()).lines().map(|line| (Style::new(), line.to_owned()))))
            .collect(),
    })?;
    Ok(ExitCode::from(if trouble {
        crate::TROUBLE
    } else {
        checked.iter().any(|one| one.count(Severity::Error) > 0).into()
    }))
}

impl Checked {
    fn new(path: &Path, arguments: &Arguments) -> Result<Self> {
        let policy = read_policy(path)?;
        let service = arguments.service.unwrap_or_else(|| Service::guess(&[&policy]));
        let of_identity = arguments.inline.map_or(Quota::MANAGED_POLICY, |kind| {
            [Quota::USER_INLINE, Quota::GROUP_INLINE, Quota::ROLE_INLINE][kind as usize]
        });
        let quota = if service == Service::Identity { Some(of_identity) } else { Quota::of(service) };
        let is_told = arguments.service.is_some() || (arguments.inline.is_some() && service == Service::Identity);
        let findings = if is_told { check(&policy, service, quota) } else { check_on_a_guess(&policy, service, quota) };
        Ok(Self {
            name: escape_controls(&path.to_string_lossy()),
            findings: [findings, check_breadth(&policy, service)].concat(),
            policy,
            service,
            quota,
        })
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    fn size(&self) -> usize {
        self.policy.for_sending().chars().count()
    }

    fn json(&self) -> Json {
        let finding = |finding: &Finding| {
            let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
            let Finding { statement, position, problem, hint, .. } = finding;
            json!({"severity": severity, "statement": statement, "line": position.line, "column": position.column, "problem": problem, "hint": hint})
        };
        let findings = Json::from_iter(self.findings.iter().map(finding));
        json!({"file": self.name, "service": self.service.name(), "size": self.size(), "quota": self.quota.map(Quota::limit), "findings": findings})
    }

    fn text(&self, renderer: &Renderer) -> String {
        let snippets: String = self.findings.iter().map(|finding| self.snippet(finding, renderer) + "\n\n").collect();
        let quota = self.quota.map_or(" characters, with no known quota".to_owned(), |quota| {
            format!(" of the {} characters for {}", quota.limit(), quota.holder())
        });
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| self.count(severity));
        format!(
            "{snippets}{}: {errors} errors, {warnings} warnings as {}; {}{quota}\n",
            self.name,
            self.service,
            self.size()
        )
    }

    fn snippet(&self, finding: &Finding, renderer: &Renderer) -> String {
        let source = self.policy.text().lines().nth(finding.position.line - 1).unwrap_or_default();
        // Each control character is replaced by exactly one character, so that the finding's column still holds.
        let line: String = source
            .chars()
            .map(|c| {
                if c == '\t' {
                    ' '
                } else if escape_controls(&c.to_string()).len() == c.len_utf8() {
                    c
                } else {
                    '\u{fffd}'
                }
            })
            .collect();
        let start = line.char_indices().nth(finding.position.column - 1).map_or(line.len(), |(at, _)| at);
        let length = line[start..]
            .strip_prefix('"')
            .and_then(|rest| rest.find('"'))
            .map_or(line[start..].chars().next().map_or(0, char::len_utf8), |end| end + 2);
        let mark = AnnotationKind::Primary.span(start..start + length).label(finding.statement.as_deref());
        let snippet = Snippet::source(&line).line_start(finding.position.line).path(&self.name).annotation(mark);
        let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        renderer.render(&[level
            .primary_title(escape_controls(&finding.problem))
            .element(snippet)
            .element(Level::HELP.message(escape_controls(&finding.hint)))])
    }
}
