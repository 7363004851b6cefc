//! What `init` has left in a stack's folder: the lock file, the backend and the workspace.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, anyhow};
use steadyiam_converge::digest;
use steadyiam_converge::journal::Storage;
use steadyiam_plugin::upstream::{Locked, read_lock_file};

use super::Invocation;

const STATE_FILE: &str = "terraform.tfstate";

/// The CLI that wrote the lock file in `folder`, or else the one that is installed.
pub(crate) fn usual_cli(folder: &Path) -> &'static str {
    let lock = fs::read_to_string(folder.join(".terraform.lock.hcl")).unwrap_or_default();
    let has_terraform =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("terraform").is_file());
    if lock.contains("\"tofu init\"") || (lock.is_empty() && !has_terraform) { "tofu" } else { "terraform" }
}

impl Invocation {
    pub(crate) fn data_folder(&self) -> PathBuf {
        self.folder().join(env::var_os("TF_DATA_DIR").filter(|name| !name.is_empty()).unwrap_or(".terraform".into()))
    }

    /// The providers in the lock file. There are none before the first `init`.
    pub(crate) fn locked_providers(&self) -> Result<Vec<Locked>> {
        let path = self.folder().join(".terraform.lock.hcl");
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.with_context(|| format!("cannot read {path:?}"))?,
        };
        read_lock_file(&text)
            .map_err(|cause| anyhow!("{path:?} is damaged: {cause}. Restore it, or delete it and run init."))
    }

    /// The type of the backend that `init` recorded.
    pub(super) fn backend(&self) -> Option<String> {
        self.recorded_backend()?["type"].as_str().map(str::to_owned)
    }

    fn workspace(&self) -> String {
        let selected = || fs::read_to_string(self.data_folder().join("environment")).ok();
        let named = env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty());
        named.or_else(selected).map_or("default".to_owned(), |name| name.trim().to_owned())
    }

    /// Whether the state is a local file, and if so when it was last written.
    pub(crate) fn storage(&self) -> Storage {
        if self.backend().is_some_and(|backend| backend != "local") {
            return Storage::Remote;
        }
        let settings = self.recorded_backend().unwrap_or_default();
        let setting = |name: &str, default| PathBuf::from(settings["config"][name].as_str().unwrap_or(default));
        let path = match (self.option("state"), self.workspace().as_str()) {
            (Some(path), _) => path.into(),
            (None, "default") => setting("path", STATE_FILE),
            (None, workspace) => setting("workspace_dir", "terraform.tfstate.d").join(workspace).join(STATE_FILE),
        };
        let modified = fs::metadata(self.folder().join(path)).and_then(|file| file.modified()).ok();
        let since_epoch = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok());
        since_epoch.map_or(Storage::NoFile, |modified| Storage::File { modified })
    }

    fn recorded_backend(&self) -> Option<serde_json::Value> {
        let mut recorded: serde_json::Value =
            serde_json::from_slice(&fs::read(self.data_folder().join("terraform.tfstate")).ok()?).ok()?;
        Some(recorded.get_mut("backend")?.take())
    }

    /// A digest that tells apart the states that one data folder can be used with: by workspace, and by where the
    /// backend keeps the state.
    pub(crate) fn state_name(&self) -> String {
        const PLACES: [&str; 12] = [
            "path",
            "bucket",
            "key",
            "prefix",
            "address",
            "container_name",
            "storage_account_name",
            "schema_name",
            "secret_suffix",
            "organization",
            "workspaces",
            "workspace_key_prefix",
        ];
        // The backend's other settings are left out, since credentials among them can change between two runs.
        let backend = self.recorded_backend().unwrap_or_default();
        let place = PLACES.map(|name| backend["config"][name].to_string()).join(" ");
        digest(&format!("{} {place} {}", self.workspace(), self.option("state").unwrap_or_default()))
    }

    /// The backend's type, if it is one that can run plans on a server.
    pub(crate) fn remote_backend(&self) -> Option<String> {
        self.backend().filter(|backend| backend == "remote" || backend == "cloud")
    }
}
