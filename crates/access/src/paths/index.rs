//! Who may hold some actions on a given resource, found without asking everyone.

use std::collections::{BTreeSet, HashMap};

use steadyiam_policy::access::layered::fits;

use super::asking::Asker;
use super::steps::Actions;
use crate::estate::Principal;

#[derive(Default)]
struct OfAccount {
    /// By the start of a pattern's last field, up to its first wildcard: the class, and that field.
    by_start: HashMap<String, Vec<(usize, String)>>,
    lengths: BTreeSet<usize>,
    classes: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Index {
    /// The nodes of one class get the same answers.
    pub(super) classes: Vec<Vec<usize>>,
    accounts: HashMap<String, OfAccount>,
}

/// A pattern that is too short for one can match any.
fn last_field(arn: &str) -> Option<&str> {
    arn.splitn(6, ':').nth(5)
}

impl Index {
    /// Each of `alike` has one principal that stands for its nodes. `first` are the actions that are looked up.
    pub(super) fn of<'a>(
        asker: &Asker<'_>,
        alike: impl Iterator<Item = (&'a Principal, &'a [usize])>,
        actions: Actions,
        first: Actions,
    ) -> Self {
        let (mut index, mut places) = (Self::default(), HashMap::new());
        for (principal, nodes) in alike {
            let class = *places.entry(asker.view(principal, actions)).or_insert(index.classes.len());
            if class == index.classes.len() {
                index.classes.push(Vec::new());
                let own = index.accounts.entry(principal.account().to_owned()).or_default();
                own.classes.push(class);
                for pattern in asker.patterns(principal, first) {
                    let field = last_field(&pattern).unwrap_or("*");
                    let start = field.split(['*', '?']).next().unwrap_or_default();
                    own.lengths.insert(start.len());
                    own.by_start.entry(start.to_owned()).or_default().push((class, field.to_owned()));
                }
            }
            index.classes[class].extend(nodes);
        }
        index.classes.iter_mut().for_each(|nodes| nodes.sort_unstable());
        index
    }

    pub(super) fn accounts(&self) -> impl Iterator<Item = &str> {
        self.accounts.keys().map(String::as_str)
    }

    pub(super) fn all_of(&self, account: &str) -> Vec<usize> {
        self.accounts.get(account).map_or(Vec::new(), |own| own.classes.clone())
    }

    /// The classes of `account` that have a pattern which may fit `arn`, and that `is_wanted` takes.
    pub(super) fn holding(&self, account: &str, arn: &str, mut is_wanted: impl FnMut(usize) -> bool) -> Vec<usize> {
        let (Some(own), name) = (self.accounts.get(account), last_field(arn).unwrap_or(arn)) else { return Vec::new() };
        let mut found = Vec::new();
        // A wildcard in an earlier field can run over the colons of this one.
        for name in [name].into_iter().chain(name.match_indices(':').map(|(at, _)| &name[at + 1..])) {
            let starts = own.lengths.range(..=name.len()).filter_map(|length| name.get(..*length));
            for (class, field) in starts.filter_map(|start| own.by_start.get(start)).flatten() {
                let end = field.rsplit(['*', '?']).next().unwrap_or_default();
                found.extend((name.ends_with(end) && is_wanted(*class) && fits(field, name)).then_some(*class));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
