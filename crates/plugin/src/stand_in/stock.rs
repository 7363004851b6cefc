//! Stock, configured as one connection is.

use std::sync::Arc;

use super::routes::{Mode, decoded};
use crate::proto::{self, NestedBlock, Schema};
use crate::upstream::{Child, Upstream};
use crate::{Diagnostic, Object, Result, Value};

pub struct Stock {
    pub(super) child: Arc<Child>,
    pub(super) upstream: Arc<Upstream>,
}

pub(super) fn first_error(diagnostics: Vec<proto::Diagnostic>) -> Result<()> {
    diagnostics.into_iter().find(proto::Diagnostic::is_error).map_or(Ok(()), |error| Err(Diagnostic::from(error)))
}

impl Stock {
    /// Such as `namespace/type 1.2.3`.
    pub fn name(&self) -> &str {
        &self.upstream.name
    }

    /// The object that `terraform import` would find under `id`, or `None` if there is none.
    pub async fn find(&self, type_name: &str, id: &str) -> Result<Option<Object>> {
        let request = proto::ImportRequest { type_name: type_name.to_owned(), id: id.to_owned(), identity: None };
        let mut reply: proto::ImportResponse = self.child.ask("ImportResourceState", &request).await?;
        first_error(reply.diagnostics)?;
        let Some(proto::Imported { type_name, state, private, identity }) = reply.imported.pop() else {
            return Ok(None);
        };
        let request = proto::ReadRequest { type_name, state, private, identity, ..Default::default() };
        let reply: proto::ReadResponse = self.child.ask("ReadResource", &request).await?;
        first_error(reply.diagnostics)?;
        Object::decode(reply.state.as_ref())
    }

    /// Reads one of its data sources, with no argument set.
    pub async fn read_data(&self, type_name: &str) -> Result<Object> {
        let schema: Option<Schema> = decoded(Mode::Data.of(&self.upstream.schemas).get(type_name));
        let block = schema.and_then(|schema| schema.block).unwrap_or_default();
        let no_blocks = |nested: NestedBlock| {
            let repeats = matches!(nested.nesting, NestedBlock::LIST | NestedBlock::SET);
            (nested.name, if repeats { Value::List(Vec::new()) } else { Value::Null })
        };
        let unset = block.attributes.into_iter().map(|attribute| (attribute.name, Value::Null));
        let config = Value::Map(unset.chain(block.blocks.into_iter().map(no_blocks)).collect());
        let request = proto::ReadDataRequest { type_name: type_name.to_owned(), config: Some(config.encode()) };
        let reply: proto::ReadDataResponse = self.child.ask("ReadDataSource", &request).await?;
        first_error(reply.diagnostics)?;
        Ok(Object::decode(reply.state.as_ref())?.unwrap_or_default())
    }
}
