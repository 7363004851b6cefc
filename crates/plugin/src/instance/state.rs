//! The calls that bring an object into state: upgrade, move, import.

use super::guard::Request;
use super::{Instance, decode, encode};
use crate::{Provider, proto};
use steadyiam_terraform::{Attribute, Declaration, Diagnostic, ID, Object, Result, Value};

impl<P: Provider> Instance<P> {
    pub(super) async fn upgrade_state(&self, request: proto::UpgradeRequest) -> Result<proto::UpgradeStateResponse> {
        let declaration = &self.registry.resource(&request.type_name)?.declaration;
        let state = stored(declaration, request.version, request.raw.as_ref())?;
        Ok(proto::UpgradeStateResponse { state: encode(Some(state)), diagnostics: Vec::new() })
    }

    pub(super) async fn upgrade_identity(
        &self,
        request: UpgradeIdentityRequest,
    ) -> Result<proto::UpgradeIdentityResponse> {
        let declaration = &self.registry.resource(&request.type_name)?.declaration;
        let json = request.raw.map(|raw| raw.json).filter(|json| !json.is_empty());
        let stored = json.map(|json| Value::from_json(&json)).transpose()?.and_then(Object::from_value);
        let identity = declaration.identity.as_ref().zip(stored).map(|(identity, stored)| identity.of(&stored, None));
        let identity = Some(proto::IdentityData { identity_data: encode(identity) });
        Ok(proto::UpgradeIdentityResponse { identity, diagnostics: Vec::new() })
    }

    /// Takes over an object of the same type from another provider.
    pub(super) async fn move_state(&self, request: proto::MoveRequest) -> Result<proto::MoveResponse> {
        let declaration = &self.registry.resource(&request.target_type_name)?.declaration;
        if request.source_type_name != declaration.name {
            return Err(Diagnostic::error(
                format!("Cannot move {} to {}", request.source_type_name, declaration.name),
                "A moved block can change a resource's provider, but not its type. Use a removed block and an import block.",
            ));
        }
        let state = stored(declaration, request.source_version, request.source_state.as_ref())?;
        Ok(proto::MoveResponse {
            identity: self.identity(declaration, Some(&state)),
            state: encode(Some(state)),
            private: request.source_private,
            diagnostics: Vec::new(),
        })
    }

    /// The arguments to write out for an imported object. The two messages are the same on the wire as a data source's.
    pub(super) async fn generate_config(&self, request: proto::ReadDataRequest) -> Result<proto::ReadDataResponse> {
        let block = &self.registry.resource(&request.type_name)?.declaration.block;
        let state = decode(block, request.config.as_ref())?.unwrap_or_default();
        let is_written = |attribute: &Attribute| {
            let is_displaced = |other: &Attribute| {
                other.conflicts_with.contains(&attribute.name) && !state.value(other.name).is_empty()
            };
            let is_left_out = attribute.name == ID.name
                || attribute.is_never_generated
                || attribute.deprecated.is_some()
                || state.value(attribute.name).as_str() == Some("")
                || block.attributes.iter().any(is_displaced);
            attribute.required || (attribute.optional && !is_left_out)
        };
        let config = block.map(|one| if is_written(one) { state.value(one.name).clone() } else { Value::Null });
        Ok(proto::ReadDataResponse { state: encode(Some(block.conform(&config))), diagnostics: Vec::new() })
    }

    pub(super) async fn import(&self, request: proto::ImportRequest) -> Result<proto::ImportResponse> {
        let resource = self.registry.resource(&request.type_name)?;
        let declaration = &resource.declaration;
        let given = proto::decode(request.identity.as_ref().and_then(|identity| identity.identity_data.as_ref()))?;
        let known = match declaration.identity.as_ref().zip(Object::from_value(given)) {
            Some((identity, given)) if request.id.is_empty() => identity.import(&given, self.scope())?,
            _ => resource
                .operations
                .parse_import_id(&request.id)
                .ok_or_else(|| bad_import_id(declaration, &request.id))?,
        };
        let state = declaration.block.with_defaults(&declaration.block.conform(&known));
        let identity = self.identity(declaration, Some(&state));
        let imported =
            proto::Imported { type_name: request.type_name, state: encode(Some(state)), private: Vec::new(), identity };
        Ok(proto::ImportResponse { imported: vec![imported], diagnostics: Vec::new() })
    }
}

/// A stored object in today's schema. Attributes that it lacks become null, and those that the schema lacks are dropped.
fn stored(declaration: &Declaration, version: i64, raw: Option<&proto::RawState>) -> Result<Object> {
    let name = &declaration.name;
    if version > declaration.version {
        return Err(Diagnostic::error(
            format!("The state of {name} is newer than this provider"),
            format!(
                "It has schema version {version}, and this provider knows up to {}. Upgrade the provider.",
                declaration.version
            ),
        ));
    }
    let json = raw.map(|raw| raw.json.as_slice()).filter(|json| !json.is_empty());
    let object = json.map(Value::from_json).transpose()?.and_then(Object::from_value).ok_or_else(|| {
        Diagnostic::error(
            format!("The state of {name} is in the format of Terraform 0.11"),
            "Apply once with the provider that wrote it and a current CLI, which rewrites the state.",
        )
    })?;
    Ok(declaration.block.conform(&object))
}

fn bad_import_id(declaration: &Declaration, id: &str) -> Diagnostic {
    let summary = format!("Cannot import {} {id:?}", declaration.name);
    match &declaration.import_id {
        Some(form) => Diagnostic::error(summary, format!("The import id must have the form {form}.")),
        None => Diagnostic::error(summary, "This type cannot be imported."),
    }
}

/// The same on the wire as an upgrade of state, but with another response.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct UpgradeIdentityRequest {
    #[prost(string, tag = "1")]
    type_name: String,
    #[prost(message, optional, tag = "3")]
    raw: Option<proto::RawState>,
}

impl Request for UpgradeIdentityRequest {
    type Response = proto::UpgradeIdentityResponse;

    fn failed(self, error: Diagnostic) -> Self::Response {
        Self::Response { identity: None, diagnostics: vec![error.into()] }
    }
}
