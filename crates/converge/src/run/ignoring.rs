//! Whether a resource that a call is about has `ignore_changes`. Pure.

use std::collections::{BTreeMap, BTreeSet};

use steadyiam_terraform::address::without_keys;
use steadyiam_terraform::configuration::Configuration;

use crate::ledger::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ignored {
    No,
    Perhaps,
    Yes,
}

/// The addresses of one type's blocks: those that ignore the attribute, and all of them.
#[derive(Default)]
struct Blocks {
    ignoring: BTreeSet<String>,
    /// Left empty if none ignores, so that their files need not be parsed.
    all: BTreeSet<String>,
}

/// By type and attribute, so that the files are searched once for each. `None` if one of them cannot be parsed.
#[derive(Default)]
pub(crate) struct Ignoring(BTreeMap<(String, &'static str), Option<Blocks>>);

impl Blocks {
    fn of(configuration: &Configuration, type_name: &str, attribute: &str) -> Option<Self> {
        let of_type = |word| configuration.declared(word).filter(|block| block.type_name == type_name);
        let ignoring = of_type("ignore_changes").filter(|block| block.ignores(attribute));
        let mut blocks = Self { ignoring: ignoring.map(|block| block.address.clone()).collect(), all: BTreeSet::new() };
        if !blocks.ignoring.is_empty() {
            blocks.all.extend(of_type(type_name).map(|block| block.address.clone()));
        }
        configuration.is_understood("ignore_changes").then_some(blocks)
    }
}

impl Ignoring {
    /// Whether `attribute` is ignored by `rows`, the resources that the call can mean. A row without a block may have
    /// been moved to any block.
    pub(crate) fn of(
        &mut self,
        configuration: &Configuration,
        type_name: &str,
        attribute: &'static str,
        rows: &[Row],
    ) -> Ignored {
        let blocks = self
            .0
            .entry((type_name.to_owned(), attribute))
            .or_insert_with(|| Blocks::of(configuration, type_name, attribute));
        let Some(Blocks { ignoring, all }) = blocks else { return Ignored::Perhaps };
        let addresses = || rows.iter().map(|row| without_keys(&row.address));
        if ignoring.is_empty() {
            Ignored::No
        } else if rows.is_empty() {
            Ignored::Perhaps
        } else if addresses().all(|address| ignoring.contains(&address)) {
            Ignored::Yes
        } else if addresses().all(|address| all.contains(&address) && !ignoring.contains(&address)) {
            Ignored::No
        } else {
            Ignored::Perhaps
        }
    }
}
