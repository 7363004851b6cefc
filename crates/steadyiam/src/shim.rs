//! Links named `terraform` and `tofu` that lead to this binary, for tools that start the CLI themselves.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub(crate) const CLIS: [&str; 2] = ["terraform", "tofu"];

/// The CLI that `program` names, by the last part of its path.
pub(crate) fn cli_named(program: &OsStr) -> Option<&'static str> {
    CLIS.into_iter().find(|name| Path::new(program).file_name() == Some(OsStr::new(name)))
}

/// The CLI's name, if this process was started through a shim.
pub(crate) fn started_as() -> Option<&'static str> {
    cli_named(&env::args_os().next()?)
}

/// Whether `path` leads to this binary, or to another steadyiam that is or once was installed.
fn is_shim(path: &Path) -> bool {
    let is_named = |target: PathBuf| target.file_name() == Some(OsStr::new("steadyiam"));
    let target = fs::canonicalize(path).ok();
    fs::read_link(path).is_ok_and(is_named)
        || target.is_some_and(|target| {
            env::current_exe().and_then(fs::canonicalize).is_ok_and(|own| own == target) || is_named(target)
        })
}

fn on_path(name: &OsStr) -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    folders.into_iter().map(move |folder| folder.join(name)).filter(runs)
}

/// The first program of this name on the `PATH` that is no shim.
pub(crate) fn real(name: &OsStr) -> Result<OsString> {
    let found = on_path(name).find(|path| !is_shim(path));
    Ok(found
        .with_context(|| {
            format!("there is no {name:?} on the PATH but steadyiam's shim. Install it, or add its folder.")
        })?
        .into())
}

/// `program`, or the real CLI if `program` is a shim, which would start a second `run` inside the first.
pub(crate) fn past_shim(program: OsString) -> Result<OsString> {
    let path = Path::new(&program);
    let first = if path.components().count() > 1 { Some(path.to_owned()) } else { on_path(&program).next() };
    match path.file_name() {
        Some(name) if first.is_some_and(|first| is_shim(&first)) => real(name),
        _ => Ok(program),
    }
}

pub(crate) fn install(folder: &Path) -> Result<()> {
    let (own, links) =
        (env::current_exe().context("cannot find this program's own path")?, CLIS.map(|name| folder.join(name)));
    for link in &links {
        let is_free = link.symlink_metadata().is_err() || is_shim(link);
        ensure!(
            is_free,
            "{link:?} exists, and is not a shim. Nothing was changed. Give a folder of its own to --shim."
        );
    }
    // Each link is put in place by a rename, so that a command which starts meanwhile never misses the shim.
    let put = |link: &PathBuf| {
        fs::create_dir_all(folder)?;
        tempfile::Builder::new()
            .make_in(folder, |path| symlink(&own, path))?
            .persist(link)
            .map_err(|failed| failed.error)
    };
    links
        .iter()
        .try_for_each(put)
        .with_context(|| format!("cannot write to {folder:?}; check its permissions, or give another folder"))
}
