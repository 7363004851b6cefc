//! The shared config and credentials files, and the profile that is selected in them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;
use aws_types::os_shim_internal::{Env, Fs};
use steadyiam_converge::causes;
use steadyiam_terraform::{Cause, Diagnostic, Object, Result};

use super::Environment;
use super::ambiguity::Ambiguities;
use super::schema::{PROFILE, SHARED_CONFIG_FILES, SHARED_CREDENTIALS_FILES};

/// Each look-up fails if stock could get another answer. An empty value counts as not set.
pub(super) struct SharedFiles {
    profiles: ProfileSet,
    ambiguities: Ambiguities,
}

impl SharedFiles {
    pub(super) async fn load(block: &Object, environment: &Environment) -> Result<Self> {
        // The builder wants at least one source, and there may be no files.
        let mut files = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, "");
        let mut ambiguities = Ambiguities::default();
        for (kind, field, variable, default) in [
            (EnvConfigFileKind::Config, SHARED_CONFIG_FILES, "AWS_CONFIG_FILE", "~/.aws/config"),
            (
                EnvConfigFileKind::Credentials,
                SHARED_CREDENTIALS_FILES,
                "AWS_SHARED_CREDENTIALS_FILE",
                "~/.aws/credentials",
            ),
        ] {
            let mut paths = block.get(field);
            paths.retain(|path| !path.is_empty());
            let mut problem = None;
            if paths.is_empty() {
                let named = environment.get(&[variable]);
                problem = (named.as_ref().filter(|path| environment.path(path) != PathBuf::from(path))).map(|_| {
                    format!("{variable} names the file with a ~ or $, which stock does not expand. Give the full path.")
                });
                paths.push(named.unwrap_or(default.to_owned()));
            }
            // As in stock, a file that cannot be opened counts as empty.
            for path in paths.iter().map(|path| environment.path(path)).filter(|path| File::open(path).is_ok()) {
                // The SDK reports a file that is not text.
                ambiguities.scan(kind, &path, &fs::read_to_string(&path).unwrap_or_default(), problem.as_deref());
                files = files.with_file(kind, path);
            }
        }
        let required = block.given(PROFILE).or_else(|| environment.get(&["AWS_PROFILE"]));
        let name = required.clone().or_else(|| environment.get(&["AWS_DEFAULT_PROFILE"]));
        let no_variables = Env::from(HashMap::new());
        let loaded = aws_config::profile::load(&Fs::real(), &no_variables, &files.build(), name.map(Into::into)).await;
        let profiles = loaded.map_err(|error| {
            let advice = "Correct the file. It must be UTF-8 without a byte order mark, and no header or first key may be indented.";
            Diagnostic::error("Cannot read the shared AWS files", format!("{}. {advice}", causes(&error))).because(Cause::Unsupported)
        })?;
        let files = Self { profiles, ambiguities };
        required.map_or(Ok(()), |name| files.require(&name))?;
        Ok(files)
    }

    pub(super) fn selected(&self) -> &str {
        self.profiles.selected_profile()
    }

    pub(super) fn require(&self, profile: &str) -> Result<()> {
        if self.profiles.get_profile(profile).is_some() {
            return Ok(());
        }
        self.ambiguities.check(&format!("profile {profile}"), "")?;
        Err(Diagnostic::error(
            format!("There is no AWS profile {profile:?}"),
            "It is in neither the shared config files nor the shared credentials files. Check profile, AWS_PROFILE and source_profile.",
        ))
    }

    pub(super) fn get(&self, profile: &str, key: &str) -> Result<Option<&str>> {
        self.ambiguities.check(&format!("profile {profile}"), key)?;
        Ok(self.profiles.get_profile(profile).and_then(|found| found.get(key)).filter(|value| !value.is_empty()))
    }

    pub(super) fn of_sso_session(&self, name: &str, key: &str) -> Result<Option<&str>> {
        self.ambiguities.check(&format!("sso-session {name}"), key)?;
        Ok(self.profiles.sso_session(name).and_then(|session| session.get(key)))
    }

    /// From the selected profile's `services` section, or else from the profile itself.
    pub(super) fn endpoint(&self, service: &str) -> Result<Option<&str>> {
        if let Some(name) = self.get(self.selected(), "services")? {
            self.ambiguities.check(&format!("services {name}"), service)?;
            let key = PropertiesKey::builder().section_key("services").section_name(name).property_name(service);
            let key = key.sub_property_name("endpoint_url").build().ok();
            if let Some(url) = key.and_then(|key| self.profiles.other_sections().get(&key)) {
                return Ok(Some(url));
            }
        }
        self.get(self.selected(), "endpoint_url")
    }
}
