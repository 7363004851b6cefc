//! Values and diagnostics, to and from the protocol's messages.

use steadyiam_terraform::{Diagnostic, Object, Result, Value, printable};

use super as proto;
use super::DynamicValue;

/// An absent value is null.
pub fn decode(encoded: Option<&DynamicValue>) -> Result<Value> {
    match encoded {
        Some(value) if !value.msgpack.is_empty() => Value::from_msgpack(&value.msgpack),
        Some(value) if !value.json.is_empty() => Value::from_json(&value.json),
        _ => Ok(Value::Null),
    }
}

/// `None` for a null or absent value.
pub(crate) fn decode_object(encoded: Option<&DynamicValue>) -> Result<Option<Object>> {
    decode(encoded).map(Object::from_value)
}

pub fn encode(value: &Value) -> DynamicValue {
    DynamicValue { msgpack: value.to_msgpack(), json: Vec::new() }
}

impl From<proto::Diagnostic> for Diagnostic {
    fn from(diagnostic: proto::Diagnostic) -> Self {
        Self { is_error: diagnostic.is_error(), ..Self::error(diagnostic.summary, diagnostic.detail) }
    }
}

impl From<Diagnostic> for proto::Diagnostic {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            severity: if diagnostic.is_error { Self::ERROR } else { Self::WARNING },
            summary: printable(&diagnostic.summary),
            detail: printable(&diagnostic.detail),
            attribute: diagnostic.attribute.as_deref().map(proto::AttributePath::to),
        }
    }
}
