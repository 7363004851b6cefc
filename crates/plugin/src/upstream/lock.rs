//! Reads each provider's version and hashes from `.terraform.lock.hcl`.

use std::fmt;

use hcl_edit::structure::Block;

#[derive(Clone)]
pub struct Locked {
    /// Such as `registry.example/namespace/type`.
    pub address: String,
    pub version: String,
    pub(super) hashes: Vec<String>,
}

impl Locked {
    /// The address without its host.
    pub fn source(&self) -> &str {
        self.address.split_once('/').map_or(&self.address, |(_, source)| source)
    }
}

impl fmt::Display for Locked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.source().escape_debug(), self.version.escape_debug())
    }
}

/// The providers in the text of a `.terraform.lock.hcl`, or where it stops being HCL.
pub fn read_lock_file(text: &str) -> Result<Vec<Locked>, String> {
    let body = hcl_edit::parser::parse_body(text)
        .map_err(|error| format!("{} in line {}", error.message(), error.location().line()))?;
    Ok(body.get_blocks("provider").filter_map(entry).collect())
}

fn entry(block: &Block) -> Option<Locked> {
    let value = |name: &str| block.body.get_attribute(name).map(|attribute| &attribute.value);
    let hashes = value("hashes").and_then(|hashes| hashes.as_array()).into_iter().flatten();
    Some(Locked {
        address: block.labels.first()?.as_str().to_owned(),
        version: value("version")?.as_str()?.to_owned(),
        hashes: hashes.filter_map(|hash| hash.as_str()).map(str::to_owned).collect(),
    })
}
