//! The credentials of a profile in the shared files.

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::profile::{Profile, ProfileFileCredentialsProvider};
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use steadyiam_terraform::{Cause, Diagnostic, Object, Result};

use super::schema::{DURATION, EXTERNAL_ID, ROLE_ARN, SESSION_NAME, WEB_IDENTITY_TOKEN_FILE};
use super::sdk::Sdk;
use super::settings::no_such_profile;
use super::source::Source;

impl Sdk<'_> {
    /// `through` lists the profiles whose `source_profile` led here.
    pub(super) fn profile_credentials(&self, name: &str, through: &[&str]) -> Result<Source> {
        let Some(profile) = self.settings.profiles.get_profile(name) else {
            return if through.is_empty() { self.machine_credentials() } else { Err(no_such_profile(name)) };
        };
        let unusable = |detail: &str| Diagnostic::error(format!("Cannot use the AWS profile {name:?}"), detail);
        let get = |key: &str| profile.get(key).filter(|value| !value.is_empty());
        let keys = get("aws_access_key_id").zip(get("aws_secret_access_key"));
        let keys = keys.map(|(id, secret)| Source::keys(id, secret, get("aws_session_token").map(str::to_owned)));
        // A source profile's own keys end the chain, which is also how a profile can be its own source.
        if let (Some(keys), false) = (&keys, through.is_empty()) {
            return Ok(keys.clone());
        }
        if through.contains(&name) {
            return Err(unusable("Its source_profile leads back to it. Give one profile of the circle credentials."));
        }
        let source = if let Some(parent) = get("source_profile") {
            self.profile_credentials(parent, &[through, &[name]].concat())?
        } else if let Some(keys) = keys {
            keys
        } else if let Some(origin) = get("credential_source") {
            let found = match origin {
                "Environment" => self.environment_keys(),
                "EcsContainer" => self.container_credentials(),
                "Ec2InstanceMetadata" => Some(self.instance_credentials()?),
                _ => None,
            };
            found.ok_or_else(|| unusable(&format!("Its credential_source, {origin:?}, has no credentials here.")))?
        } else if let Some(file) = get("web_identity_token_file") {
            return self.web_identity(role_of(profile).with(WEB_IDENTITY_TOKEN_FILE, file));
        } else if get("sso_session").or(get("sso_start_url")).is_some() {
            self.single_sign_on(profile)
        } else if let Some(command) = get("credential_process") {
            let origin = format!("the credential_process of profile {name:?}");
            Source::of_sdk(CredentialProcessProvider::new(command.to_owned()), origin, "Try the command by itself.")
        } else if get("login_session").is_some() {
            return Err(unusable(
                "login_session is not supported. Use credential_process = aws configure export-credentials.",
            )
            .because(Cause::Unsupported));
        } else if through.is_empty() {
            self.machine_credentials()?
        } else {
            return Err(unusable("It is named as a source_profile, but has no credentials."));
        };
        match (get("role_arn"), get("mfa_serial")) {
            (None, _) => Ok(source),
            (Some(_), None) => self.assume_role(&source, role_of(profile)),
            (Some(_), Some(_)) => Err(unusable(
                "It sets mfa_serial, and a provider cannot ask for a code. Export a session's keys instead.",
            )),
        }
    }

    fn machine_credentials(&self) -> Result<Source> {
        self.container_credentials().map_or_else(|| self.instance_credentials(), Ok)
    }

    /// The SDK reads and renews the cached token only for a profile, so it gets one that holds just these settings.
    fn single_sign_on(&self, profile: &Profile) -> Source {
        const KEYS: [&str; 6] = [
            "sso_session",
            "sso_start_url",
            "sso_region",
            "sso_account_id",
            "sso_role_name",
            "sso_registration_scopes",
        ];
        let line = |key: &str, value: Option<&str>| value.map(|value| format!("{key} = {value}\n")).unwrap_or_default();
        let mut file =
            format!("[default]\nservices = pinned\n{}", KEYS.map(|key| line(key, profile.get(key))).concat());
        if let Some((name, session)) =
            profile.get("sso_session").and_then(|name| Some((name, self.settings.profiles.sso_session(name)?)))
        {
            file += &format!("[sso-session {name}]\n{}", KEYS.map(|key| line(key, session.get(key))).concat());
        }
        file += "[services pinned]\n";
        for service in ["sso", "sso_oidc"] {
            file.extend(self.settings.endpoint(service).map(|url| format!("{service} =\n  endpoint_url = {url}\n")));
        }
        let files = EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, file).build();
        let provider = ProfileFileCredentialsProvider::builder()
            .configure(&self.for_credentials())
            .profile_files(files)
            .profile_name("default");
        Source::of_sdk(
            provider.build(),
            format!("single sign-on, for profile {:?}", profile.name()),
            "Run `aws sso login`.",
        )
    }
}

/// A profile's role, in the form of an `assume_role` block.
fn role_of(profile: &Profile) -> Object {
    let text = |key: &str| profile.get(key).unwrap_or_default();
    Object::default()
        .with(ROLE_ARN, text("role_arn"))
        .with(SESSION_NAME, text("role_session_name"))
        .with(EXTERNAL_ID, text("external_id"))
        .with(DURATION, profile.get("duration_seconds").map(|seconds| format!("{seconds}s")).unwrap_or_default())
}
