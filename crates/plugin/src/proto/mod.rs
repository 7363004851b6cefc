//! The messages of plugin protocol 5.10 that we read or write.

mod calls;
mod convert;
mod describe;
mod raw;
mod schemas;

use prost::Message;

pub use calls::*;
pub(crate) use convert::decode_object;
pub use convert::{decode, encode};
pub(crate) use raw::{RawIndex, RawSchemas, decoded};
pub use schemas::*;

#[derive(Clone, PartialEq, Message)]
pub struct Empty {}

#[derive(Clone, PartialEq, Message)]
pub struct DynamicValue {
    #[prost(bytes = "vec", tag = "1")]
    pub msgpack: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Diagnostic {
    #[prost(int32, tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub summary: String,
    #[prost(string, tag = "3")]
    pub detail: String,
    #[prost(message, optional, tag = "4")]
    pub attribute: Option<AttributePath>,
}

#[derive(Clone, PartialEq, Message)]
pub struct AttributePath {
    #[prost(message, repeated, tag = "1")]
    pub steps: Vec<Step>,
}

/// One step of a path. Exactly one of its fields is set.
#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(string, optional, tag = "1")]
    pub attribute_name: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub key: Option<String>,
    #[prost(int64, optional, tag = "3")]
    pub index: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RawState {
    #[prost(bytes = "vec", tag = "1")]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentityData {
    #[prost(message, optional, tag = "1")]
    pub identity_data: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Deferred {
    #[prost(int32, tag = "1")]
    pub reason: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct ClientCapabilities {
    #[prost(bool, tag = "1")]
    pub deferral_allowed: bool,
    #[prost(bool, tag = "2")]
    pub write_only_attributes_allowed: bool,
}

impl Diagnostic {
    pub const ERROR: i32 = 1;
    pub const WARNING: i32 = 2;

    pub fn is_error(&self) -> bool {
        self.severity == Self::ERROR
    }
}

impl AttributePath {
    pub fn to(attribute: &str) -> Self {
        Self { steps: vec![Step { attribute_name: Some(attribute.to_owned()), ..Step::default() }] }
    }
}
