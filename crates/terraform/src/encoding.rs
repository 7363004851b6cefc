//! Values in the protocol's encodings: msgpack, and JSON for stored state.

use rmpv::Value as Packed;

use crate::{Diagnostic, Result, Value};

/// Stock's deepest schema nests about 30 levels. rmpv counts two for each.
const MAX_DEPTH: usize = 256;

impl Value {
    pub fn from_msgpack(mut msgpack: &[u8]) -> Result<Self> {
        let packed = rmpv::decode::read_value_with_max_depth(&mut msgpack, MAX_DEPTH);
        unpack(packed.map_err(|error| undecodable(&error.to_string()))?)
    }

    pub fn from_json(json: &[u8]) -> Result<Self> {
        let json = serde_json::from_slice::<serde_json::Value>(json);
        json.map(Self::from).map_err(|error| undecodable(&error.to_string()))
    }

    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut msgpack = Vec::new();
        rmpv::encode::write_value(&mut msgpack, &pack(self)).expect("writing to memory cannot fail");
        msgpack
    }
}

fn undecodable(cause: &str) -> Diagnostic {
    Diagnostic::error(
        "The provider could not decode a value",
        format!(
            "The CLI sent a value that is not valid in plugin protocol 5 ({cause}). Nothing was changed. Check that the state file is whole."
        ),
    )
}

fn unpack(packed: Packed) -> Result<Value> {
    let text = |text: rmpv::Utf8String| text.into_str().ok_or_else(|| undecodable("a string is not UTF-8"));
    Ok(match packed {
        Packed::Nil => Value::Null,
        // Every msgpack extension is an unknown value. Its refinements are only hints, and may be dropped.
        Packed::Ext(..) => Value::Unknown,
        Packed::Boolean(flag) => Value::Bool(flag),
        Packed::Integer(number) => Value::Number(number.to_string()),
        Packed::F32(number) => Value::Number(f64::from(number).to_string()),
        Packed::F64(number) => Value::Number(number.to_string()),
        Packed::String(string) => Value::String(text(string)?),
        Packed::Binary(bytes) => Value::Bytes(bytes),
        Packed::Array(items) => Value::List(items.into_iter().map(unpack).collect::<Result<_>>()?),
        Packed::Map(entries) => {
            let entry = |(key, value)| match key {
                Packed::String(key) => Ok((text(key)?, unpack(value)?)),
                _ => Err(undecodable("a key is not a string")),
            };
            Value::Map(entries.into_iter().map(entry).collect::<Result<_>>()?)
        }
    })
}

fn pack(value: &Value) -> Packed {
    match value {
        Value::Null => Packed::Nil,
        Value::Unknown => Packed::Ext(0, vec![0]),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(digits) => pack_number(digits),
        Value::String(text) => text.as_str().into(),
        Value::Bytes(bytes) => Packed::Binary(bytes.clone()),
        Value::List(items) => Packed::Array(items.iter().map(pack).collect()),
        Value::Map(entries) => {
            Packed::Map(entries.iter().map(|(key, value)| (key.as_str().into(), pack(value))).collect())
        }
    }
}

/// A number that no machine type holds exactly travels as a string.
fn pack_number(digits: &str) -> Packed {
    let float = || digits.parse::<f64>().ok().filter(|float| float.to_string() == digits).map(Packed::F64);
    let whole = digits.parse::<i64>().map(Packed::from).or_else(|_| digits.parse::<u64>().map(Packed::from));
    whole.ok().filter(|_| digits != "-0").or_else(float).unwrap_or_else(|| digits.into())
}
