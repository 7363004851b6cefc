//! The user's cache folder, which keeps what is slow to get between runs.

use std::env;
use std::path::PathBuf;

/// `$XDG_CACHE_HOME/steadyiam`, or else `~/.cache/steadyiam`. `None` if the user has no home.
pub(crate) fn folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("steadyiam"))
}
