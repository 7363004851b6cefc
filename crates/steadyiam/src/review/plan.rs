//! A plan, as `show -json` prints it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use steadyiam_plugin::{Object, Value};

use crate::input::{decode, is_stdin, name_of, read_at_most};
use crate::session::Session;
use crate::stack::{Invocation, usual_cli};

const MAX_PLAN: u64 = 1 << 30;
const HOW: &str = "Run `terraform plan -out=FILE`, and give FILE or the output of `terraform show -json FILE`";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Plan {
    pub(super) resource_changes: Vec<ResourceChange>,
    pub(super) resource_drift: Vec<ResourceChange>,
    pub(super) configuration: Option<Configuration>,
    pub(super) prior_state: PriorState,
    pub(super) errored: bool,
    /// These only tell what kind of file it is.
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    values: Option<IgnoredAny>,
    lineage: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct ResourceChange {
    pub(super) address: String,
    #[serde(default)]
    pub(super) module_address: String,
    #[serde(default)]
    pub(super) mode: String,
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    pub(crate) change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Change {
    actions: Vec<String>,
    before: Json,
    after: Json,
    after_unknown: Json,
    before_sensitive: Json,
    after_sensitive: Json,
    pub(super) replace_paths: Vec<Vec<Json>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Configuration {
    pub(super) provider_config: HashMap<String, Json>,
    pub(super) root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Module {
    pub(super) resources: Vec<Block>,
    pub(super) module_calls: HashMap<String, Block>,
    pub(super) outputs: HashMap<String, Json>,
}

/// A resource or a module call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    pub(super) address: String,
    pub(super) provider_config_key: String,
    pub(super) expressions: Json,
    pub(super) for_each_expression: Json,
    pub(super) depends_on: Vec<String>,
    pub(super) module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PriorState {
    pub(super) values: PriorValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PriorValues {
    pub(super) root_module: StoredModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StoredModule {
    pub(super) resources: Vec<StoredResource>,
    pub(super) child_modules: Vec<StoredModule>,
}

/// Only what `review` needs of a data source that was read during the plan.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StoredResource {
    pub(super) address: String,
    pub(super) values: Option<StoredValues>,
    pub(super) sensitive_values: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StoredValues {
    pub(super) json: Json,
    pub(super) account_id: Json,
}

/// Whether any part is marked.
pub(super) fn is_marked(marks: &Json) -> bool {
    match marks {
        Json::Array(items) => items.iter().any(is_marked),
        Json::Object(members) => members.values().any(is_marked),
        other => *other == true,
    }
}

fn with_unknowns(known: &Json, unknown: &Json) -> Value {
    match (known, unknown) {
        (_, Json::Bool(true)) => Value::Unknown,
        (Json::Array(items), _) => {
            Value::List(items.iter().enumerate().map(|(at, item)| with_unknowns(item, &unknown[at])).collect())
        }
        (Json::Object(members), _) => {
            let keys = members.keys().chain(unknown.as_object().into_iter().flatten().map(|(key, _)| key));
            Value::Map(
                keys.map(|key| (key.clone(), with_unknowns(&known[key], &unknown[key]))).collect::<BTreeMap<_, _>>(),
            )
        }
        _ => known.clone().into(),
    }
}

impl ResourceChange {
    /// Whether it is a resource, and something happens to it on the service.
    pub(super) fn is_changed(&self) -> bool {
        self.mode != "data" && !self.change.does("no-op") && !self.change.does("forget")
    }
}

impl Change {
    pub(crate) fn does(&self, action: &str) -> bool {
        self.actions.iter().any(|other| other == action)
    }

    pub(crate) fn before(&self) -> Option<Object> {
        Object::from_value(with_unknowns(&self.before, &Json::Null))
    }

    pub(crate) fn after(&self) -> Option<Object> {
        Object::from_value(with_unknowns(&self.after, &self.after_unknown))
    }

    /// `None` asks about any attribute.
    pub(super) fn is_sensitive(&self, attribute: Option<&str>) -> bool {
        [&self.before_sensitive, &self.after_sensitive]
            .iter()
            .any(|marks| **marks == true || is_marked(attribute.map_or(marks, |name| &marks[name])))
    }
}

impl Plan {
    pub(crate) fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    pub(crate) fn changes(&self) -> &[ResourceChange] {
        &self.resource_changes
    }
}

pub(crate) fn read_plan(path: &Path, cli: Option<OsString>) -> Result<Plan> {
    let name = name_of(path);
    let bytes = read_at_most(path, MAX_PLAN)?
        .with_context(|| format!("{name} is larger than the limit of 1 GiB. Review a plan of part of the stack."))?;
    let saved = || -> Result<Plan> {
        anyhow::ensure!(!is_stdin(path), "a saved plan cannot come from standard input. Give its path.");
        Plan::parse(&show(path, cli.clone())?)
            .ok()
            .with_context(|| format!("the CLI's JSON for {name} has an unknown form"))
    };
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(crate::stack::PLAN_PREFIX) {
        return saved();
    }
    let text = decode(&bytes, &name)?;
    if text.lines().next().is_some_and(|line| line.contains("\"@level\"")) {
        bail!("{name} is the log of `plan -json`, which holds no values. {HOW}.");
    }
    // serde's own message can quote a value.
    let plan = Plan::parse(text.as_bytes()).map_err(|error| {
        let cause = if error.is_eof() {
            "it is empty or cut short"
        } else if error.is_syntax() {
            "it is not JSON"
        } else {
            "its JSON has another form"
        };
        anyhow::anyhow!("{name} is not a plan: {cause}, at line {}, column {}. {HOW}.", error.line(), error.column())
    })?;
    let is_plan = plan.planned_values.is_some()
        || !plan.resource_changes.is_empty()
        || !plan.resource_drift.is_empty()
        || text.contains("\"resource_changes\"");
    match plan.format_version.as_deref() {
        _ if plan.encrypted_data.is_some() => saved(),
        Some(version) if is_plan && !version.starts_with("0.") && !version.starts_with("1.") => {
            bail!("{name} has the format {version:?}, and steadyiam reads 1.x. Upgrade steadyiam.")
        }
        _ if is_plan => Ok(plan),
        version if version.is_some() || plan.values.is_some() || plan.lineage.is_some() => {
            bail!("{name} is a state, not a plan. {HOW}.")
        }
        _ => bail!("{name} is not a plan. {HOW}. For two policies, use `steadyiam diff`."),
    }
}

/// Through `run`, since stock alone cannot read a plan that has our arguments.
fn show(path: &Path, cli: Option<OsString>) -> Result<Vec<u8>> {
    let path = std::path::absolute(path)?;
    // A plan is read in its stack's folder, which is usually where it lies.
    let beside = path
        .parent()
        .filter(|folder| !Path::new(".terraform.lock.hcl").exists() && folder.join(".terraform.lock.hcl").exists());
    let program = cli.unwrap_or_else(|| usual_cli(beside.unwrap_or(Path::new("."))).into());
    let chdir = beside.map(|folder| OsString::from(format!("-chdir={}", folder.display())));
    let invocation = Invocation::new(program, chdir.into_iter().chain(["show".into(), path.clone().into()]).collect())?;
    crate::block_on(async {
        let session = Session::open(invocation, Default::default()).await?;
        let readable = session.readable_plan().unwrap_or(&path).to_string_lossy().into_owned();
        let shown = session.shared.invocation.ask(&["show", "-json"], &[&readable], &session.reattach).await;
        session.close().await;
        shown.context("cannot read the saved plan; go to its initialised stack, or give the output of `show -json`")
    })
}
