//! The credentials of a profile in the shared files.

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use steadyiam_terraform::{Diagnostic, Object, Result};

use super::schema::{DURATION, EXTERNAL_ID, ROLE_ARN, SESSION_NAME, WEB_IDENTITY_TOKEN_FILE};
use super::sdk::Sdk;
use super::source::Source;

/// In seconds. Stock passes over a shorter `duration_seconds`.
const SHORTEST_SESSION: u32 = 900;

fn unusable(profile: &str, detail: &str) -> Diagnostic {
    Diagnostic::error(format!("Cannot use the AWS profile {profile:?}"), detail)
}

impl Sdk<'_> {
    /// `through` lists the profiles whose `source_profile` led here.
    pub(super) fn profile_credentials(&self, name: &str, through: &[&str]) -> Result<Source> {
        let get = |key: &str| self.settings.files.get(name, key);
        // A profile that is its own source lends its credentials, and not its role again.
        if through.contains(&name) {
            let circle =
                || unusable(name, "Its source_profile leads back to it. Give one profile of the circle credentials.");
            return self.own_credentials(name)?.ok_or_else(circle);
        }
        let source = match get("source_profile")? {
            // A source profile's own keys end the chain.
            Some(parent) if through.is_empty() || self.profile_keys(name)?.is_none() => {
                self.settings.files.require(parent)?;
                self.profile_credentials(parent, &[through, &[name]].concat())?
            }
            _ => match (get("web_identity_token_file")?, self.own_credentials(name)?) {
                (Some(file), _) if self.profile_keys(name)?.is_none() && get("credential_source")?.is_none() => {
                    return self.web_identity(self.role_of(name)?.with(WEB_IDENTITY_TOKEN_FILE, file));
                }
                (_, Some(source)) => source,
                _ if through.is_empty() => self.machine_credentials()?,
                _ => return Err(unusable(name, "It is named as a source_profile, but has no credentials.")),
            },
        };
        if get("role_arn")?.is_none() {
            return Ok(source);
        }
        if get("mfa_serial")?.is_some() {
            let detail = "It sets mfa_serial, and a provider cannot ask for a code. Export a session's keys instead.";
            return Err(unusable(name, detail));
        }
        self.assume_role(&source, self.role_of(name)?)
    }

    fn profile_keys(&self, name: &str) -> Result<Option<Source>> {
        let get = |key: &str| self.settings.files.get(name, key);
        let Some((id, secret)) = get("aws_access_key_id")?.zip(get("aws_secret_access_key")?) else { return Ok(None) };
        Ok(Some(Source::keys(id, secret, get("aws_session_token")?.map(str::to_owned))))
    }

    /// The profile's credentials, without assuming its `role_arn`.
    fn own_credentials(&self, name: &str) -> Result<Option<Source>> {
        let get = |key: &str| self.settings.files.get(name, key);
        Ok(Some(if let Some(keys) = self.profile_keys(name)? {
            keys
        } else if let Some(origin) = get("credential_source")? {
            let found = match origin {
                "Environment" => self.environment_keys(),
                "EcsContainer" => self.container_credentials(),
                "Ec2InstanceMetadata" => Some(self.instance_credentials()?),
                _ => None,
            };
            found.ok_or_else(|| {
                unusable(name, &format!("Its credential_source, {origin:?}, has no credentials here."))
            })?
        } else if get("sso_session")?.is_some() || get("sso_start_url")?.is_some() {
            self.single_sign_on(name)?
        } else if get("login_session")?.is_some() && get("credential_process")?.is_none() {
            let detail = "login_session is not supported. Use credential_process = aws configure export-credentials.";
            return Err(unusable(name, detail));
        } else if let Some(command) = get("credential_process")? {
            let origin = format!("the credential_process of profile {name:?}");
            Source::of_sdk(CredentialProcessProvider::new(command.to_owned()), origin, "Try the command by itself.")
        } else {
            return Ok(None);
        }))
    }

    fn machine_credentials(&self) -> Result<Source> {
        self.container_credentials().map_or_else(|| self.instance_credentials(), Ok)
    }

    /// The SDK reads and renews the cached token only for a profile, so it gets one that holds just these settings.
    fn single_sign_on(&self, name: &str) -> Result<Source> {
        const OF_SESSION: [&str; 2] = ["sso_start_url", "sso_region"];
        let files = &self.settings.files;
        let line = |key: &str, value: Option<&str>| value.map(|value| format!("{key} = {value}\n")).unwrap_or_default();
        let mut file = "[default]\nservices = pinned\n".to_owned();
        for key in ["sso_session", "sso_account_id", "sso_role_name"].into_iter().chain(OF_SESSION) {
            file += &line(key, files.get(name, key)?);
        }
        if let Some(session) = files.get(name, "sso_session")? {
            file += &format!("[sso-session {session}]\n");
            for key in OF_SESSION {
                file += &line(key, files.of_sso_session(session, key)?);
            }
        }
        file += "[services pinned]\n";
        for service in ["sso", "sso_oidc"] {
            file.extend(self.settings.endpoint(service)?.map(|url| format!("{service} =\n  endpoint_url = {url}\n")));
        }
        let files = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, file).build();
        let provider = ProfileFileCredentialsProvider::builder()
            .configure(&self.for_credentials())
            .profile_files(files)
            .profile_name("default");
        Ok(Source::of_sdk(provider.build(), format!("single sign-on, for profile {name:?}"), "Run `aws sso login`."))
    }

    /// A profile's role, in the form of an `assume_role` block.
    fn role_of(&self, name: &str) -> Result<Object> {
        let text = |key: &str| self.settings.files.get(name, key).map(Option::unwrap_or_default);
        let seconds = text("duration_seconds")?.parse::<u32>().ok().filter(|seconds| *seconds >= SHORTEST_SESSION);
        Ok(Object::default()
            .with(ROLE_ARN, text("role_arn")?)
            .with(SESSION_NAME, text("role_session_name")?)
            .with(EXTERNAL_ID, text("external_id")?)
            .with(DURATION, seconds.map(|seconds| format!("{seconds}s")).unwrap_or_default()))
    }
}
