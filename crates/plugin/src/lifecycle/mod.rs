//! The rules that every resource follows, derived from its declaration. Pure: values in, values and problems out.
//!
//! Stock's states hold what core's strict rules forbid, such as `""` for an unset argument, so we declare the legacy
//! type system, which turns those rules off. Ours takes their place: a plan departs from the configuration only by a
//! default, an empty value or a spelling, and an apply only fills unknowns.

mod apply;
mod blend;
mod conform;
pub(crate) mod identity;
mod plan;
mod refresh;
mod validate;

pub use apply::Apply;
pub use plan::Plan;
pub use refresh::Refresh;

/// A resource's private data. It is a JSON object, as stock's is, and keys that we do not know are kept.
pub(crate) type Private = serde_json::Map<String, serde_json::Value>;

pub(crate) fn decode_private(bytes: &[u8]) -> Private {
    serde_json::from_slice(bytes).unwrap_or_default()
}

pub(crate) fn encode_private(private: &Private) -> Vec<u8> {
    if private.is_empty() { Vec::new() } else { serde_json::Value::Object(private.clone()).to_string().into_bytes() }
}
