//! The report of `steadyiam access`: each principal's standing, what is exposed, and which rules are broken.

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde_json::{Value as Json, json};
use steadyiam_access::{Assessed, Finding, Moment, Standing, audit};

use super::findings::{Reported, survey};
use super::paths;
use crate::render::{Line, coloured, fenced, fitted};
use crate::rules_file::RulesFile;
use crate::sources::{Gathered, Secrets, SourceFile, with_deep_stack};

const BY_REFERENCE: &str = "A plan's JSON lacks its source, so a link to an object that is not made yet is taken from its one reference. The saved plan itself is exact.";
const SCOPE: &str = "A path counts only the principals and resources in these sources.";

struct Shown {
    standing: Standing,
    lines: Vec<Line>,
    diagram: String,
    json: Json,
}

pub(crate) struct Audit {
    /// The gravest first.
    principals: Vec<Shown>,
    exposure: Vec<Reported>,
    broken_rules: Vec<Reported>,
    notes: Vec<&'static str>,
}

impl Shown {
    fn of(one: &Assessed, secrets: &Secrets) -> Self {
        let colour = match one.standing {
            Standing::Admin | Standing::ReachesAdmin => AnsiColor::Red,
            Standing::Unknown | Standing::Latent => AnsiColor::Yellow,
            Standing::Ordinary => AnsiColor::Green,
        };
        let place = if one.arn.starts_with("arn:") { format!(" ({})", one.arn) } else { String::new() };
        let headline = format!("{}: {}", one.standing.name(), secrets.hide(&format!("{}{place}", one.label)));
        let details = one.path.iter().flat_map(paths::lines).chain(one.notes.iter().cloned());
        let details = details.map(|line| (Style::new(), format!("  {}", secrets.hide(&line))));
        let mut json = secrets.hide_in(&json!({
            "arn": one.arn, "name": one.name, "label": one.label, "path": paths::json(one.path.as_ref()), "notes": one.notes,
        }));
        (json["kind"], json["standing"]) = (one.kind.into(), one.standing.name().into());
        Self {
            standing: one.standing,
            lines: [(colour.on_default().bold(), headline)].into_iter().chain(details).collect(),
            diagram: one.path.as_ref().map(|path| paths::diagram(path, secrets)).unwrap_or_default(),
            json,
        }
    }
}

impl Audit {
    pub(crate) fn of(files: Vec<SourceFile>, lookup: bool, rules: RulesFile) -> Result<Self> {
        with_deep_stack(move || {
            let mut gathered = Gathered::following_references(&files)?;
            let (estates, survey) = (gathered.estates(&[Moment::After], lookup)?, survey());
            let found = audit(&estates[0], &rules.rulebook, &survey);
            let reported = |all: &[Finding]| {
                Vec::from_iter(all.iter().map(|one| Reported::of(one, Moment::Stored, None, &gathered.secrets, &rules)))
            };
            let this = Self {
                principals: found.principals.iter().map(|one| Shown::of(one, &gathered.secrets)).collect(),
                exposure: reported(&found.exposure),
                broken_rules: reported(&found.broken_rules),
                notes: gathered.has_followed.then_some(BY_REFERENCE).into_iter().chain([SCOPE]).collect(),
            };
            // The process is about to end, and freeing a large estate is slow.
            std::mem::forget((found, estates, survey, gathered, files));
            Ok(this)
        })
    }

    /// The counts. They quote nothing from the sources, so they are safe outside a Markdown fence.
    fn summary(&self) -> String {
        let count = |standing: Standing| self.principals.iter().filter(|one| one.standing == standing).count();
        let counts = Standing::ALL.into_iter().filter(|standing| count(*standing) > 0);
        let counts = Vec::from_iter(counts.map(|standing| format!("{} {}", count(standing), standing.name())));
        let principals = if counts.is_empty() { "none".to_owned() } else { counts.join(", ") };
        let rules = match self.broken_rules.len() {
            0 => String::new(),
            count => format!(" Findings on rules: {count}."),
        };
        format!("Principals: {principals}. Findings on exposure: {}.{rules}", self.exposure.len())
    }

    pub(crate) fn json(&self) -> Json {
        let all = |findings: &[Reported]| Json::from_iter(findings.iter().map(|one| one.json.clone()));
        let principals = Json::from_iter(self.principals.iter().map(|one| one.json.clone()));
        let mut json = json!({"principals": null, "exposure": all(&self.exposure), "rules": all(&self.broken_rules), "notes": self.notes});
        json["principals"] = principals;
        json
    }

    fn findings(&self) -> impl Iterator<Item = &Reported> {
        self.broken_rules.iter().chain(&self.exposure)
    }

    pub(crate) fn text(&self) -> String {
        let summary = coloured([(Style::new().bold(), self.summary())], "") + "\n";
        let findings = String::from_iter(self.findings().map(|one| coloured(one.lines(), "") + "\n"));
        let groups = self.principals.chunk_by(|one, other| one.standing == other.standing);
        let principals = groups.map(|all| coloured(all.iter().flat_map(|one| one.lines.clone()), "") + "\n");
        format!("{summary}{findings}{}{}\n", String::from_iter(principals), self.notes.join("\n"))
    }

    /// All text from the sources stands inside a fence, so that it cannot act as Markdown.
    pub(crate) fn markdown(&self) -> String {
        let findings = self.findings().map(|one| fenced(one.lines()) + "\n");
        let groups = self.principals.chunk_by(|one, other| one.standing == other.standing && one.diagram.is_empty());
        let principals = groups.flat_map(|all| all.chunks(50)).map(|all| {
            let lines = all.iter().flat_map(|one| one.lines.iter().cloned());
            format!("{}{}\n", fenced(lines), String::from_iter(all.iter().map(|one| one.diagram.as_str())))
        });
        let text = fitted(format!("### Access\n\n**{}**\n\n", self.summary()), findings.chain(principals));
        format!("{text}_{}_\n", self.notes.join(" "))
    }
}
