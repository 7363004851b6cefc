//! `steadyiam install`: this binary, copied into a filesystem mirror as a provider, or linked to as a shim.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use anyhow::{Context, Result};
use steadyiam_plugin::upstream::platform;

use crate::session::NAMESPACE;

const PROVIDERS: &[&str] = &["aws", "minio"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Put the providers where `terraform init` and `tofu init` find them, or install shims
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The filesystem mirror to write to [default: ~/.terraform.d/plugins, which both CLIs search]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Instead, put commands named terraform and tofu into DIR, which start the real ones through `steadyiam run`
    #[arg(long, value_name = "DIR", conflicts_with = "dir")]
    shim: Option<PathBuf>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    if let Some(folder) = &arguments.shim {
        let folder =
            std::path::absolute(folder).with_context(|| format!("cannot use {folder:?}; give another folder"))?;
        crate::shim::install(&folder)?;
        crate::print(&format!(
            "Installed shims for terraform and tofu in {folder:?}.\nPut that folder first on the PATH.\n"
        ))?;
        return Ok(ExitCode::SUCCESS);
    }
    let implied = || env::home_dir().map(|home| home.join(".terraform.d/plugins"));
    let mirror = arguments.dir.clone().or_else(implied).context("there is no home folder; give --dir")?;
    let mirror = std::path::absolute(&mirror).with_context(|| format!("cannot use {mirror:?}; give another --dir"))?;
    let mut report = String::new();
    for provider in PROVIDERS {
        let folder = mirror.join(NAMESPACE).join(provider).join(VERSION).join(platform());
        copy_self(&folder, &format!("terraform-provider-{provider}_v{VERSION}"))
            .with_context(|| format!("cannot write to {folder:?}; check its permissions, or give another --dir"))?;
        report += &format!("Installed {NAMESPACE}/{provider} {VERSION} in {mirror:?}.\n");
    }
    let option = arguments.dir.as_ref().map_or("", |_| " with that folder as -plugin-dir");
    crate::print(&format!("{report}Name one as the source in required_providers, and run init{option}.\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// Copies this binary into place by a rename, so that a running provider keeps its file, and a failed copy leaves
/// nothing.
fn copy_self(folder: &Path, name: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut fs::File::open(env::current_exe()?)?, copy.as_file_mut())?;
    copy.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
    copy.persist(folder.join(name))?;
    Ok(())
}
