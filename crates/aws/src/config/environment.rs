//! Environment variables, and paths that refer to them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use regex::{Captures, Regex};

/// Environment variables. One that is empty counts as not set.
#[derive(Clone, Default)]
pub struct Environment(Arc<HashMap<String, String>>);

impl Environment {
    /// The first of `names` that is set.
    pub(crate) fn get(&self, names: &[&str]) -> Option<String> {
        names.iter().filter_map(|name| self.0.get(*name)).find(|value| !value.is_empty()).cloned()
    }

    /// The variables whose names start with `prefix`, by the rest of their names.
    pub(super) fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (String, String)> + 'a {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?.to_owned(), value.clone())))
    }

    /// A path with `~` and `$VARIABLE` expanded, as stock does.
    pub(super) fn path(&self, text: &str) -> PathBuf {
        let variable = Regex::new(r"^~(/|$)|\$(\w+)|\$\{(\w+)\}").expect("a valid pattern");
        let expand = |found: &Captures<'_>| {
            let home = || self.get(&["HOME"]).or_else(|| Some(std::env::home_dir()?.to_str()?.to_owned()));
            let value = found.get(2).or(found.get(3)).map_or_else(home, |name| self.get(&[name.as_str()]));
            value.unwrap_or_default() + found.get(1).map_or("", |slash| slash.as_str())
        };
        variable.replace_all(text, expand).into_owned().into()
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(Arc::new(variables.into_iter().collect()))
    }
}
