//! The order in which stock meets the blocks of a set.
//!
//! It joins the values of blocks that share a type, or a test and variable, in that order. Its SDK sorts a set by the
//! decimal text of each item's CRC-32, so the same bytes need the same hash.

use steadyiam_terraform::Object;

fn hash(text: &str) -> String {
    crc32fast::hash(text.as_bytes()).to_string()
}

/// `sets` names the attributes that are sets. Any other collection is a list.
pub(super) fn as_stock(mut blocks: Vec<Object>, sets: &[&str]) -> Vec<Object> {
    let serialise = |block: &Object| -> String {
        let attribute = |(name, value): (&str, &steadyiam_terraform::Value)| {
            let mut items: Vec<String> =
                value.items().iter().map(|item| format!("{};", item.as_str().unwrap_or_default())).collect();
            match value.as_str() {
                Some(text) => format!("{name}:{text};"),
                None if sets.contains(&name) => {
                    items.sort_by_cached_key(|item| hash(item));
                    format!("{name}:{{{}}};", items.concat())
                }
                None => format!("{name}:({});", items.concat()),
            }
        };
        block.iter().map(attribute).collect()
    };
    blocks.sort_by_cached_key(|block| hash(&serialise(block)));
    blocks
}
