//! What configurations really say. Under `ignore_changes`, core hands a plan the stored value as if it were configured,
//! and that must not count as wanting it. Only validation sees the configuration as it is written.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use steadyiam_converge::digest;
use steadyiam_plugin::{Object, locked};

use super::stakes::{Stake, stakes};
use crate::fields::{INLINE_POLICY, NAME, POLICY};

#[derive(Clone, Default)]
pub(crate) struct Configured(Arc<Mutex<HashSet<String>>>);

fn mark(type_name: &str, stake: &Stake, config: &Object) -> Option<String> {
    // An inline policy is listed by its name, and what can be ignored is its document.
    let attribute = if stake.attribute == NAME.name { POLICY.name } else { stake.attribute };
    let value = Some(config.value(attribute)).filter(|value| !value.is_null())?;
    // Blocks are never null, but a role's are not managed unless there is one.
    let no_blocks = attribute == INLINE_POLICY.name && value.is_empty();
    (!no_blocks).then(|| digest(&format!("{type_name} {attribute} {value:?}")))
}

impl Configured {
    pub(crate) fn note(&self, type_name: &str, config: &Object) {
        locked(&self.0).extend(stakes(type_name).iter().filter_map(|stake| mark(type_name, stake, config)));
    }

    pub(super) fn has(&self, type_name: &str, stake: &Stake, config: &Object) -> bool {
        mark(type_name, stake, config).is_some_and(|mark| locked(&self.0).contains(&mark))
    }
}
