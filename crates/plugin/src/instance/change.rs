//! The calls that take a resource through a run: validate, read, plan, apply.

use std::io::{self, Write};

use tokio::time::Instant;

use super::guard::catching_panics;
use super::{Instance, decode, encode, report};
use crate::{Applied, CHECKS_VARIABLE, Change, Provider, Read, ReadOutcome, proto};
use steadyiam_terraform::{Apply, Cause, Declaration, Diagnostic, Object, Plan, Private, Refresh, Result};

impl<P: Provider> Instance<P> {
    pub(super) fn identity(&self, declaration: &Declaration, state: Option<&Object>) -> Option<proto::IdentityData> {
        let identity = declaration.identity.as_ref()?.of(state?, self.scope());
        Some(proto::IdentityData { identity_data: encode(Some(identity)) })
    }

    /// Turns the errors of our checks into warnings if the user has asked for that, and otherwise tells them how to
    /// ask.
    pub(crate) fn apply_check_level<'a>(&self, findings: impl IntoIterator<Item = &'a mut Diagnostic>) {
        for finding in findings.into_iter().filter(|finding| finding.is_error) {
            if self.registry.provider.checks_only_warn() {
                finding.is_error = false;
            } else {
                let belief = if finding.cause == Cause::Predicted {
                    "the apply will succeed"
                } else {
                    "your service takes it as written"
                };
                let way_out = format!("\n\nIf you know that {belief}, set {CHECKS_VARIABLE}=warn.");
                finding.detail += &way_out;
                finding.without_values =
                    finding.without_values.take().map(|detail| format!("{detail}{way_out}").into());
            }
        }
    }

    /// Diagnostics of a plan or a refresh, without what can be sensitive.
    pub(crate) fn report_on(&self, type_name: &str, diagnostics: Vec<Diagnostic>) -> Vec<proto::Diagnostic> {
        let mut diagnostics = self.registry.redactor.about_resource(type_name, diagnostics);
        for warning in diagnostics.extract_if(.., |one| one.cause == Cause::DroppedByCore) {
            // A closed stream must not fail the plan.
            let _ = writeln!(io::stderr(), "steadyiam: {warning}");
        }
        report(diagnostics)
    }

    /// A diagnostic of a write that core did not ask for, without any part of `state` that can be sensitive.
    pub fn without_secrets(&self, type_name: &str, state: &Object, error: Diagnostic) -> Diagnostic {
        self.registry.redactor.about_write(type_name, state, error)
    }

    fn check_stored(&self, type_name: &str, state: &Object, identity: Option<&proto::IdentityData>) -> Result<()> {
        let identity = proto::decode_object(identity.and_then(|identity| identity.identity_data.as_ref()))?;
        self.registry.provider.check_stored(self.client()?, type_name, state, &identity.unwrap_or_default())
    }

    fn on_validate(&self, type_name: &str, config: &Object) {
        if let Some(client) = self.configured() {
            self.registry.provider.on_validate(client, type_name, config);
        }
    }

    pub(super) async fn validate_resource(
        &self,
        request: proto::ValidateRequest,
    ) -> Result<proto::DiagnosticsResponse> {
        let declaration = &self.registry.resource(&request.type_name)?.declaration;
        let config = decode(&declaration.block, request.config.as_ref())?.unwrap_or_default();
        self.on_validate(&request.type_name, &config);
        let redact = |found| self.registry.redactor.about_config(&request.type_name, &config, found);
        Ok(proto::DiagnosticsResponse {
            diagnostics: report(declaration.block.validate(&config).into_iter().map(redact)),
        })
    }

    pub(super) async fn read(&self, request: proto::ReadRequest) -> Result<proto::ReadResponse> {
        let resource = self.registry.resource(&request.type_name)?;
        let block = &resource.declaration.block;
        let Some(prior) = decode(block, request.state.as_ref())? else {
            return Ok(proto::ReadResponse { state: encode(None), ..proto::ReadResponse::default() });
        };
        self.check_stored(&request.type_name, &prior, request.identity.as_ref())?;
        let mut private = Private::decode(&request.private);
        self.registry.provider.before_read(self.client()?, &request.type_name, &prior, &mut private);
        let mut refresh = Refresh { type_name: request.type_name, prior, private, warnings: Vec::new() };
        let client = self.client()?;
        let since = Instant::now();
        let read = async {
            loop {
                let remote = resource.operations.read(client, &mut refresh).await?;
                let state = remote.map(|remote| block.refreshed(&refresh.prior, &remote, self.realm()));
                let read = Read { type_name: &refresh.type_name, prior: &refresh.prior, found: state.as_ref(), since };
                if let ReadOutcome::Accept(warnings) = self.registry.provider.after_read(client, read).await {
                    refresh.warnings.extend(warnings);
                    return Ok(state);
                }
            }
        };
        let state = self.unless_stopped(read).await?;
        Ok(proto::ReadResponse {
            identity: self.identity(&resource.declaration, state.as_ref()),
            state: encode(state),
            private: refresh.private.encode(),
            diagnostics: self.report_on(&refresh.type_name, refresh.warnings),
            deferred: None,
        })
    }

    pub(super) async fn plan(&self, request: proto::PlanRequest) -> Result<proto::PlanResponse> {
        let resource = self.registry.resource(&request.type_name)?;
        let declaration = &resource.declaration;
        let prior = decode(&declaration.block, request.prior.as_ref())?;
        prior.iter().try_for_each(|prior| self.check_stored(&request.type_name, prior, request.identity.as_ref()))?;
        let mut response = proto::PlanResponse {
            planned: encode(None),
            private: request.private,
            legacy_type_system: true,
            ..proto::PlanResponse::default()
        };
        let Some(config) = decode(&declaration.block, request.config.as_ref())? else {
            response.diagnostics =
                self.report_on(&request.type_name, self.on_plan(declaration, prior.as_ref(), None).await?);
            return Ok(response);
        };
        self.registry.redactor.learn_names(&request.type_name, &config);
        let mut plan = Plan::new(declaration, prior, config, Private::decode(&response.private), self.realm());
        self.apply_check_level(&mut plan.diagnostics);
        resource.operations.plan(self.client()?, &mut plan);
        let previewed = self.on_plan(declaration, plan.prior.as_ref(), Some(&plan)).await?;
        plan.diagnostics.extend(previewed);
        response.requires_replace = plan.replacing(declaration).into_iter().map(proto::AttributePath::to).collect();
        response.identity = request.identity.filter(|_| plan.prior.is_some());
        response.planned = encode(Some(plan.planned));
        response.diagnostics = self.report_on(&request.type_name, plan.diagnostics);
        Ok(response)
    }

    async fn on_plan(
        &self,
        declaration: &Declaration,
        prior: Option<&Object>,
        plan: Option<&Plan>,
    ) -> Result<Vec<Diagnostic>> {
        let client = self.client()?;
        let nothing = Object::default();
        let planned = plan.map(|plan| &plan.planned);
        let subject = &declaration.subject(planned.or(prior).unwrap_or(&nothing));
        let config = plan.map_or(&nothing, |plan| &plan.config);
        let is_replacement = plan.is_some_and(|plan| !plan.replacing(declaration).is_empty());
        let change =
            Change { type_name: &declaration.name, subject, prior, planned, config, is_replacement, stock: None };
        let mut found = self.unless_stopped(async { Ok(self.registry.provider.on_plan(client, change).await) }).await?;
        self.apply_check_level(found.iter_mut().filter(|one| one.cause == Cause::Predicted));
        Ok(found)
    }

    pub(super) async fn apply(&self, request: proto::ApplyRequest) -> Result<proto::ApplyResponse> {
        let resource = self.registry.resource(&request.type_name)?;
        let block = &resource.declaration.block;
        let client = self.client()?;
        let prior = decode(block, request.prior.as_ref())?;
        let planned = decode(block, request.planned.as_ref())?;
        prior.iter().try_for_each(|prior| self.check_stored(&request.type_name, prior, request.identity.as_ref()))?;
        let config = decode(block, request.config.as_ref())?.unwrap_or_default();
        let change = Change {
            type_name: &request.type_name,
            subject: &resource.declaration.subject(prior.as_ref().unwrap_or(&config)),
            prior: prior.as_ref(),
            planned: planned.as_ref(),
            config: &config,
            is_replacement: false,
            stock: None,
        };
        self.registry.provider.before_apply(client, change);
        let private = Private::decode(&request.private);
        let mut apply =
            Apply::new(request.type_name.clone(), prior.clone(), planned.clone(), Some(config.clone()), private);
        let operation = match (prior.is_some(), planned.is_some()) {
            (false, true) => resource.operations.create(client, &mut apply),
            (true, true) => resource.operations.update(client, &mut apply),
            (true, false) => resource.operations.delete(client, &mut apply),
            (false, false) => Box::pin(async { Ok(()) }),
        };
        let result = catching_panics(operation).await;
        let state = apply.outcome(result.is_ok()).map(|state| block.conform(&state));
        let applied = Applied { change, state: state.as_ref(), succeeded: result.is_ok() };
        self.registry.provider.after_apply(client, applied, &mut apply.private);
        let redact = |one| self.registry.redactor.about_write(&request.type_name, &config, one);
        Ok(proto::ApplyResponse {
            identity: self.identity(&resource.declaration, state.as_ref()),
            state: encode(state),
            private: apply.private.encode(),
            diagnostics: report(apply.warnings.into_iter().chain(result.err()).map(redact)),
            legacy_type_system: true,
        })
    }
}
