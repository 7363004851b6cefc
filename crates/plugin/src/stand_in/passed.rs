//! Refresh, plan and apply of a resource that stock serves.

use std::io::{self, Write};
use std::pin::pin;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use prost::Message;
use tokio::time::Instant;

use super::connection::Connection;
use super::hand_over::with_cause;
use super::texts::Texts;
use super::{Action, Permit, StandsIn, noise};
use crate::instance::report;
use crate::{Applied, Change, Read, ReadOutcome, Stock, locked, proto};
use steadyiam_terraform::{Cause, Diagnostic, Mode, Object, Private, Result, Value};

/// `message` with the fields of `changes` laid over it. Protobuf merges the two, so fields that we do not know survive.
fn amended(message: &[u8], changes: &impl Message) -> Bytes {
    let mut both = BytesMut::from(message);
    both.extend_from_slice(&changes.encode_to_vec());
    both.freeze()
}

/// `new`, encoded for [`amended`]. `None` if it equals `old`, which leaves the original encoding in place.
fn if_changed(new: &Object, old: &Object) -> Option<proto::DynamicValue> {
    (new != old).then(|| proto::encode(&new.clone().into_value()))
}

/// The private data after `edit`, for [`amended`]. Empty if no note changes, which leaves the original in place.
fn noted(private: &[u8], edit: impl FnOnce(&mut Private)) -> Vec<u8> {
    let mut notes = Private::decode(private);
    let before = notes.encode();
    edit(&mut notes);
    Some(notes.encode()).filter(|after| *after != before).unwrap_or_default()
}

/// A label such as `some_type "name"`, from the shortest attribute that looks like a name. Core folds warnings that
/// share a summary, so objects have to be told apart.
fn subject(type_name: &str, object: &Object) -> String {
    let is_name = |name: &str| {
        ["name", "bucket", "repository", "domain", "_url", "arn", "id"].iter().any(|end| name.ends_with(end))
    };
    let names = object.iter().filter(|(name, _)| is_name(name)).filter_map(|(_, value)| value.as_str());
    names
        .filter(|name| !name.is_empty())
        .min_by_key(|name| name.len())
        .map_or(type_name.to_owned(), |name| format!("{type_name} {name:?}"))
}

async fn warn_if_slow<T>(call: impl Future<Output = T>, notice: Option<(Duration, Diagnostic)>) -> T {
    let mut call = pin!(call);
    if let Some((usual, warning)) = notice {
        if let Ok(reply) = tokio::time::timeout(usual, &mut call).await {
            return reply;
        }
        // A closed stream must not fail the apply.
        let _ = writeln!(io::stderr(), "steadyiam: {warning}");
    }
    call.await
}

impl<P: StandsIn> Connection<P> {
    /// `object` is the resource's configuration or its state. `stored` is its state, which is empty before a create.
    fn texts(&self, type_name: &str, object: &Object, stored: &Object) -> Texts<'_> {
        let provider = &self.shared.registry.provider;
        let mut all = provider.policy_texts(type_name, object);
        if let Some(client) = self.native.configured() {
            all.iter_mut().for_each(|text| provider.fit_text(client, type_name, stored, text));
        }
        Texts { all, realm: self.native.realm() }
    }

    async fn on_plan(&self, change: Change<'_>) -> Vec<proto::Diagnostic> {
        let Some(client) = self.plan_client() else { return Vec::new() };
        let mut found = self.shared.registry.provider.on_plan(client, change).await;
        self.native.apply_check_level(found.iter_mut().filter(|one| one.cause == Cause::Predicted));
        let explained = found.into_iter().map(|one| match self.left_to_stock.get() {
            Some(reason) if one.is_error => with_cause(one, reason, &self.shared.upstream.name),
            _ => one,
        });
        self.native.report_on(change.type_name, Vec::from_iter(explained))
    }

    pub(super) async fn import_by_stock(&self, body: Bytes) -> Result<Bytes> {
        let child = self.stock().await?.child;
        let reply = child.call("ImportResourceState", body).await?;
        for imported in child.decode::<proto::ImportResponse>(reply.clone())?.imported {
            let id = proto::decode_object(imported.state.as_ref())?.unwrap_or_default().value("id").clone();
            locked(&self.just_imported).insert((imported.type_name, id));
        }
        Ok(reply)
    }

    pub(super) async fn read_by_stock(&self, request: proto::ReadRequest, body: Bytes) -> Result<Bytes> {
        let stock = self.stock().await?;
        let type_name = request.type_name.as_str();
        let Some(prior) = proto::decode_object(request.state.as_ref())? else {
            return stock.child.call("ReadResource", body).await;
        };
        let provider = &self.shared.registry.provider;
        let client = self.native.configured();
        let since = Instant::now();
        let texts = self.texts(type_name, &prior, &prior);
        let shown = proto::ReadRequest {
            state: if_changed(&texts.decoyed(&prior), &prior),
            // Stock gives the notes back with its own.
            private: noted(&request.private, |private| {
                client.iter().for_each(|client| provider.before_read(client, type_name, &prior, private));
            }),
            ..Default::default()
        };
        let (reply, found, warnings) = loop {
            let ours = match client {
                Some(client) => provider.read_instead_of_stock(client, type_name, &prior).await?,
                None => None,
            };
            let (reply, caveat) = match ours {
                Some((state, caveat)) => {
                    let (state, private) = (Some(proto::encode(&state.into_value())), request.private.clone());
                    let response = proto::ReadResponse {
                        state,
                        private,
                        identity: request.identity.clone(),
                        ..Default::default()
                    };
                    (response.encode_to_vec().into(), Some(caveat))
                }
                None => (stock.child.call("ReadResource", amended(&body, &shown)).await?, None),
            };
            let response: proto::ReadResponse = stock.child.decode(reply.clone())?;
            let found = proto::decode_object(response.state.as_ref())?;
            let found = found.map(|stocks| (texts.spelled_like(&stocks, &prior, &prior), stocks));
            let failed = response.diagnostics.iter().any(proto::Diagnostic::is_error);
            let Some(client) = client.filter(|_| !failed) else { break (reply, found, Vec::new()) };
            let read = Read { type_name, prior: &prior, found: found.as_ref().map(|(state, _)| state), since };
            provider.after_stock_read(client, read)?;
            if let ReadOutcome::Accept(warnings) = provider.after_read(client, read).await {
                break (reply, found, warnings.into_iter().chain(caveat).collect());
            }
        };
        let Some((mut state, stocks)) = found else { return Ok(reply) };
        // After an import, a null means not read yet, and so is not kept in place of an empty value.
        if !locked(&self.just_imported).remove(&(type_name.to_owned(), prior.value("id").clone())) {
            state = noise::quieten(&stock.schema(Mode::Resource, type_name).block.unwrap_or_default(), &prior, &state);
        }
        let state = if_changed(&state, &stocks);
        let diagnostics = self.native.report_on(type_name, warnings);
        Ok(amended(&reply, &proto::ReadResponse { state, diagnostics, ..Default::default() }))
    }

    pub(super) async fn plan_by_stock(&self, request: proto::PlanRequest, body: Bytes) -> Result<Bytes> {
        let stock = self.stock().await?;
        let existing = proto::decode_object(request.prior.as_ref())?;
        let prior = existing.clone().unwrap_or_default();
        let config = proto::decode_object(request.config.as_ref())?.unwrap_or_default();
        let proposed = proto::decode_object(request.proposed.as_ref())?;
        let type_name = &request.type_name;
        let child = &stock.child;
        let subject = &subject(type_name, proposed.as_ref().unwrap_or(&prior));
        let change = Change {
            type_name,
            subject,
            prior: existing.as_ref(),
            planned: None,
            config: &config,
            is_replacement: false,
            stock: Some(&stock),
        };
        let Some(proposed) = proposed else {
            let reply = if stock.upstream.schemas.capabilities.is_some_and(|can| can.plan_destroy) {
                child.call("PlanResourceChange", body).await?
            } else {
                proto::PlanResponse { planned: request.proposed, private: request.private, ..Default::default() }
                    .encode_to_vec()
                    .into()
            };
            return Ok(amended(
                &reply,
                &proto::PlanResponse { diagnostics: self.on_plan(change).await, ..Default::default() },
            ));
        };
        let texts = self.texts(type_name, &config, &prior);
        self.shared.registry.redactor.learn_names(type_name, &config);
        let mut findings = texts.check(&prior, &config, subject);
        self.native.apply_check_level(&mut findings);
        let mut changes =
            proto::PlanResponse { diagnostics: self.native.report_on(type_name, findings), ..Default::default() };
        if changes.diagnostics.iter().any(proto::Diagnostic::is_error) {
            return Ok(changes.encode_to_vec().into());
        }
        let shown = texts.show(&prior, &config, &proposed);
        let shown = proto::PlanRequest {
            prior: if_changed(&shown.prior, &prior),
            config: if_changed(&shown.config, &config),
            proposed: if_changed(&shown.next, &proposed),
            ..Default::default()
        };
        let reply = child.call("PlanResourceChange", amended(&body, &shown)).await?;
        let response: proto::PlanResponse = child.decode(reply.clone())?;
        let failed = response.diagnostics.iter().any(proto::Diagnostic::is_error);
        if let Some(stocks) = proto::decode_object(response.planned.as_ref())?.filter(|_| !failed) {
            let planned = match texts.planned(&stocks, &prior, &config, subject) {
                Ok(planned) => planned,
                Err(error) => {
                    changes.diagnostics.extend(self.native.report_on(type_name, vec![error]));
                    return Ok(changes.encode_to_vec().into());
                }
            };
            let is_replacement = existing.is_some() && !response.requires_replace.is_empty();
            changes
                .diagnostics
                .extend(self.on_plan(Change { planned: Some(&planned), is_replacement, ..change }).await);
            changes.planned = if_changed(&planned, &stocks);
            // Only under the legacy rules may a planned value be spelled otherwise than the configured one.
            changes.legacy_type_system = changes.planned.is_some();
        }
        Ok(amended(&reply, &changes))
    }

    pub(super) async fn apply_by_stock(&self, request: proto::ApplyRequest, body: Bytes) -> Result<Bytes> {
        let stock = self.stock().await?;
        let type_name = &request.type_name;
        let prior = proto::decode_object(request.prior.as_ref())?;
        let planned = proto::decode_object(request.planned.as_ref())?;
        let config = proto::decode_object(request.config.as_ref())?.unwrap_or_default();
        let subject = &subject(type_name, prior.as_ref().unwrap_or(&config));
        let change = Change {
            type_name,
            subject,
            prior: prior.as_ref(),
            planned: planned.as_ref(),
            config: &config,
            is_replacement: false,
            stock: Some(&stock),
        };
        let provider = &self.shared.registry.provider;
        let client = self.native.configured();
        let mut permit = Permit::default();
        if let Some(client) = client {
            provider.before_apply(client, change);
            let redact = |one| self.shared.registry.redactor.about_write(type_name, &config, one);
            permit = provider.before_stock_apply(client, change).await.map_err(redact)?;
            permit.warnings = permit.warnings.into_iter().map(redact).collect();
        }
        let answer = |state: Value| {
            let state = Some(proto::encode(&state));
            proto::ApplyResponse { state, legacy_type_system: true, ..Default::default() }.encode_to_vec().into()
        };
        let reply: Bytes = match (permit.action, &planned) {
            (Action::Forget, _) => answer(Value::Null),
            (Action::Adopt(state), _) => answer(state.into_value()),
            (Action::Forward, Some(planned)) => {
                let values = [&prior.clone().unwrap_or_default(), &config, planned];
                warn_if_slow(self.write_by_stock(&stock, type_name, values, body), permit.if_slow).await?
            }
            (Action::Done, _) => {
                let unchanged = proto::ApplyRequest { prior: request.planned.clone(), ..Default::default() };
                stock.child.call("ApplyResourceChange", amended(&body, &unchanged)).await?
            }
            (Action::Forward, None) => stock.child.call("ApplyResourceChange", body).await?,
        };
        // The change is made, so whatever cannot be read here goes to core as it is.
        let response = stock.child.decode::<proto::ApplyResponse>(reply.clone()).unwrap_or_default();
        let state = proto::decode_object(response.state.as_ref()).unwrap_or_default();
        let succeeded = !response.diagnostics.iter().any(proto::Diagnostic::is_error);
        let applied = Applied { change, state: state.as_ref(), succeeded };
        let private = noted(&response.private, |private| {
            client.iter().for_each(|client| provider.after_apply(client, applied, private));
        });
        Ok(amended(
            &reply,
            &proto::ApplyResponse { private, diagnostics: report(permit.warnings), ..Default::default() },
        ))
    }

    async fn write_by_stock(
        &self,
        stock: &Stock,
        type_name: &str,
        [prior, config, planned]: [&Object; 3],
        body: Bytes,
    ) -> Result<Bytes> {
        let child = &stock.child;
        let shown = self.texts(type_name, config, prior).show(prior, config, planned);
        let shown = proto::ApplyRequest {
            prior: if_changed(&shown.prior, prior),
            config: if_changed(&shown.config, config),
            planned: if_changed(&shown.next, planned),
            ..Default::default()
        };
        let reply = child.call("ApplyResourceChange", amended(&body, &shown)).await?;
        let response = child.decode::<proto::ApplyResponse>(reply.clone()).unwrap_or_default();
        let Ok(Some(stored)) = proto::decode_object(response.state.as_ref()) else { return Ok(reply) };
        let state = if_changed(&self.texts(type_name, config, &stored).spelled_like(&stored, planned, prior), &stored);
        Ok(amended(&reply, &proto::ApplyResponse { state, ..Default::default() }))
    }
}
