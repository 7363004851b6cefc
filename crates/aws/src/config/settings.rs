//! Where a setting comes from: the provider block, then the environment, then the profile.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;
use aws_types::os_shim_internal::{Env, Fs};
use regex::{Captures, Regex};
use steadyiam_terraform::{Diagnostic, Field, Object, Result};

use super::schema::{ENDPOINTS, PROFILE, SHARED_CONFIG_FILES, SHARED_CREDENTIALS_FILES};
use crate::iam::causes;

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
            let name = found.get(2).or(found.get(3)).map_or("HOME", |name| name.as_str());
            self.get(&[name]).unwrap_or_default() + found.get(1).map_or("", |slash| slash.as_str())
        };
        variable.replace_all(text, expand).into_owned().into()
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(Arc::new(variables.into_iter().collect()))
    }
}

pub(super) struct Settings<'a> {
    pub(super) block: &'a Object,
    pub(super) environment: &'a Environment,
    pub(super) profiles: ProfileSet,
}

impl<'a> Settings<'a> {
    pub(super) async fn load(block: &'a Object, environment: &'a Environment) -> Result<Self> {
        // The builder wants at least one source, and there may be no files.
        let mut files = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, "");
        for (kind, field, variable, default) in [
            (EnvConfigFileKind::Config, SHARED_CONFIG_FILES, "AWS_CONFIG_FILE", "~/.aws/config"),
            (
                EnvConfigFileKind::Credentials,
                SHARED_CREDENTIALS_FILES,
                "AWS_SHARED_CREDENTIALS_FILE",
                "~/.aws/credentials",
            ),
        ] {
            let paths =
                block.given(field).unwrap_or_else(|| vec![environment.get(&[variable]).unwrap_or(default.to_owned())]);
            for path in paths.iter().map(|path| environment.path(path)).filter(|path| path.exists()) {
                files = files.with_file(kind, path);
            }
        }
        let name = block.given(PROFILE).or_else(|| environment.get(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]));
        let no_variables = Env::from(HashMap::new());
        let loaded =
            aws_config::profile::load(&Fs::real(), &no_variables, &files.build(), name.clone().map(Into::into)).await;
        let profiles = loaded.map_err(|error| {
            Diagnostic::error("Cannot read the shared AWS files", format!("{}. Correct the file.", causes(&error)))
        })?;
        if let Some(name) = name.filter(|name| profiles.get_profile(name).is_none()) {
            return Err(no_such_profile(&name));
        }
        Ok(Self { block, environment, profiles })
    }

    /// From the environment, or else the profile.
    pub(super) fn ambient(&self, variables: &[&str], key: &str) -> Option<String> {
        self.environment
            .get(variables)
            .or_else(|| self.profiles.get(key).filter(|value| !value.is_empty()).map(str::to_owned))
    }

    pub(super) fn text(&self, field: Field<String>, variables: &[&str], key: &str) -> Option<String> {
        self.block.given(field).or_else(|| self.ambient(variables, key))
    }

    pub(super) fn is_on(&self, variable: &str, key: &str) -> bool {
        self.ambient(&[variable], key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The URL to use for a service in place of AWS's own, such as for `sts`.
    pub(super) fn endpoint(&self, service: &str) -> Option<String> {
        let upper = service.to_ascii_uppercase();
        let blocks = self.block.get(ENDPOINTS);
        let in_block = blocks.iter().filter_map(|block| block.value(service).as_str()).find(|url| !url.is_empty());
        let configured = !self.is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls");
        let in_services_section = || {
            let key = PropertiesKey::builder().section_key("services").section_name(self.profiles.get("services")?);
            let key = key.property_name(service).sub_property_name("endpoint_url").build().ok()?;
            self.profiles.other_sections().get(&key).cloned()
        };
        let variable = |name: String| self.environment.get(&[&name]);
        (in_block.map(str::to_owned))
            .or_else(|| variable(format!("AWS_ENDPOINT_URL_{upper}")).filter(|_| configured))
            .or_else(|| {
                variable(format!("TF_AWS_{upper}_ENDPOINT")).or_else(|| variable(format!("AWS_{upper}_ENDPOINT")))
            })
            .or_else(|| {
                let in_profile = || in_services_section().or_else(|| self.ambient(&[], "endpoint_url"));
                variable("AWS_ENDPOINT_URL".to_owned()).or_else(in_profile).filter(|_| configured)
            })
    }
}

pub(super) fn no_such_profile(name: &str) -> Diagnostic {
    Diagnostic::error(
        format!("There is no AWS profile {name:?}"),
        "It is in neither the shared config files nor the shared credentials files. Check profile, AWS_PROFILE and source_profile.",
    )
}
