//! The instance metadata service, the last source of credentials and of the region.

use aws_config::imds;
use steadyiam_terraform::{Diagnostic, Result};

use super::schema::{METADATA_ENDPOINT, METADATA_ENDPOINT_MODE, SKIP_METADATA_API_CHECK};
use super::settings::Settings;

/// `None` if it is turned off.
pub(super) fn client(settings: &Settings<'_>) -> Result<Option<imds::Client>> {
    let invalid = |setting: &str, allowed: &str| {
        Diagnostic::error(format!("Invalid {setting}"), format!("It must be {allowed}."))
    };
    let skipped = match settings.block.get(SKIP_METADATA_API_CHECK).to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => true,
        "false" | "f" | "0" => false,
        "" => {
            settings.environment.get(&["AWS_EC2_METADATA_DISABLED"]).is_some_and(|on| on.eq_ignore_ascii_case("true"))
        }
        _ => return Err(invalid(SKIP_METADATA_API_CHECK.name, "true or false")),
    };
    if skipped {
        return Ok(None);
    }
    let mut client = imds::Client::builder();
    if let Some(url) = settings.text(
        METADATA_ENDPOINT,
        &["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_URL"],
        METADATA_ENDPOINT.name,
    )? {
        client = client.endpoint(url).map_err(|_| invalid(METADATA_ENDPOINT.name, "a URL"))?;
    } else if let Some(mode) = settings.text(
        METADATA_ENDPOINT_MODE,
        &["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"],
        METADATA_ENDPOINT_MODE.name,
    )? {
        client = client.endpoint_mode(mode.parse().map_err(|_| invalid(METADATA_ENDPOINT_MODE.name, "IPv4 or IPv6"))?);
    }
    Ok(Some(client.build()))
}

pub(super) async fn region(settings: &Settings<'_>) -> Result<Option<String>> {
    let Some(client) = client(settings)? else { return Ok(None) };
    let region = imds::region::ImdsRegionProvider::builder().imds_client(client).build().region().await;
    Ok(region.map(|region| region.to_string()))
}
