//! Parses a command line of terraform or tofu, and starts it or another subcommand on the same stack.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, anyhow, ensure};
use steadyiam_converge::run::Options;
use steadyiam_plugin::serve::REATTACH_VARIABLE;

/// Set for the CLI that `trial` starts. If a wrapper leads from there to a shim or to `run`, that must not stand in, or
/// both plans would be ours.
const IN_TRIAL_VARIABLE: &str = "STEADYIAM_IN_TRIAL";

/// The subcommands that call no provider. `init` must not even see an attached one, or it would not install stock.
const WITHOUT_PROVIDERS: &[&str] = &[
    "",
    "init",
    "get",
    "version",
    "fmt",
    "login",
    "logout",
    "workspace",
    "env",
    "force-unlock",
    "metadata",
    "modules",
    "stacks",
    "help",
    "output",
];

/// The options whose value can be the next argument.
const WITH_VALUES: &[&str] = &[
    "var",
    "var-file",
    "target",
    "target-file",
    "exclude",
    "exclude-file",
    "replace",
    "invoke",
    "out",
    "state",
    "state-out",
    "backup",
    "lock-timeout",
    "parallelism",
    "generate-config-out",
    "config",
    "deprecation",
    "json-into",
    "plan",
];

#[derive(Clone)]
pub(crate) struct Invocation {
    program: OsString,
    arguments: Vec<OsString>,
    started_in: PathBuf,
    chdir: Option<String>,
    is_in_trial: bool,
    pub(crate) subcommand: String,
    /// Each option's name and value, including those from `TF_CLI_ARGS`. An option without a value has "true".
    pub(crate) options: Vec<(String, String)>,
    pub(crate) operands: Vec<String>,
}

impl Invocation {
    pub(crate) fn new(program: OsString, arguments: Vec<OsString>) -> Result<Self> {
        let program = crate::shim::past_shim(program)?;
        let started_in = env::current_dir().context("cannot find the current folder")?;
        let words: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let (global, rest) = words.split_at(words.iter().take_while(|word| word.starts_with('-')).count());
        let chdir = global.iter().find_map(|word| word.strip_prefix("-chdir=")).map(str::to_owned);
        let subcommand = rest.first().cloned().unwrap_or_default();
        let variables = [format!("TF_CLI_ARGS_{subcommand}"), "TF_CLI_ARGS".to_owned()];
        let implied = variables.into_iter().filter_map(|name| shlex::split(&env::var(name).ok()?)).flatten();
        let mut words = global.iter().cloned().chain(implied).chain(rest.iter().skip(1).cloned());
        let mut options = Vec::new();
        let mut operands = Vec::new();
        while let Some(word) = words.next() {
            let option = word.trim_start_matches('-');
            match option.split_once('=') {
                _ if !word.starts_with('-') => operands.push(word),
                Some((name, value)) => options.push((name.to_owned(), value.to_owned())),
                None if WITH_VALUES.contains(&option) => {
                    options.push((option.to_owned(), words.next().unwrap_or_default()))
                }
                None => options.push((option.to_owned(), "true".to_owned())),
            }
        }
        Ok(Self { program, arguments, started_in, chdir, is_in_trial: false, subcommand, options, operands })
    }

    pub(crate) fn name(&self) -> String {
        Path::new(&self.program).file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string()
    }

    pub(crate) fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|(option, _)| option == name).map(|(_, value)| value.as_str())
    }

    /// The options with one of these names, as arguments for another command.
    pub(crate) fn repeated(&self, names: &[&str]) -> Vec<String> {
        let given = self.options.iter().filter(|(name, _)| names.contains(&name.as_str()));
        given.map(|(name, value)| format!("-{name}={value}")).collect()
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.option(name).is_some_and(|value| matches!(value.to_ascii_lowercase().as_str(), "true" | "t" | "1"))
    }

    pub(crate) fn needs_providers(&self) -> bool {
        let operand = self.operands.first().map_or("", String::as_str);
        let needs = match self.subcommand.as_str() {
            "providers" => operand == "schema",
            "state" => operand == "show",
            other => !WITHOUT_PROVIDERS.contains(&other),
        };
        // If the folder is missing, the CLI's own error says so best.
        needs && !self.only_prints_help() && self.folder().is_dir() && env::var_os(IN_TRIAL_VARIABLE).is_none()
    }

    pub(crate) fn only_prints_help(&self) -> bool {
        ["help", "h", "version", "v"].iter().any(|name| self.is_on(name))
    }

    pub(crate) fn makes_a_plan(&self) -> bool {
        matches!(self.subcommand.as_str(), "plan" | "apply" | "destroy" | "refresh")
    }

    pub(crate) fn is_destroying(&self) -> bool {
        self.subcommand == "destroy" || self.is_on("destroy")
    }

    pub(crate) fn run_options(&self) -> Options {
        let only_plans = self.subcommand == "plan";
        let replacing = self.options.iter().filter(|(name, _)| name == "replace").map(|(_, address)| address.clone());
        Options {
            is_destroying: self.is_destroying(),
            is_targeted: self.is_targeted(),
            asks_for_drift: only_plans && self.is_on("refresh-only") && !self.is_targeted(),
            can_save: !only_plans || self.option("out").is_some(),
            replacing: replacing.collect(),
        }
    }

    /// The saved plan that the command applies or shows. For `show`, that can also be a state file.
    pub(crate) fn plan_file(&self) -> Option<PathBuf> {
        let given = self.operands.last().map(String::as_str).or(self.option("plan"));
        given.filter(|_| self.subcommand == "apply" || self.subcommand == "show").map(|name| self.folder().join(name))
    }

    /// Has the CLI read `copy` in place of [`Self::plan_file`].
    pub(crate) fn use_plan_file(&mut self, copy: &Path) {
        let Some(given) = self.operands.last().cloned().or(self.option("plan").map(str::to_owned)) else { return };
        let option = format!("-plan={given}");
        match self.arguments.iter_mut().rfind(|word| **word == *given || **word == *option) {
            Some(word) if **word == *option => *word = format!("-plan={}", copy.display()).into(),
            Some(word) => *word = copy.into(),
            None => {}
        }
    }

    /// The root module's folder, after any `-chdir`.
    pub(crate) fn folder(&self) -> PathBuf {
        self.chdir.as_ref().map_or(self.started_in.clone(), |folder| self.started_in.join(folder))
    }

    /// Whether a successful apply has brought every resource of the configuration into the state.
    pub(crate) fn covers_everything(&self) -> bool {
        !self.is_targeted() && self.option("refresh-only").is_none()
    }

    pub(crate) fn is_targeted(&self) -> bool {
        self.options.iter().any(|(name, _)| ["target", "exclude", "invoke"].iter().any(|start| name.starts_with(start)))
    }

    /// Marks every command that is then started with [`IN_TRIAL_VARIABLE`].
    pub(crate) fn in_trial(self) -> Self {
        Self { is_in_trial: true, ..self }
    }

    fn program(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.started_in).envs(self.is_in_trial.then_some((IN_TRIAL_VARIABLE, "1")));
        command
    }

    /// The command as the user gave it.
    pub(crate) fn command(&self) -> Command {
        let mut command = self.program();
        command.args(&self.arguments);
        command
    }

    pub(crate) fn cannot_start(&self, error: &io::Error) -> anyhow::Error {
        anyhow!(
            "cannot start {:?}: {error}. Put terraform or tofu on the PATH, or give its path after --.",
            self.program
        )
    }

    /// Makes another plan of the same stack, with no lock and no prompt, and returns its output.
    pub(crate) async fn plan_unlocked(
        &self,
        options: &[&str],
        arguments: &[String],
        reattach: &str,
    ) -> Result<Vec<u8>> {
        let plan = [&["plan", "-lock=false", "-input=false"], options].concat();
        self.ask(&plan, &Vec::from_iter(arguments.iter().map(String::as_str)), reattach).await
    }

    /// Runs another subcommand on the same stack, and returns its output. `reattach` is its `TF_REATTACH_PROVIDERS`.
    pub(crate) async fn ask(&self, subcommand: &[&str], operands: &[&str], reattach: &str) -> Result<Vec<u8>> {
        let mut command = self.program();
        command.args(self.chdir.iter().map(|folder| format!("-chdir={folder}"))).args(subcommand);
        // OpenTofu's backend and encryption settings can depend on variables.
        if self.name().contains("tofu") && subcommand[0] != "version" {
            command.args(self.repeated(&["var", "var-file"]));
        }
        for (name, _) in env::vars_os() {
            if ["TF_CLI_ARGS", "TF_LOG"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        command.args(operands).envs([(REATTACH_VARIABLE, reattach), ("CHECKPOINT_DISABLE", "1"), ("TF_INPUT", "0")]);
        let mut command = tokio::process::Command::from(command);
        let output = command
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
            .map_err(|error| self.cannot_start(&error))?;
        let said = anstream::adapter::strip_str(&String::from_utf8_lossy(&output.stderr))
            .to_string()
            .replace(['│', '╷', '╵'], "");
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(
            output.status.success(),
            "`{} {}` failed with {}: {said}",
            self.name(),
            subcommand.join(" "),
            output.status
        );
        Ok(output.stdout)
    }
}
