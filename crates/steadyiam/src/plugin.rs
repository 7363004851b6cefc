//! Running as an ordinary provider plugin, when the CLI starts this binary from a mirror.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use steadyiam_aws::AwsProvider;
use steadyiam_converge::run::RunState;
use steadyiam_minio::MinioProvider;
use steadyiam_plugin::{Instance, serve};
use steadyiam_terraform::configuration::sensitivity::Sensitivity;

use crate::stack::read_configuration;

/// Whether core started this process as a provider. A provisioner or an `external` program inherits core's variables
/// too, but only core passes no arguments.
pub(crate) fn is_wanted() -> bool {
    serve::started_by_core() && std::env::args_os().len() == 1
}

/// The environment variables, without those that are not valid UTF-8.
pub(crate) fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

pub(crate) fn serve() -> Result<ExitCode> {
    serve::init_logging("steadyiam", None);
    // The mirror has the same binary under each provider's name.
    let name = std::env::args_os()
        .next()
        .map(PathBuf::from)
        .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    // Core starts a provider in the root module's folder.
    let data_folder =
        PathBuf::from(std::env::var_os("TF_DATA_DIR").filter(|name| !name.is_empty()).unwrap_or(".terraform".into()));
    let run = RunState::in_folder(&data_folder);
    let sensitivity = Sensitivity::of(move || read_configuration(".".as_ref(), &data_folder).ok(), None);
    let instance: Arc<dyn serve::Handler> = if name.is_some_and(|name| name.starts_with("terraform-provider-minio")) {
        Arc::new(Instance::serving_core(MinioProvider::new(variables(), run), sensitivity))
    } else {
        Arc::new(Instance::serving_core(AwsProvider::new(variables().collect(), run), sensitivity))
    };
    crate::block_on(async { serve::as_plugin(instance).await.context("cannot serve the provider") })?;
    Ok(ExitCode::SUCCESS)
}
