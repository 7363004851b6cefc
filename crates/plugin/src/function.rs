//! What a provider-defined function supplies.

use steadyiam_terraform::{Type, Value};

#[derive(Clone)]
pub struct Signature {
    pub name: &'static str,
    pub description: &'static str,
    /// Name, type and description.
    pub parameters: Vec<(&'static str, Type, &'static str)>,
    pub returns: Type,
}

/// A pure function. Core calls it without configuring the provider, and never with a null or unknown argument.
pub trait Function: Send + Sync {
    fn signature(&self) -> Signature;

    fn call(&self, arguments: &[Value]) -> Result<Value, String>;
}
