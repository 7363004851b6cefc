//! `steadyiam can` and `steadyiam who-can`: the decision on one request, for one caller or for all.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, anyhow, ensure};
use serde_json::{Value as Json, json};
use steadyiam_access::{Decision, Estate, Files, Moment, PolicyFiles, Question, Ruling};

use super::Format;
use crate::input::{is_account, read_policy};
use crate::render::{Line, cited_json, cited_words, coloured, fenced};
use crate::sources::{Gathered, Reading, Secrets, with_deep_stack};

#[derive(clap::Args)]
struct Asked {
    /// Such as s3:GetObject
    #[arg(value_parser = action)]
    action: String,
    /// An ARN, or * for an action that takes no resource
    #[arg(value_parser = resource)]
    resource: String,
    /// A condition key of the request. Repeat a key to give it several values
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    context: Vec<(String, String)>,
    /// A key that is not given is absent, and not free
    #[arg(long)]
    exact: bool,
    /// The resource's account [default: that of its ARN or of a source, or else the principal's]
    #[arg(long, value_name = "ACCOUNT", value_parser = account)]
    owner: Option<String>,
    #[command(flatten)]
    reading: Reading,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Say whether a principal may make a request, and which statements decide that
///
/// Exits with 0 if it is allowed, 1 if it is denied, 3 if it depends, and 2 on trouble.
#[derive(clap::Args)]
pub(crate) struct Can {
    /// An ARN, a service, `anonymous`, or a name in a source
    principal: String,
    #[command(flatten)]
    asked: Asked,
    /// A plan as after its apply, a state, the JSON of either, or an account's authorisation details. Can be repeated
    #[arg(long = "in", value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// A policy that the principal holds. Can be repeated
    #[arg(long, value_name = "FILE")]
    identity: Vec<PathBuf>,
    /// Its permissions boundary
    #[arg(long, value_name = "FILE")]
    boundary: Option<PathBuf>,
    /// The resource's policy, or a role's trust policy
    #[arg(long, value_name = "FILE")]
    resource_policy: Option<PathBuf>,
    /// The service control policies on one level of the organisation. Repeat it for each level
    #[arg(long, value_name = "FILE,FILE")]
    scp: Vec<String>,
    /// The same for resource control policies
    #[arg(long, value_name = "FILE,FILE")]
    rcp: Vec<String>,
}

/// List who may make a request, each with the statements that decide that
///
/// Exits with 0, or with 2 on trouble.
#[derive(clap::Args)]
pub(crate) struct WhoCan {
    #[command(flatten)]
    asked: Asked,
    /// A plan as after its apply, a state, the JSON of either, or an account's authorisation details. Can be repeated
    #[arg(long = "in", value_name = "SOURCE", required = true, num_args = 1..)]
    sources: Vec<PathBuf>,
}

fn action(text: &str) -> Result<String, &'static str> {
    let is_one = text.split_once(':').is_some_and(|(service, name)| !service.is_empty() && !name.is_empty())
        && !text.contains(['*', '?']);
    if is_one && !text.starts_with("arn:") {
        Ok(text.to_owned())
    } else {
        Err("give one action, without wildcards, such as s3:GetObject")
    }
}

fn resource(text: &str) -> Result<String, &'static str> {
    let is_one = text == "*" || steadyiam_policy::Arn::parse(text).is_some();
    if is_one { Ok(text.to_owned()) } else { Err("give an ARN, such as arn:aws:s3:::bucket/key, or *") }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("give KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn account(text: &str) -> Result<String, &'static str> {
    if is_account(text) { Ok(text.to_owned()) } else { Err("give an account's twelve digits") }
}

fn read_files(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Files> {
    let read = |path: PathBuf| Ok((path.display().to_string(), read_policy(&path)?.text().to_owned()));
    paths.into_iter().map(|path| read(path.into())).collect()
}

impl Asked {
    fn question(&self) -> Question {
        let mut context = BTreeMap::<String, Vec<String>>::new();
        self.context.iter().for_each(|(key, value)| context.entry(key.clone()).or_default().push(value.clone()));
        let Self { action, resource, exact, owner, .. } = self;
        Question { action: action.clone(), resource: resource.clone(), context, is_exact: *exact, owner: owner.clone() }
    }

    /// Builds the estate of `sources`, and runs `answer` on it.
    fn within<T: Send>(
        &self,
        sources: &[PathBuf],
        answer: impl FnOnce(&Estate, &Secrets) -> Result<T> + Send,
    ) -> Result<T> {
        let (files, lookup) = (self.reading.read_all(sources)?, self.reading.lookup);
        with_deep_stack(move || {
            let mut gathered = Gathered::from(None, &files)?;
            let estates = gathered.estates(&[Moment::After], lookup)?;
            answer(&estates[0], &gathered.secrets)
        })
    }

    fn render(&self, json: Json, lines: Vec<Line>, secrets: &Secrets) -> String {
        let lines = lines.into_iter().map(|(style, line)| (style, secrets.hide(&line)));
        match self.format {
            Format::Json => format!("{}\n", secrets.hide_in(&json)),
            Format::Text => coloured(lines, ""),
            Format::Markdown => fenced(lines),
        }
    }
}

fn json_of(ruling: &Ruling) -> Json {
    json!({
        "principal": ruling.principal, "decision": ruling.decision.name(), "because": Json::from_iter(ruling.because.iter().map(cited_json)),
        "keys": ruling.keys, "notes": ruling.notes,
    })
}

fn lines_of(ruling: &Ruling) -> Vec<Line> {
    let colour = match ruling.decision {
        Decision::Allowed => AnsiColor::Green,
        Decision::Depends => AnsiColor::Yellow,
        Decision::ImplicitDeny | Decision::ExplicitDeny => AnsiColor::Red,
    };
    let because = ruling
        .because
        .iter()
        .map(|cited| format!("{} by {}", if cited.allows { "Allowed" } else { "Denied" }, cited_words(cited)));
    let keys = (!ruling.keys.is_empty())
        .then(|| format!("It depends on {}. Give values with --context, or add --exact.", ruling.keys.join(", ")));
    let notes = ruling.notes.iter().map(|note| format!("Note: {note}"));
    let details = because.chain(keys).chain(notes).map(|line| (Style::new(), format!("  {line}")));
    [(colour.on_default().bold(), format!("{}: {}", ruling.decision.name(), ruling.principal))]
        .into_iter()
        .chain(details)
        .collect()
}

pub(crate) fn can(arguments: &Can) -> Result<ExitCode> {
    let Can { principal, asked, sources, .. } = arguments;
    let levels = |all: &[String]| all.iter().map(|level| read_files(level.split(','))).collect::<Result<Vec<_>>>();
    let files = PolicyFiles {
        identity: read_files(&arguments.identity)?,
        boundary: read_files(&arguments.boundary)?,
        resource_policy: read_files(&arguments.resource_policy)?,
        service_controls: levels(&arguments.scp)?,
        resource_controls: levels(&arguments.rcp)?,
    };
    let has_files = [&files.identity, &files.boundary, &files.resource_policy].iter().any(|files| !files.is_empty());
    ensure!(
        has_files || !sources.is_empty() || !arguments.scp.is_empty() || !arguments.rcp.is_empty(),
        "there is no policy to ask. Give a source with --in, or policies with --identity or --resource-policy."
    );
    let (text, decision) = asked.within(sources, |estate, secrets| {
        let ruling =
            files.can(Some(estate).filter(|_| !sources.is_empty()), principal, &asked.question()).map_err(|named| {
                match &named[..] {
                    [] => anyhow!(
                        "no source has a user or a role called {principal:?}. Give its ARN, or add its stack with --in."
                    ),
                    _ => anyhow!(
                        "several are called {principal:?}. Give one of their ARNs: {}",
                        secrets.hide(&format!("{named:?}"))
                    ),
                }
            })?;
        Ok((asked.render(json_of(&ruling), lines_of(&ruling), secrets), ruling.decision))
    })?;
    crate::print(&text)?;
    Ok(ExitCode::from(match decision {
        Decision::Allowed => 0,
        Decision::ImplicitDeny | Decision::ExplicitDeny => 1,
        Decision::Depends => 3,
    }))
}

pub(crate) fn who_can(WhoCan { asked, sources }: &WhoCan) -> Result<ExitCode> {
    crate::print(&asked.within(sources, |estate, secrets| {
        let rulings = estate.who_can(&asked.question());
        let mut lines = Vec::from_iter(rulings.iter().flat_map(lines_of));
        lines.extend(rulings.is_empty().then(|| (Style::new(), "Nobody in these sources can.".to_owned())));
        Ok(asked.render(json!({"principals": Json::from_iter(rulings.iter().map(json_of))}), lines, secrets))
    })?)?;
    Ok(ExitCode::SUCCESS)
}
