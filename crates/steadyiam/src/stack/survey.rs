//! Reads the configuration and the state before a command runs, to work out which types it can need.

use std::collections::BTreeSet;
use std::{fs, io};

use anyhow::{Context, Result};
use steadyiam_catalog::TypeSpec;
use steadyiam_plugin::stand_in::Needs;
use steadyiam_terraform::Mode;
use steadyiam_terraform::configuration::sensitivity::Sensitivity;
use steadyiam_terraform::configuration::{Configuration, words_in};
use steadyiam_terraform::state::StateFile;

use super::files::read_configuration;
use super::{Invocation, SavedPlan};

pub(crate) struct Survey {
    pub(crate) configuration: Option<Configuration>,
    pub(crate) state: Result<StateFile>,
    pub(crate) plan_is_guarded: bool,
    /// For `show` of an unencrypted saved plan: the types in the state before its refresh.
    previous_types: Option<BTreeSet<String>>,
}

impl Survey {
    /// `reattach` names our providers, which keeps the CLI from spending a second on hashing stock's binary.
    pub(crate) async fn take(invocation: &Invocation, plan: Option<&SavedPlan>, reattach: &str) -> Self {
        let in_folder = || read_configuration(&invocation.folder(), &invocation.data_folder()).ok();
        let (in_plan, state) = (plan.and_then(SavedPlan::configuration), plan.and_then(SavedPlan::state));
        let shown = plan.filter(|_| invocation.subcommand == "show" && in_plan.is_some() && state.is_some());
        let previous = shown.and_then(SavedPlan::previous_state);
        let previous_types = previous.map(|state| state.resources.into_iter().map(|one| one.type_name).collect());
        let configuration = in_plan.or_else(in_folder);
        let state = match state {
            Some(state) => Ok(state),
            None => read_state(invocation, reattach).await,
        };
        if let Err(error) = &state {
            tracing::warn!("cannot read the state: {error:#}");
        }
        Self { configuration, state, plan_is_guarded: plan.is_some_and(|plan| plan.was_guarded), previous_types }
    }

    pub(crate) fn needs(&self, invocation: &Invocation, by_stock: &[String]) -> Needs {
        let is_used =
            |spec: &&TypeSpec| spec.extra_arguments.iter().any(|argument| self.uses(invocation, &spec.name, argument));
        let sensitivity = self.sensitivity(invocation);
        Needs {
            words: self.words(invocation),
            extras: steadyiam_catalog::all().iter().filter(is_used).map(|spec| spec.name.clone()).collect(),
            by_stock: by_stock.iter().cloned().collect(),
            plan_needs_us: self.plan_is_guarded,
            generates_config: invocation.option("generate-config-out").is_some() || invocation.subcommand == "query",
            // The answer costs a parse of every file, so it is only worked out if logging is on.
            hides_bodies: tracing::enabled!(tracing::Level::ERROR) && has_sensitive_policy(&sensitivity),
            sensitivity,
        }
    }

    fn sensitivity(&self, invocation: &Invocation) -> Sensitivity {
        // These subcommands take values from outside the configuration's files, so the files do not tell what is
        // sensitive.
        let is_complete = !matches!(invocation.subcommand.as_str(), "console" | "test");
        let configuration = self.configuration.clone().filter(|_| is_complete);
        Sensitivity::of(move || configuration, self.state.as_ref().ok())
    }

    /// Whether the configuration or the state has one of steadyiam's extra arguments, so that the schema needs it.
    fn uses(&self, invocation: &Invocation, type_name: &str, argument: &str) -> bool {
        // A command that writes a new state drops a stored null, which lets a stack go back to stock. Any other command
        // has to be able to read it.
        let drops_nulls = invocation.makes_a_plan() && invocation.plan_file().is_none();
        let resources = self.state.iter().flat_map(|state| &state.resources);
        let mut stored =
            resources.filter(|r| r.mode() == Mode::Resource && r.type_name == type_name).flat_map(|r| r.instances());
        self.configuration.as_ref().is_some_and(|configuration| configuration.sets(type_name, argument))
            || stored.any(|one| {
                one.attributes.iter().any(|(name, value)| name == argument && !(drops_nulls && value.is_null()))
            })
    }

    /// All the words that could be a type's name in this command. `None` if any type can come up.
    fn words(&self, invocation: &Invocation) -> Option<BTreeSet<String>> {
        let bounded = match invocation.subcommand.as_str() {
            "plan" | "destroy" | "refresh" | "import" | "validate" | "state" | "taint" | "untaint" => true,
            "apply" | "show" => invocation.operands.is_empty() || self.previous_types.is_some(),
            _ => false,
        };
        let mut words = self.configuration.as_ref().filter(|_| bounded)?.words()?;
        words.extend(self.state.as_ref().ok()?.resources.iter().map(|resource| resource.type_name.clone()));
        words.extend(self.previous_types.iter().flatten().cloned());
        let given = invocation.options.iter().map(|(_, value)| value).chain(&invocation.operands);
        words.extend(given.flat_map(|text| words_in(text)).map(str::to_owned));
        Some(words)
    }
}

fn has_sensitive_policy(sensitivity: &Sensitivity) -> bool {
    let mut declared = steadyiam_catalog::all().iter().filter(|spec| sensitivity.may_declare(&spec.name));
    declared.any(|spec| spec.policies.iter().any(|slot| sensitivity.reaches(&spec.name, slot.top_level())))
}

pub(crate) async fn read_state(invocation: &Invocation, reattach: &str) -> Result<StateFile> {
    let is_local = invocation.backend().is_none_or(|backend| backend == "local");
    let text = match invocation.option("state").filter(|_| is_local) {
        _ if matches!(invocation.subcommand.as_str(), "validate" | "providers" | "test") => Vec::new(),
        // `state pull` has no `-state` option, so the file is read here.
        Some(path) => match fs::read(invocation.folder().join(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            text => text.with_context(|| format!("cannot read {path:?}"))?,
        },
        None => invocation.ask(&["state", "pull"], &[], reattach).await?,
    };
    Ok(StateFile::parse(&text)?)
}
