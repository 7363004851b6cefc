//! Writes a new value in the spelling of the old one. This is the only place where a difference is ever dropped.

use crate::{Attribute, Block, Value};

impl Attribute {
    /// `like` itself if `value` means the same, and otherwise `value`, as near to `like` as its meaning allows.
    pub(crate) fn blend(&self, value: &Value, like: &Value, realm: Option<&str>) -> Value {
        if self.null_is_not_empty && (value.is_null() || like.is_null()) {
            return value.clone();
        }
        if value == like || (value.is_empty() && like.is_empty()) {
            return like.clone();
        }
        if let (Some(meaning), Some(text), Some(like)) = (&self.meaning, value.as_str(), like.as_str()) {
            return Value::String(meaning.respell(text, like, realm));
        }
        match (self.nested(), self.keyed_by, value) {
            (Some(block), Some(key), Value::List(items)) => self.blend_blocks(block, key, items, like, realm),
            _ => value.clone(),
        }
    }

    fn blend_blocks(&self, block: &Block, key: &str, items: &[Value], like: &Value, realm: Option<&str>) -> Value {
        let blend = |item: &Value| match partner(item, key, like) {
            Some(old) => block.map(|a| a.blend(item.member(a.name), old.member(a.name), realm)).into_value(),
            None => item.clone(),
        };
        let mut items: Vec<Value> = items.iter().filter(|item| !is_blank(item)).map(blend).collect();
        // Core draws a list item by item, so each keeps its place, and new ones come last.
        let place = |item: &Value| like.items().iter().position(|old| old.member(key) == item.member(key));
        items.sort_by_cached_key(|item| place(item).unwrap_or(usize::MAX));
        let blended = self.conform(&Value::List(items));
        let mut had: Vec<&Value> = like.items().iter().filter(|item| !is_blank(item)).collect();
        let mut has: Vec<&Value> = blended.items().iter().collect();
        had.sort();
        has.sort();
        if had == has && !like.is_null() { like.clone() } else { blended }
    }
}

/// The item of `list` with the same key as `item`.
pub(super) fn partner<'a>(item: &Value, key: &str, list: &'a Value) -> Option<&'a Value> {
    let name = item.member(key).as_str()?;
    list.items().iter().find(|old| old.member(key).as_str() == Some(name))
}

/// Whether a nested block has an empty part, as in `inline_policy {}`, and so stands for no item. Writing one means
/// "none", while leaving the blocks out means "not managed".
pub(super) fn is_blank(item: &Value) -> bool {
    matches!(item, Value::Map(members) if members.values().any(Value::is_empty))
}
