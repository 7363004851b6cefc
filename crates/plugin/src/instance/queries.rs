//! The calls that store nothing: data sources and functions.

use super::{Instance, decode, encode, report};
use crate::{Provider, proto};
use steadyiam_terraform::{Result, Value};

impl<P: Provider> Instance<P> {
    pub(super) async fn validate_data_source(
        &self,
        request: proto::ValidateRequest,
    ) -> Result<proto::DiagnosticsResponse> {
        let block = &self.registry.data_source(&request.type_name)?.declaration.block;
        let config = decode(block, request.config.as_ref())?.unwrap_or_default();
        let redact = |found| self.registry.redactor.about_config(&request.type_name, &config, found);
        Ok(proto::DiagnosticsResponse { diagnostics: report(block.validate(&config).into_iter().map(redact)) })
    }

    pub(super) async fn read_data_source(&self, request: proto::ReadDataRequest) -> Result<proto::ReadDataResponse> {
        let source = self.registry.data_source(&request.type_name)?;
        let block = &source.declaration.block;
        let config = block.with_defaults(&decode(block, request.config.as_ref())?.unwrap_or_default());
        let mut warnings = Vec::new();
        let found = self.unless_stopped(source.operations.read(self.client()?, &config, &mut warnings)).await;
        let redact = |found| self.registry.redactor.about_config(&request.type_name, &config, found);
        let found = found.map_err(redact)?;
        let state = block.map(|attribute| match found.value(attribute.name) {
            Value::Null => config.value(attribute.name).clone(),
            value => attribute.conform(value),
        });
        Ok(proto::ReadDataResponse {
            state: encode(Some(state)),
            diagnostics: report(warnings.into_iter().map(redact)),
        })
    }

    pub(super) async fn call_function(&self, request: proto::CallRequest) -> Result<proto::CallResponse> {
        let arguments: Vec<Value> = request
            .arguments
            .iter()
            .map(|argument| proto::decode(Some(argument)).map(Value::untyped))
            .collect::<Result<_>>()?;
        Ok(match self.registry.function(&request.name)?.call(&arguments) {
            Ok(value) => proto::CallResponse { result: Some(proto::encode(&value)), error: None },
            Err(text) => {
                let text = self.registry.redactor.about_function(text);
                proto::CallResponse { result: None, error: Some(proto::FunctionError { text }) }
            }
        })
    }
}
