//! Where a setting comes from: the provider block, then the environment, then the profile.

use steadyiam_terraform::{Field, Object, Result};

use super::Environment;
use super::schema::ENDPOINTS;
use super::shared_files::SharedFiles;

/// The profile is asked last, and only for what is needed, since a look-up there can fail.
pub(super) struct Settings<'a> {
    pub(super) block: &'a Object,
    pub(super) environment: &'a Environment,
    pub(super) files: SharedFiles,
}

impl<'a> Settings<'a> {
    pub(super) async fn load(block: &'a Object, environment: &'a Environment) -> Result<Self> {
        Ok(Self { block, environment, files: SharedFiles::load(block, environment).await? })
    }

    /// From the environment, or else the profile.
    pub(super) fn ambient(&self, variables: &[&str], key: &str) -> Result<Option<String>> {
        match self.environment.get(variables) {
            None => Ok(self.files.get(self.files.selected(), key)?.map(str::to_owned)),
            found => Ok(found),
        }
    }

    pub(super) fn text(&self, field: Field<String>, variables: &[&str], key: &str) -> Result<Option<String>> {
        self.block.given(field).map_or_else(|| self.ambient(variables, key), |text| Ok(Some(text)))
    }

    /// True if the block turns `field` on, or else the environment or the profile does.
    pub(super) fn flag(&self, field: Field<bool>, variable: &str) -> Result<bool> {
        Ok(self.block.get(field) || self.is_on(variable, field.name)?)
    }

    fn is_on(&self, variable: &str, key: &str) -> Result<bool> {
        Ok(self.ambient(&[variable], key)?.is_some_and(|value| value.eq_ignore_ascii_case("true")))
    }

    /// The URL to use for a service in place of AWS's own, such as for `sts`.
    pub(super) fn endpoint(&self, service: &str) -> Result<Option<String>> {
        let blocks = self.block.get(ENDPOINTS);
        let names = [service].into_iter().chain((service == "s3").then_some("s3api"));
        let in_block = |name| blocks.iter().filter_map(move |block| block.value(name).as_str());
        if let Some(url) = names.flat_map(in_block).find(|url| !url.is_empty()) {
            return Ok(Some(url.to_owned()));
        }
        // The variables and the profile use the SDKs' name for the service.
        let service = if service == "secretsmanager" { "secrets_manager" } else { service };
        let upper = service.to_ascii_uppercase();
        let older = self.environment.get(&[&format!("TF_AWS_{upper}_ENDPOINT"), &format!("AWS_{upper}_ENDPOINT")]);
        let older = older.filter(|_| ["iam", "s3", "sts"].contains(&service));
        if self.is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")? {
            return Ok(older);
        }
        let own = self.environment.get(&[&format!("AWS_ENDPOINT_URL_{upper}")]);
        match own.or(older).or_else(|| self.environment.get(&["AWS_ENDPOINT_URL"])) {
            None => Ok(self.files.endpoint(service)?.map(str::to_owned)),
            found => Ok(found),
        }
    }
}
