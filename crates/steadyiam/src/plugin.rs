//! Running as a provider.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use steadyiam_aws::{AwsProvider, Environment};
use steadyiam_plugin::{Instance, serve};

/// Core passes no arguments. A provisioner or `external` program inherits its variables, but does pass some.
pub(crate) fn is_wanted() -> bool {
    serve::started_by_core() && std::env::args_os().len() == 1
}

pub(crate) fn serve() -> Result<ExitCode> {
    serve::init_logging("steadyiam", None);
    let instance = Arc::new(Instance::new(AwsProvider::new(Environment::of_process())));
    crate::block_on(async { serve::as_plugin(instance).await.context("cannot serve the provider") })?;
    Ok(ExitCode::SUCCESS)
}
