//! Calls to stock that core did not ask for, such as a look-up during a plan. They use one connection's provider block.

use std::sync::Arc;

use steadyiam_terraform::{Diagnostic, Mode, Object, Result, Value};

use crate::proto::{self, NestedBlock, Schema, decoded};
use crate::upstream::{Child, Upstream};

pub struct Stock {
    pub(crate) child: Arc<Child>,
    pub(crate) upstream: Arc<Upstream>,
}

pub(crate) fn first_error(diagnostics: Vec<proto::Diagnostic>) -> Result<()> {
    diagnostics.into_iter().find(proto::Diagnostic::is_error).map_or(Ok(()), |error| Err(Diagnostic::from(error)))
}

impl Stock {
    /// Such as `namespace/type 1.2.3`.
    pub fn name(&self) -> &str {
        &self.upstream.name
    }

    /// The object that `terraform import` would find under `id`, or `None` if there is none.
    pub async fn import(&self, type_name: &str, id: &str) -> Result<Option<Object>> {
        let request = proto::ImportRequest { type_name: type_name.to_owned(), id: id.to_owned(), identity: None };
        let mut reply: proto::ImportResponse = self.child.ask("ImportResourceState", &request).await?;
        first_error(reply.diagnostics)?;
        let Some(proto::Imported { type_name, state, private, identity }) = reply.imported.pop() else {
            return Ok(None);
        };
        self.ask_read(proto::ReadRequest { type_name, state, private, identity, ..Default::default() }).await
    }

    /// Refreshes a resource that has the attributes in `state`. `None` if its object is gone.
    pub async fn read(&self, type_name: &str, state: &Object) -> Result<Option<Object>> {
        let state = self.conformed(type_name, state).await?;
        self.ask_read(proto::ReadRequest { type_name: type_name.to_owned(), state, ..Default::default() }).await
    }

    /// Destroys a resource that has the attributes in `state`.
    pub async fn destroy(&self, type_name: &str, state: &Object) -> Result<()> {
        let prior = self.conformed(type_name, state).await?;
        let null = Some(proto::encode(&Value::Null));
        let request = proto::ApplyRequest {
            type_name: type_name.to_owned(),
            prior,
            planned: null.clone(),
            config: null,
            ..Default::default()
        };
        self.ask_apply(request).await
    }

    /// Has stock take a resource from `prior` to `planned`, which also stands for its configuration.
    pub(crate) async fn update(&self, type_name: &str, prior: &Object, planned: &Object) -> Result<()> {
        let planned = self.conformed(type_name, planned).await?;
        let request = proto::ApplyRequest {
            type_name: type_name.to_owned(),
            prior: self.conformed(type_name, prior).await?,
            config: planned.clone(),
            planned,
            ..Default::default()
        };
        self.ask_apply(request).await
    }

    /// Reads one of its data sources, with no argument set.
    pub async fn read_data(&self, type_name: &str) -> Result<Object> {
        let block = self.schema(Mode::Data, type_name).block.unwrap_or_default();
        let no_blocks = |nested: NestedBlock| {
            let repeats = matches!(nested.nesting, NestedBlock::LIST | NestedBlock::SET);
            (nested.name, if repeats { Value::List(Vec::new()) } else { Value::Null })
        };
        let unset = block.attributes.into_iter().map(|attribute| (attribute.name, Value::Null));
        let config = Value::Map(unset.chain(block.blocks.into_iter().map(no_blocks)).collect());
        let request = proto::ReadDataRequest { type_name: type_name.to_owned(), config: Some(proto::encode(&config)) };
        let reply: proto::ReadDataResponse = self.child.ask("ReadDataSource", &request).await?;
        first_error(reply.diagnostics)?;
        Ok(proto::decode_object(reply.state.as_ref())?.unwrap_or_default())
    }

    pub(crate) fn schema(&self, mode: Mode, type_name: &str) -> Schema {
        decoded(self.upstream.schemas.of(mode).get(type_name)).unwrap_or_default()
    }

    async fn ask_apply(&self, request: proto::ApplyRequest) -> Result<()> {
        first_error(self.child.ask::<proto::ApplyResponse>("ApplyResourceChange", &request).await?.diagnostics)
    }

    async fn ask_read(&self, request: proto::ReadRequest) -> Result<Option<Object>> {
        let reply: proto::ReadResponse = self.child.ask("ReadResource", &request).await?;
        first_error(reply.diagnostics)?;
        proto::decode_object(reply.state.as_ref())
    }

    /// Stock takes only values with exactly its attributes. Its upgrade of a stored state fills in the rest.
    async fn conformed(&self, type_name: &str, state: &Object) -> Result<Option<proto::DynamicValue>> {
        let json = serde_json::Value::from(&state.clone().into_value()).to_string().into_bytes();
        let request = proto::UpgradeRequest {
            type_name: type_name.to_owned(),
            version: self.schema(Mode::Resource, type_name).version,
            raw: Some(proto::RawState { json }),
        };
        let reply: proto::UpgradeStateResponse = self.child.ask("UpgradeResourceState", &request).await?;
        first_error(reply.diagnostics).map(|()| reply.state)
    }
}
