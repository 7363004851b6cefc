//! Reads a file given as a source, and tells by its content whether it is a plan, a state or authorisation details.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::IgnoredAny;
use steadyiam_access::Inventory;
use steadyiam_terraform::evaluate::Source;
use steadyiam_terraform::plan::Plan;
use steadyiam_terraform::state::StateFile;

use super::assumptions::Assumptions;
use super::damage;
use super::plan::{is_saved, plan_in, read_whole};
use super::planned::{self, PlanView};
use super::secrets::Secrets;
use super::state::{self, Instance};
use crate::input::{decode, name_of};

const KINDS: &str = "Give a saved plan, a state file, the output of `show -json` for either, or that of `aws iam get-account-authorization-details --output json`";
const LISTS_OF_DETAILS: [&str; 4] = ["UserDetailList", "GroupDetailList", "RoleDetailList", "Policies"];

pub(crate) enum SourceFile {
    Plan(Box<Plan>, Option<Source>),
    State(Vec<Instance>),
    /// An account's authorisation details: the file's name, and its text.
    Details(String, String),
}

pub(crate) fn read_source(path: &Path, cli: Option<OsString>) -> Result<SourceFile> {
    let (name, bytes) = (name_of(path), read_whole(path)?);
    let as_plan = || plan_in(path, &bytes, cli.clone()).map(|(plan, source, _)| SourceFile::Plan(plan.into(), source));
    if is_saved(&bytes) {
        return as_plan();
    }
    let text = decode(&bytes, &name)?;
    damage::refuse_if_flattened(&text, &name)?;
    let keys: HashMap<String, IgnoredAny> = serde_json::from_str(&text)
        .map_err(|error| anyhow!("{name} is not a source: {}. {KINDS}.", damage::cause(&text, &error)))?;
    let has = |key: &str| keys.contains_key(key);
    if has("encrypted_data") && has("serial") && path.extension().is_some_and(|ending| ending == "tfstate") {
        bail!("{name} is an encrypted state. Give the output of `tofu show -json` for it.");
    } else if ["planned_values", "resource_changes", "encrypted_data"].into_iter().any(has) {
        as_plan()
    } else if LISTS_OF_DETAILS.into_iter().any(has) {
        Ok(SourceFile::Details(name, text.into_owned()))
    } else if has("lineage") || (has("version") && has("resources")) {
        let state = StateFile::parse(text.as_bytes()).with_context(|| format!("cannot read {name}"))?;
        Ok(SourceFile::State(state::in_file(&state)))
    } else if has("format_version") {
        let state = serde_json::from_str(&text)
            .ok()
            .with_context(|| format!("the JSON in {name} has an unknown form. {KINDS}."))?;
        Ok(SourceFile::State(state::in_json(&state)))
    } else {
        bail!("{name} is not a source. {KINDS}.")
    }
}

impl SourceFile {
    /// The accounts that the source shows its objects to be in.
    pub(super) fn accounts(&self) -> BTreeSet<String> {
        match self {
            Self::Plan(plan, _) => planned::accounts(plan),
            Self::State(instances) => state::accounts(instances),
            Self::Details(_, text) => steadyiam_access::accounts_in_details(text),
        }
    }

    /// Adds the source's resources to `inventory`. Returns whether a value was taken from a reference alone.
    pub(super) fn add_to(
        &self,
        inventory: &mut Inventory,
        secrets: &mut Secrets,
        assumptions: Assumptions<'_>,
    ) -> Result<bool> {
        match self {
            Self::Plan(plan, source) => {
                return Ok(PlanView::with(plan, source.as_ref(), |view| view.add_to(inventory, secrets, assumptions)));
            }
            Self::State(instances) => state::add(instances, inventory, secrets, assumptions.fallback_account),
            Self::Details(name, text) => inventory.add_details(text).map_err(|why| {
                anyhow!("cannot use {name} as authorisation details: {why}. Give all that `aws iam get-account-authorization-details` prints.")
            })?,
        }
        Ok(false)
    }
}
