//! An attribute taken apart, so that each field and each member can be compared by itself.

use std::collections::BTreeMap;

use crate::{Attribute, Value, stable};

impl Attribute {
    /// The value's parts by name: one for a scalar, and one for each member of a collection. Spelling is dropped, and
    /// empty parts are left out.
    ///
    /// Digests of these texts are stored, so their form must not change.
    pub fn parts(&self, value: &Value, realm: Option<&str>) -> BTreeMap<String, String> {
        let part = |member: &str, content: String| (format!("{}/{member}", self.name), content);
        match (value, self.nested().zip(self.keyed_by)) {
            _ if value.is_empty() => BTreeMap::new(),
            (Value::List(items), Some((block, key))) => {
                let content = |item: &Value| {
                    let inner = |attribute: &Attribute| {
                        let parts = attribute.parts(item.member(attribute.name), realm);
                        stable::map(parts.iter().map(|(name, part)| (name, stable::quoted(part))))
                    };
                    stable::list(block.attributes.iter().map(inner))
                };
                items.iter().filter_map(|item| Some(part(item.member(key).as_str()?, content(item)))).collect()
            }
            (Value::List(items), None) => {
                items.iter().map(|item| part(&stable::value(item), "listed".to_owned())).collect()
            }
            (Value::Map(entries), _) => entries.iter().map(|(key, entry)| part(key, stable::value(entry))).collect(),
            (value, _) => {
                let meant = self.meaning.as_ref().zip(value.as_str()).map(|(meaning, text)| meaning.key(text, realm));
                BTreeMap::from([part("", meant.unwrap_or_else(|| stable::value(value)))])
            }
        }
    }
}
