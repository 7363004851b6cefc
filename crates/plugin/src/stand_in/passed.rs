//! Refresh, plan and apply of a resource that stock serves.

use bytes::{Bytes, BytesMut};
use prost::Message;
use tokio::time::Instant;

use super::connection::Connection;
use super::routes::decoded;
use super::texts::Texts;
use super::{Permit, StandsIn, Stock, noise};
use crate::instance::report;
use crate::{Change, Object, Occasion, Private, Result, Value, locked, proto};

/// `message` with the fields of `changes` laid over it. Protobuf merges the two, so fields that we do not know survive.
fn amended(message: &[u8], changes: &impl Message) -> Bytes {
    let mut both = BytesMut::from(message);
    both.extend_from_slice(&changes.encode_to_vec());
    both.freeze()
}

/// `None` leaves the original encoding in place.
fn if_changed(new: &Object, old: &Object) -> Option<proto::DynamicValue> {
    (new != old).then(|| new.clone().into_value().encode())
}

/// Such as `some_type "name"`. Core folds warnings that share a summary, so it helps to tell objects apart.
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

impl<P: StandsIn> Connection<P> {
    fn texts(&self, type_name: &str, object: &Object) -> Texts<'_> {
        Texts { all: self.shared.catalog.provider.texts(type_name, object), realm: self.native.realm() }
    }

    /// Stock's private data is its own, so notes are not kept.
    fn meet(&self, type_name: &str, state: &Object, occasion: Occasion) {
        if let Some(client) = self.native.configured() {
            self.shared.catalog.provider.meeting(client, type_name, state, &mut Private::default(), occasion);
        }
    }

    async fn preview(&self, change: Change<'_>) -> Vec<proto::Diagnostic> {
        let Some(client) = self.native.configured() else { return Vec::new() };
        report(self.shared.catalog.provider.preview(client, change).await)
    }

    pub(super) async fn import_by_stock(&self, body: Bytes) -> Result<Bytes> {
        let child = self.stock().await?.child;
        let reply = child.call("ImportResourceState", body).await?;
        for imported in child.decode::<proto::ImportResponse>(reply.clone())?.imported {
            let id = Object::decode(imported.state.as_ref())?.unwrap_or_default().value("id").clone();
            locked(&self.just_imported).insert((imported.type_name, id));
        }
        Ok(reply)
    }

    pub(super) async fn read_by_stock(&self, request: proto::ReadRequest, body: Bytes) -> Result<Bytes> {
        let child = self.stock().await?.child;
        let Some(prior) = Object::decode(request.state.as_ref())? else {
            return child.call("ReadResource", body).await;
        };
        self.meet(&request.type_name, &prior, Occasion::Refresh);
        let texts = self.texts(&request.type_name, &prior);
        let shown = proto::ReadRequest { state: if_changed(&texts.decoyed(&prior), &prior), ..Default::default() };
        let (provider, since) = (&self.shared.catalog.provider, Instant::now());
        let (reply, found, mut state, warnings) = loop {
            let reply = child.call("ReadResource", amended(&body, &shown)).await?;
            let response: proto::ReadResponse = child.decode(reply.clone())?;
            let found = Object::decode(response.state.as_ref())?;
            let client =
                self.native.configured().filter(|_| !response.diagnostics.iter().any(proto::Diagnostic::is_error));
            client
                .iter()
                .try_for_each(|client| provider.believe(client, &request.type_name, &prior, found.as_ref()))?;
            let Some(found) = found else { return Ok(reply) };
            let state = texts.spelled_like(&found, &prior, &prior);
            let Some(client) = client else { break (reply, found, state, Vec::new()) };
            if let Some(warnings) = provider.second_look(client, &request.type_name, &prior, &state, since).await {
                break (reply, found, state, warnings);
            }
        };
        // What an import leaves null has not been read yet.
        if !locked(&self.just_imported).remove(&(request.type_name.clone(), prior.value("id").clone())) {
            let schema: Option<proto::Schema> = decoded(self.shared.upstream.schemas.resources.get(&request.type_name));
            state = noise::quieten(&schema.and_then(|schema| schema.block).unwrap_or_default(), &prior, &state);
        }
        Ok(amended(
            &reply,
            &proto::ReadResponse {
                state: if_changed(&state, &found),
                diagnostics: report(warnings),
                ..Default::default()
            },
        ))
    }

    pub(super) async fn plan_by_stock(&self, request: proto::PlanRequest, body: Bytes) -> Result<Bytes> {
        let (stock, existing) = (self.stock().await?, Object::decode(request.prior.as_ref())?);
        let (prior, config) =
            (existing.clone().unwrap_or_default(), Object::decode(request.config.as_ref())?.unwrap_or_default());
        let proposed = Object::decode(request.proposed.as_ref())?;
        let (type_name, child) = (&request.type_name, &stock.child);
        let subject = &subject(type_name, proposed.as_ref().unwrap_or(&prior));
        let change = Change {
            type_name,
            subject,
            prior: existing.as_ref(),
            planned: None,
            config: &config,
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
                &proto::PlanResponse { diagnostics: self.preview(change).await, ..Default::default() },
            ));
        };
        let texts = self.texts(type_name, &config);
        let mut findings = texts.check(&prior, &config, subject);
        self.native.weigh(&mut findings);
        let mut changes = proto::PlanResponse { diagnostics: report(findings), ..Default::default() };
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
        if let Some(stocks) = Object::decode(response.planned.as_ref())?.filter(|_| !failed) {
            let planned = texts.planned(&stocks, &prior, &config, subject)?;
            changes.diagnostics.extend(self.preview(Change { planned: Some(&planned), ..change }).await);
            changes.planned = if_changed(&planned, &stocks);
            // Only under the legacy rules may a planned value be spelled otherwise than the configured one.
            changes.legacy_type_system = changes.planned.is_some();
        }
        Ok(amended(&reply, &changes))
    }

    pub(super) async fn apply_by_stock(&self, request: proto::ApplyRequest, body: Bytes) -> Result<Bytes> {
        let (stock, type_name) = (self.stock().await?, &request.type_name);
        let (prior, planned) = (Object::decode(request.prior.as_ref())?, Object::decode(request.planned.as_ref())?);
        let config = Object::decode(request.config.as_ref())?.unwrap_or_default();
        prior.iter().for_each(|prior| self.meet(type_name, prior, Occasion::Apply));
        let subject = &subject(type_name, prior.as_ref().unwrap_or(&config));
        let change = Change {
            type_name,
            subject,
            prior: prior.as_ref(),
            planned: planned.as_ref(),
            config: &config,
            stock: Some(&stock),
        };
        let permit = match self.native.configured() {
            Some(client) => self.shared.catalog.provider.permit(client, change).await?,
            None => Permit::default(),
        };
        let reply = match planned {
            Some(planned) => {
                self.write_by_stock(&stock, type_name, [prior.unwrap_or_default(), config, planned], body).await?
            }
            None if permit.forget => {
                proto::ApplyResponse { state: Some(Value::Null.encode()), ..Default::default() }.encode_to_vec().into()
            }
            None => stock.child.call("ApplyResourceChange", body).await?,
        };
        Ok(amended(&reply, &proto::ApplyResponse { diagnostics: report(permit.warnings), ..Default::default() }))
    }

    async fn write_by_stock(
        &self,
        stock: &Stock,
        type_name: &str,
        [prior, config, planned]: [Object; 3],
        body: Bytes,
    ) -> Result<Bytes> {
        let (child, texts) = (&stock.child, self.texts(type_name, &config));
        let shown = texts.show(&prior, &config, &planned);
        let shown = proto::ApplyRequest {
            prior: if_changed(&shown.prior, &prior),
            config: if_changed(&shown.config, &config),
            planned: if_changed(&shown.next, &planned),
            ..Default::default()
        };
        let reply = child.call("ApplyResourceChange", amended(&body, &shown)).await?;
        // The change is made, so whatever cannot be read here goes to core as it is.
        let response = child.decode::<proto::ApplyResponse>(reply.clone()).unwrap_or_default();
        let Ok(Some(stored)) = Object::decode(response.state.as_ref()) else { return Ok(reply) };
        let state = if_changed(&texts.spelled_like(&stored, &planned, &prior), &stored);
        Ok(amended(&reply, &proto::ApplyResponse { state, ..Default::default() }))
    }
}
