//! What a command will meet: the configuration and the state, and from them the types that it can need.

use std::collections::BTreeSet;
use std::{fs, io};

use anyhow::{Context, Result};
use steadyiam_plugin::stand_in::Needs;
use steadyiam_plugin::state_file::StateFile;

use super::Invocation;
use super::configuration::{Configuration, words_in};

pub(crate) struct Survey {
    pub(crate) configuration: Option<Configuration>,
    pub(crate) state: Result<StateFile>,
}

impl Survey {
    /// `reattach` keeps the CLI from hashing stock's binary, which would take a second.
    pub(crate) async fn take(invocation: &Invocation, reattach: &str) -> Self {
        let configuration = Configuration::read(&invocation.folder(), &invocation.data_folder());
        let state = state(invocation, reattach).await;
        if let Err(error) = &state {
            tracing::warn!("cannot read the state: {error:#}");
        }
        Self { configuration: configuration.ok(), state }
    }

    pub(crate) fn needs(&self, invocation: &Invocation, by_stock: &[String]) -> Needs {
        Needs { words: self.words(invocation), extras: BTreeSet::new(), by_stock: by_stock.iter().cloned().collect() }
    }

    /// `None` where any type can come up.
    fn words(&self, invocation: &Invocation) -> Option<BTreeSet<String>> {
        let bounded = match invocation.subcommand.as_str() {
            "plan" | "destroy" | "refresh" | "import" | "validate" | "state" | "taint" | "untaint" => true,
            "apply" | "show" => invocation.operands.is_empty(),
            _ => false,
        };
        let mut words = self.configuration.as_ref().filter(|_| bounded)?.words()?;
        words.extend(self.state.as_ref().ok()?.resources.iter().map(|resource| resource.type_name.clone()));
        let given = invocation.options.iter().map(|(_, value)| value).chain(&invocation.operands);
        words.extend(given.flat_map(|text| words_in(text)).map(str::to_owned));
        Some(words)
    }
}

async fn state(invocation: &Invocation, reattach: &str) -> Result<StateFile> {
    let is_local = invocation.backend().is_none_or(|backend| backend == "local");
    let text = match invocation.option("state").filter(|_| is_local) {
        _ if matches!(invocation.subcommand.as_str(), "validate" | "providers" | "test") => Vec::new(),
        // `state pull` has no such option.
        Some(path) => match fs::read(invocation.folder().join(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            text => text.with_context(|| format!("cannot read {path:?}"))?,
        },
        None => invocation.ask(&["state", "pull"], &[], reattach).await?,
    };
    Ok(StateFile::parse(&text)?)
}
