//! A configuration in a temporary folder, run by a real CLI that can reach only loopback.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;
use serde_json::Value;

use crate::{Cloud, Output, notes, tools};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    Terraform,
    Tofu,
    /// The last Terraform under the MPL.
    OldTerraform,
}

impl Cli {
    pub fn program(self) -> PathBuf {
        tools::path(match self {
            Self::Terraform => "current/bin/terraform",
            Self::Tofu => "current/bin/tofu",
            Self::OldTerraform => "old/bin/terraform",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Ours,
    Stock,
    OldStock,
    Minio,
    StockMinio,
}

impl Source {
    fn address(self) -> &'static str {
        match self {
            Self::Ours => "terraform.local/steadyiam/aws",
            Self::Minio => "terraform.local/steadyiam/minio",
            Self::StockMinio => "aminueza/minio",
            Self::Stock | Self::OldStock => "hashicorp/aws",
        }
    }
}

pub struct Stack {
    cli: Cli,
    /// Holds `home`, `tmp` and `work`, which is the configuration's folder.
    root: tempfile::TempDir,
    environment: Vec<(String, String)>,
    /// The words that precede the CLI on each command line, such as `steadyiam run --`.
    in_front: Vec<OsString>,
}

impl Stack {
    /// `mirror` is where `steadyiam install` has put our providers.
    pub fn new(cli: Cli, mirror: &Path, environment: Vec<(String, String)>) -> Self {
        let stack = Self { cli, root: tempfile::tempdir().expect("a folder"), environment, in_front: Vec::new() };
        fs::create_dir(stack.scratch()).expect("a folder");
        let mirrors = [mirror, &tools::path("current/plugins"), &tools::path("old/plugins")]
            .map(|path| format!("  filesystem_mirror {{\n    path = {path:?}\n  }}\n"));
        stack.write(
            "../home/cli.tfrc",
            &format!("disable_checkpoint = true\nprovider_installation {{\n{}}}\n", mirrors.concat()),
        );
        stack
    }

    /// A stack with a copy of `folder`, initialised for Terraform with stock.
    pub fn copy_of(folder: &Path, cloud: &Cloud) -> Self {
        let stack = Self::new(Cli::Terraform, &tools::path("current/plugins"), cloud.environment());
        Output::of(Command::new("cp").arg("-R").arg(folder.join(".")).arg(stack.folder())).success();
        stack.init(Source::Stock);
        stack
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("work")
    }

    /// The programs' `TMPDIR`.
    pub fn scratch(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.folder().join(name);
        fs::create_dir_all(self.folder())
            .and_then(|()| fs::create_dir_all(path.parent().expect("a parent")))
            .expect("a folder");
        fs::write(path, text).expect("a file");
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder().join(name)).expect("a file")
    }

    /// Replaces text in `main.tf`, where it must occur.
    pub fn edit(&self, from: &str, to: &str) {
        let text = self.read("main.tf");
        assert!(text.contains(from), "{from:?} is not in:\n{text}");
        self.write("main.tf", &text.replace(from, to));
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.environment.push((variable.to_owned(), value.to_owned()));
    }

    /// From now on, commands go through `steadyiam run`, with these options.
    pub fn through(&mut self, steadyiam: &Path, options: &[&str]) {
        let rest = ["run"].iter().chain(options).chain(&["--"]).map(OsString::from);
        self.in_front = [steadyiam.into()].into_iter().chain(rest).collect();
    }

    /// Names the provider, and runs `init`.
    pub fn init(&self, source: Source) {
        self.write(
            "source.tf",
            &format!(
                "terraform {{\n  required_providers {{\n    {} = {{ source = {:?}, version = {:?} }}\n  }}\n}}\n",
                source.address().rsplit('/').next().unwrap_or_default(),
                source.address(),
                if source == Source::OldStock { "~> 5.0" } else { ">= 0.0.0" }
            ),
        );
        if self.needs_only_its_provider() { self.copy_init(source) } else { drop(self.run(&["init"]).success()) }
    }

    /// Whether `init` would do here just what it does for an empty stack.
    fn needs_only_its_provider(&self) -> bool {
        static MORE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r#"\b(module|terraform|cloud|backend)\b\s*["{]|\b(resource|data|provider|ephemeral)\s+"([a-z]+)"#,
            )
            .expect("a pattern")
        });
        let provider = self.read("source.tf");
        let is_plain = |name: &str| {
            let is_known = |kind: regex::Match<'_>| {
                kind.as_str() == "terraform" || provider.contains(&format!(" {} =", kind.as_str()))
            };
            name == "source.tf"
                || (name.ends_with(".tf")
                    && MORE.captures_iter(&self.read(name)).all(|found| found.get(3).is_some_and(is_known)))
        };
        let mut entries = fs::read_dir(self.folder()).expect("a folder").map(|entry| entry.expect("an entry"));
        entries.all(|entry| entry.file_name().to_str().is_some_and(is_plain))
            && !self.environment.iter().any(|(name, _)| name.starts_with("TF_"))
    }

    /// `init` hashes the provider, which for stock takes over a second. So it runs once for each CLI and provider, and
    /// its files are copied.
    fn copy_init(&self, source: Source) {
        static DONE: Mutex<BTreeMap<String, tempfile::TempDir>> = Mutex::new(BTreeMap::new());
        let copy = |from: &Path, to: &Path| {
            let left = [".terraform", ".terraform.lock.hcl"].map(|name| from.join(name));
            Output::of(Command::new("cp").arg("-RP").args(left).arg(to)).success();
        };
        let key = format!("{:?} {source:?} {}", self.cli, self.read("../home/cli.tfrc"));
        let done = || DONE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = done().get(&key) {
            return copy(kept.path(), &self.folder());
        }
        self.run(&["init"]).success();
        let kept = tempfile::tempdir().expect("a folder");
        copy(&self.folder(), kept.path());
        done().entry(key).or_insert(kept);
    }

    /// Hands an existing state to the other provider, as the manual says.
    pub fn switch(&self, from: Source, to: Source) {
        self.run(&["state", "replace-provider", "-auto-approve", from.address(), to.address()]).success();
        self.init(to);
    }

    /// Any program, in the stack's folder and with nothing of this process's environment but `GOGC`.
    pub fn command(&self, program: &Path) -> Command {
        let home = self.root.path().join("home");
        let mut command = Command::new(program);
        command.current_dir(self.folder()).env_clear().stdin(Stdio::null());
        command
            .env("HOME", &home)
            .env("TF_CLI_CONFIG_FILE", home.join("cli.tfrc"))
            .env("TMPDIR", self.scratch())
            .env("XDG_CACHE_HOME", tools::path("cache"))
            .env("PATH", "/usr/bin:/bin");
        command
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")])
            .envs(std::env::var("GOGC").map(|percent| ("GOGC", percent)))
            .envs(self.environment.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(self.cli().args(arguments))
    }

    /// The CLI, through `steadyiam run` if that was asked for.
    pub fn cli(&self) -> Command {
        let Some((program, options)) = self.in_front.split_first() else { return self.command(&self.cli.program()) };
        let mut command = self.command(program.as_ref());
        command.args(options).arg(self.cli.program());
        command
    }

    /// Runs the CLI by itself, without `steadyiam run`.
    pub fn plain(&self, arguments: &[&str]) -> Output {
        Output::of(self.command(&self.cli.program()).args(arguments))
    }

    pub fn plan(&self) -> Output {
        self.run(&["plan", "-no-color", "-detailed-exitcode"])
    }

    pub fn apply(&self) -> Output {
        self.run(&["apply", "-no-color", "-auto-approve"])
    }

    pub fn destroy(&self) -> Output {
        self.run(&["destroy", "-no-color", "-auto-approve"])
    }

    /// Ages the stack's record of recent writes by an hour, after which a change by hand is no longer taken for a stale
    /// read.
    pub fn let_time_pass(&self) {
        let _ = fs::remove_dir_all(self.folder().join(".terraform/steadyiam/removed"));
        self.write("terraform.tfstate", &notes::in_state_file(&self.read("terraform.tfstate"), notes::an_hour_earlier));
    }

    /// The address and stored instance of everything in the local state.
    pub fn instances(&self) -> Vec<(String, Value)> {
        let state: Value = serde_json::from_str(&self.read("terraform.tfstate")).expect("a state");
        let mut instances = Vec::new();
        for resource in state["resources"].as_array().expect("resources") {
            let text = |key: &str| resource[key].as_str().expect("a string");
            let address =
                format!("{}{}.{}", if text("mode") == "data" { "data." } else { "" }, text("type"), text("name"));
            for instance in resource["instances"].as_array().expect("instances") {
                let key = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
                instances.push((format!("{address}{key}"), instance.clone()));
            }
        }
        instances
    }

    pub fn attribute(&self, address: &str, name: &str) -> String {
        let (_, instance) = self
            .instances()
            .into_iter()
            .find(|(other, _)| other == address)
            .unwrap_or_else(|| panic!("no {address} in state"));
        let value = &instance["attributes"][name];
        value.as_str().map_or_else(|| value.to_string(), str::to_owned)
    }
}
