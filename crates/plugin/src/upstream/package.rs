//! A provider's folder as `init` left it, checked against the lock file before anything in it runs.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{Context, SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use walkdir::WalkDir;

use super::Locked;
use super::cache::Cache;
use steadyiam_terraform::{Diagnostic, Result};

pub struct Package {
    pub(super) locked: Locked,
    folder: PathBuf,
}

/// This machine as core names it, such as `linux_amd64`.
pub fn platform() -> String {
    format!("{}_{}", OS.replace("macos", "darwin"), ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
}

impl Package {
    /// `data_folder` is `.terraform`, or what `TF_DATA_DIR` names.
    pub fn installed(locked: Locked, data_folder: &Path) -> Self {
        let folder = data_folder.join("providers").join(&locked.address).join(&locked.version).join(platform());
        Self { locked, folder }
    }

    /// Checks the folder against the lock file. Gives its hash, and the path of its program.
    pub(super) fn verify(&self, cache: &Cache) -> Result<(String, PathBuf)> {
        let Self { locked, folder } = self;
        let missing = |cause: &dyn std::fmt::Display| {
            Diagnostic::error(format!("{locked} is not installed"), format!("{folder:?}: {cause}. Run init."))
        };
        // The folder is often a link into a plugin cache.
        let real = fs::canonicalize(folder).map_err(|error| missing(&error))?;
        let files = files_in(&real).map_err(|error| missing(&error))?;
        let start = format!("terraform-provider-{}", locked.address.rsplit('/').next().unwrap_or_default());
        let program = files.iter().find(|name| name.starts_with(&start) && !name.contains('/'));
        let program = real.join(program.ok_or_else(|| missing(&"it holds no provider"))?);
        if !locked.hashes.iter().any(|hash| hash.starts_with("h1:")) {
            let detail =
                "Its entry in .terraform.lock.hcl has no h1 hash, so it was not started. Run init, which records one.";
            return Err(Diagnostic::error(format!("{locked} cannot be checked"), detail));
        }
        let hash = hash(&real, &files, cache).map_err(|error| missing(&error))?;
        if !locked.hashes.contains(&hash) {
            return Err(Diagnostic::error(
                format!("{locked} does not match the lock file"),
                format!(
                    "{folder:?} has the hash {hash}, which .terraform.lock.hcl does not list, so it was not started. Delete that folder and run init. If the lock file was made on another platform, run `providers lock`."
                ),
            ));
        }
        Ok((hash, program))
    }
}

fn files_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder).ok().filter(|_| !entry.file_type().is_dir());
        names.extend(name.map(|name| name.to_string_lossy().into_owned()));
    }
    names.sort();
    Ok(names)
}

/// The lock file's `h1:` scheme. It is worked out again whenever a file's inode, size or times have changed.
fn hash(folder: &Path, files: &[String], cache: &Cache) -> io::Result<String> {
    let stamp = |name: &String| {
        let file = fs::metadata(folder.join(name))?;
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        Ok(format!("{name:?} {} {} {} {times:?}", file.dev(), file.ino(), file.size()))
    };
    let (key, stamp) = (folder.to_string_lossy(), files.iter().map(stamp).collect::<io::Result<String>>()?);
    if let Some(known) = cache.get(&key, &stamp) {
        return Ok(String::from_utf8_lossy(&known).into_owned());
    }
    let line = |name: &String| Ok(format!("{}  {name}\n", hash_file(&folder.join(name))?));
    let listing = files.iter().map(line).collect::<io::Result<String>>()?;
    let hash = format!("h1:{}", STANDARD.encode(digest(&SHA256, listing.as_bytes())));
    cache.put(&key, &stamp, hash.as_bytes());
    Ok(hash)
}

fn hash_file(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let mut hash = Context::new(&SHA256);
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex::encode(hash.finish()))
}
