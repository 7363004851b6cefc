//! Reading a file in JSON syntax, one level at a time. That keeps positions, and the repeated keys that make repeated
//! blocks.

use std::fmt;
use std::rc::Rc;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::IsBlock;
use super::body::{Argument, Body, Nested, Origin, Written};

type Members<'a> = Vec<(String, &'a RawValue)>;

struct InOrder;

impl<'a> Visitor<'a> for InOrder {
    type Value = Members<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Each level can be one object, a list of them, or null.
fn objects(level: &RawValue) -> serde_json::Result<Vec<Members<'_>>> {
    let items = if level.get().starts_with('{') { Some(vec![level]) } else { serde_json::from_str(level.get())? };
    items
        .into_iter()
        .flatten()
        .map(|item: &RawValue| serde_json::Deserializer::from_str(item.get()).deserialize_map(InOrder))
        .collect()
}

struct Reader<'a> {
    origin: &'a Rc<Origin>,
    is_block: IsBlock<'a>,
}

/// The file's top-level blocks. The error is a line number.
pub(super) fn parse(path: &str, text: &str, is_block: IsBlock<'_>) -> Result<Vec<Nested>, usize> {
    // Parsing the whole text first also bounds its depth.
    serde_json::from_str::<serde_json::Value>(text).map_err(|error| error.line())?;
    let origin = &Origin::of_file(path, text);
    let read = || -> serde_json::Result<_> {
        let mut blocks = Vec::new();
        for (kind, level) in objects(serde_json::from_str(&origin.text)?)?.concat() {
            let labels = match kind.as_str() {
                "locals" => 0,
                "variable" | "output" | "module" | "provider" => 1,
                "resource" | "data" => 2,
                _ => continue,
            };
            Reader { origin, is_block }.blocks(&kind, Vec::new(), labels, level, None, &mut blocks)?;
        }
        Ok(blocks)
    };
    read().map_err(|_| 1)
}

impl Reader<'_> {
    /// Reads the blocks of one kind at `level`, which have `wanted` labels. `type_name` is the type of the resource
    /// that they are in.
    fn blocks(
        &self,
        kind: &str,
        labels: Vec<String>,
        wanted: usize,
        level: &RawValue,
        type_name: Option<&str>,
        found: &mut Vec<Nested>,
    ) -> serde_json::Result<()> {
        for members in objects(level)? {
            if labels.len() == wanted {
                let type_name = type_name.or(labels.first().filter(|_| wanted == 2).map(String::as_str));
                found.push(Nested {
                    kind: kind.to_owned(),
                    body: self.body(members, type_name)?,
                    labels: labels.clone(),
                });
                continue;
            }
            for (label, inner) in members.into_iter().filter(|(label, _)| label != "//") {
                self.blocks(kind, [labels.clone(), vec![label]].concat(), wanted, inner, type_name, found)?;
            }
        }
        Ok(())
    }

    fn body(&self, members: Members<'_>, type_name: Option<&str>) -> serde_json::Result<Body> {
        let mut body = Body::default();
        for (name, value) in members.into_iter().filter(|(name, _)| name != "//") {
            let is_block = type_name.is_some_and(|type_name| {
                ["dynamic", "lifecycle"].contains(&name.as_str())
                    || (name == "content" && !value.get().starts_with('"'))
                    || (self.is_block)(type_name, &name)
            });
            if is_block {
                self.blocks(&name, Vec::new(), usize::from(name == "dynamic"), value, type_name, &mut body.blocks)?;
            } else {
                let offset = value.get().as_ptr().addr() - self.origin.text.as_ptr().addr();
                let written = Written::Json(serde_json::from_str(value.get())?);
                body.arguments.insert(name, Argument { written, origin: self.origin.clone(), offset });
            }
        }
        Ok(body)
    }
}
