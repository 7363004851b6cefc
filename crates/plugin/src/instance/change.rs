//! The calls that take a resource through a run: validate, read, plan, apply.

use super::guard::catching_panics;
use super::{Instance, decode, encode, report};
use crate::lifecycle::{decode_private, encode_private};
use crate::{Apply, Declaration, Diagnostic, Object, Plan, Provider, Refresh, Result, proto};

impl<P: Provider> Instance<P> {
    pub(super) fn identity(&self, declaration: &Declaration, state: Option<&Object>) -> Option<proto::IdentityData> {
        let identity = declaration.identity.as_ref()?.of(state?, self.scope());
        Some(proto::IdentityData { identity_data: encode(Some(identity)) })
    }

    /// Gives the findings of checks the severity that the user wants.
    pub(crate) fn weigh(&self, findings: &mut [Diagnostic]) {
        findings.iter_mut().for_each(|finding| finding.is_error &= !self.catalog.provider.checks_only_warn());
    }

    fn reaches(&self, state: &Object, identity: Option<&proto::IdentityData>) -> Result<()> {
        let identity = Object::decode(identity.and_then(|identity| identity.identity_data.as_ref()))?;
        self.catalog.provider.reaches(self.client()?, state, &identity.unwrap_or_default())
    }

    pub(super) async fn validate_resource(
        &self,
        request: proto::ValidateRequest,
    ) -> Result<proto::DiagnosticsResponse> {
        validate(&self.catalog.resource(&request.type_name)?.declaration, &request)
    }

    pub(super) async fn read(&self, request: proto::ReadRequest) -> Result<proto::ReadResponse> {
        let resource = self.catalog.resource(&request.type_name)?;
        let block = &resource.declaration.block;
        let Some(prior) = decode(block, request.state.as_ref())? else {
            return Ok(proto::ReadResponse { state: encode(None), ..proto::ReadResponse::default() });
        };
        self.reaches(&prior, request.identity.as_ref())?;
        let mut refresh = Refresh { prior, private: decode_private(&request.private), warnings: Vec::new() };
        let remote = self.unless_stopped(resource.operations.read(self.client()?, &mut refresh)).await?;
        let state = remote.map(|remote| block.refreshed(&refresh.prior, &remote, self.realm()));
        Ok(proto::ReadResponse {
            identity: self.identity(&resource.declaration, state.as_ref()),
            state: encode(state),
            private: encode_private(&refresh.private),
            diagnostics: report(refresh.warnings),
            deferred: None,
        })
    }

    pub(super) async fn plan(&self, request: proto::PlanRequest) -> Result<proto::PlanResponse> {
        let resource = self.catalog.resource(&request.type_name)?;
        let declaration = &resource.declaration;
        let prior = decode(&declaration.block, request.prior.as_ref())?;
        prior.iter().try_for_each(|prior| self.reaches(prior, request.identity.as_ref()))?;
        let mut response = proto::PlanResponse {
            planned: encode(None),
            private: request.private,
            legacy_type_system: true,
            ..proto::PlanResponse::default()
        };
        let Some(config) = decode(&declaration.block, request.config.as_ref())? else { return Ok(response) };
        let mut plan = Plan::new(declaration, prior, config, self.realm());
        self.weigh(&mut plan.diagnostics);
        resource.operations.plan(self.client()?, &mut plan);
        response.requires_replace = plan.replacing(declaration).into_iter().map(proto::AttributePath::to).collect();
        response.identity = request.identity.filter(|_| plan.prior.is_some());
        response.planned = encode(Some(plan.planned));
        response.diagnostics = report(plan.diagnostics);
        Ok(response)
    }

    pub(super) async fn apply(&self, request: proto::ApplyRequest) -> Result<proto::ApplyResponse> {
        let resource = self.catalog.resource(&request.type_name)?;
        let (block, client) = (&resource.declaration.block, self.client()?);
        let (prior, planned) = (decode(block, request.prior.as_ref())?, decode(block, request.planned.as_ref())?);
        prior.iter().try_for_each(|prior| self.reaches(prior, request.identity.as_ref()))?;
        let (existed, will_exist) = (prior.is_some(), planned.is_some());
        let mut apply =
            Apply::new(prior, planned, decode(block, request.config.as_ref())?, decode_private(&request.private));
        let operation = match (existed, will_exist) {
            (false, true) => resource.operations.create(client, &mut apply),
            (true, true) => resource.operations.update(client, &mut apply),
            (true, false) => resource.operations.delete(client, &mut apply),
            (false, false) => Box::pin(async { Ok(()) }),
        };
        let result = catching_panics(operation).await;
        let state = apply.outcome(result.is_ok()).map(|state| block.conform(&state));
        Ok(proto::ApplyResponse {
            identity: self.identity(&resource.declaration, state.as_ref()),
            state: encode(state),
            private: encode_private(&apply.private),
            diagnostics: report(apply.warnings.into_iter().chain(result.err())),
            legacy_type_system: true,
        })
    }
}

pub(super) fn validate(
    declaration: &Declaration,
    request: &proto::ValidateRequest,
) -> Result<proto::DiagnosticsResponse> {
    let config = decode(&declaration.block, request.config.as_ref())?.unwrap_or_default();
    Ok(proto::DiagnosticsResponse { diagnostics: report(declaration.block.validate(&config)) })
}
