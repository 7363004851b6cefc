//! The calls that take a resource through a run: validate, read, plan, apply.

use tokio::time::Instant;

use super::guard::catching_panics;
use super::{Instance, decode, encode, report};
use crate::{
    Apply, CHECKS_VARIABLE, Change, Declaration, Diagnostic, Object, Occasion, Plan, Private, Provider, Refresh,
    Result, proto,
};

impl<P: Provider> Instance<P> {
    pub(super) fn identity(&self, declaration: &Declaration, state: Option<&Object>) -> Option<proto::IdentityData> {
        let identity = declaration.identity.as_ref()?.of(state?, self.scope());
        Some(proto::IdentityData { identity_data: encode(Some(identity)) })
    }

    /// Gives the findings of checks the severity that the user wants.
    pub(crate) fn weigh(&self, findings: &mut [Diagnostic]) {
        for finding in findings.iter_mut().filter(|finding| finding.is_error) {
            if self.catalog.provider.checks_only_warn() {
                finding.is_error = false;
            } else {
                finding.detail +=
                    &format!("\n\nIf you know that your service takes it as written, set {CHECKS_VARIABLE}=warn.");
            }
        }
    }

    fn reaches(&self, state: &Object, identity: Option<&proto::IdentityData>) -> Result<()> {
        let identity = Object::decode(identity.and_then(|identity| identity.identity_data.as_ref()))?;
        self.catalog.provider.reaches(self.client()?, state, &identity.unwrap_or_default())
    }

    pub(super) async fn validate_resource(
        &self,
        request: proto::ValidateRequest,
    ) -> Result<proto::DiagnosticsResponse> {
        let declaration = &self.catalog.resource(&request.type_name)?.declaration;
        let config = decode(&declaration.block, request.config.as_ref())?.unwrap_or_default();
        self.catalog.provider.validating(&request.type_name, &config);
        Ok(proto::DiagnosticsResponse { diagnostics: report(declaration.block.validate(&config)) })
    }

    pub(super) async fn read(&self, request: proto::ReadRequest) -> Result<proto::ReadResponse> {
        let resource = self.catalog.resource(&request.type_name)?;
        let block = &resource.declaration.block;
        let Some(prior) = decode(block, request.state.as_ref())? else {
            return Ok(proto::ReadResponse { state: encode(None), ..proto::ReadResponse::default() });
        };
        self.reaches(&prior, request.identity.as_ref())?;
        let mut private = Private::decode(&request.private);
        self.catalog.provider.meeting(self.client()?, &request.type_name, &prior, &mut private, Occasion::Refresh);
        let mut refresh = Refresh { type_name: request.type_name, prior, private, warnings: Vec::new() };
        let (client, since) = (self.client()?, Instant::now());
        let read = async {
            loop {
                let Some(found) = resource.operations.read(client, &mut refresh).await? else { return Ok(None) };
                if let Some(warnings) =
                    self.catalog.provider.second_look(client, &refresh.type_name, &refresh.prior, &found, since).await
                {
                    refresh.warnings.extend(warnings);
                    return Ok(Some(found));
                }
            }
        };
        let remote = self.unless_stopped(read).await?;
        let state = remote.map(|remote| block.refreshed(&refresh.prior, &remote, self.realm()));
        Ok(proto::ReadResponse {
            identity: self.identity(&resource.declaration, state.as_ref()),
            state: encode(state),
            private: refresh.private.encode(),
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
        let Some(config) = decode(&declaration.block, request.config.as_ref())? else {
            response.diagnostics = report(self.preview(declaration, prior.as_ref(), None).await?);
            return Ok(response);
        };
        let mut plan = Plan::new(declaration, prior, config, Private::decode(&response.private), self.realm());
        self.weigh(&mut plan.diagnostics);
        resource.operations.plan(self.client()?, &mut plan);
        let previewed = self.preview(declaration, plan.prior.as_ref(), Some(&plan)).await?;
        plan.diagnostics.extend(previewed);
        response.requires_replace = plan.replacing(declaration).into_iter().map(proto::AttributePath::to).collect();
        response.identity = request.identity.filter(|_| plan.prior.is_some());
        response.planned = encode(Some(plan.planned));
        response.diagnostics = report(plan.diagnostics);
        Ok(response)
    }

    async fn preview(
        &self,
        declaration: &Declaration,
        prior: Option<&Object>,
        plan: Option<&Plan>,
    ) -> Result<Vec<Diagnostic>> {
        let (client, nothing, planned) = (self.client()?, Object::default(), plan.map(|plan| &plan.planned));
        let subject = &declaration.subject(planned.or(prior).unwrap_or(&nothing));
        let config = plan.map_or(&nothing, |plan| &plan.config);
        let change = Change { type_name: &declaration.name, subject, prior, planned, config, stock: None };
        self.unless_stopped(async { Ok(self.catalog.provider.preview(client, change).await) }).await
    }

    pub(super) async fn apply(&self, request: proto::ApplyRequest) -> Result<proto::ApplyResponse> {
        let resource = self.catalog.resource(&request.type_name)?;
        let (block, client) = (&resource.declaration.block, self.client()?);
        let (prior, planned) = (decode(block, request.prior.as_ref())?, decode(block, request.planned.as_ref())?);
        prior.iter().try_for_each(|prior| self.reaches(prior, request.identity.as_ref()))?;
        let (existed, will_exist) = (prior.is_some(), planned.is_some());
        let mut private = Private::decode(&request.private);
        let met = prior.clone().unwrap_or_default();
        self.catalog.provider.meeting(client, &request.type_name, &met, &mut private, Occasion::Apply);
        let mut apply = Apply::new(request.type_name, prior, planned, decode(block, request.config.as_ref())?, private);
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
            private: apply.private.encode(),
            diagnostics: report(apply.warnings.into_iter().chain(result.err())),
            legacy_type_system: true,
        })
    }
}
