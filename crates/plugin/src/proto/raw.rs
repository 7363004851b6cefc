//! Schemas with each type left encoded, so that thousands can be sorted through quickly and passed on unchanged.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use steadyiam_terraform::Mode;

use super::{Diagnostic, ServerCapabilities};

/// The same on the wire as [`super::SchemaResponse`].
#[derive(Clone, PartialEq, Message)]
pub(crate) struct RawSchemas {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub(crate) provider: Option<Bytes>,
    #[prost(btree_map = "string, bytes", tag = "2")]
    pub(crate) resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "3")]
    pub(crate) data_sources: BTreeMap<String, Bytes>,
    #[prost(message, repeated, tag = "4")]
    pub(crate) diagnostics: Vec<Diagnostic>,
    #[prost(bytes = "bytes", optional, tag = "5")]
    pub(crate) provider_meta: Option<Bytes>,
    #[prost(message, optional, tag = "6")]
    pub(crate) capabilities: Option<ServerCapabilities>,
    #[prost(btree_map = "string, bytes", tag = "7")]
    pub(crate) functions: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "8")]
    pub(crate) ephemeral_resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "9")]
    pub(crate) list_resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "11")]
    pub(crate) actions: BTreeMap<String, Bytes>,
}

/// The same on the wire as [`super::IdentitySchemasResponse`] and [`super::FunctionsResponse`].
#[derive(Clone, PartialEq, Message)]
pub(crate) struct RawIndex {
    #[prost(btree_map = "string, bytes", tag = "1")]
    pub(crate) by_name: BTreeMap<String, Bytes>,
}

impl RawSchemas {
    pub(crate) fn of(&self, mode: Mode) -> &BTreeMap<String, Bytes> {
        if mode == Mode::Resource { &self.resources } else { &self.data_sources }
    }
}

/// One entry of a raw map.
pub(crate) fn decoded<M: Message + Default>(encoded: Option<&Bytes>) -> Option<M> {
    M::decode(encoded?.clone()).ok()
}
