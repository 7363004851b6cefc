//! Finds the principals that may have some actions on a given resource, without asking every principal. Their resource
//! patterns are indexed by a literal part. The result may have too many, but never too few.

use std::collections::{BTreeSet, HashMap};

use steadyiam_policy::access::layered::fits;

use super::asking::Asker;
use super::steps::Actions;
use crate::estate::Principal;

/// For each list of patterns in an index, the ones that a search still needs. The key is the list's first pattern.
pub(super) type RemainingPatterns = HashMap<usize, Vec<usize>>;

/// Positions in `Index::patterns`, by a part of the pattern that has no wildcard.
#[derive(Default)]
struct Parts {
    places: HashMap<String, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

#[derive(Default)]
struct OfAccount {
    by_start: Parts,
    /// For patterns whose name starts with a wildcard, such as `role/*-deploy`.
    by_inside: Parts,
    classes: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Index {
    /// The nodes of one class get the same answers.
    pub(super) classes: Vec<Vec<usize>>,
    /// Each resource pattern's class, and the last field of the pattern.
    patterns: Vec<(usize, String)>,
    accounts: HashMap<String, OfAccount>,
}

/// The resource field of an ARN. `None` for a pattern with fewer fields, such as `*`, which can match any.
fn last_field(arn: &str) -> Option<&str> {
    arn.splitn(6, ':').nth(5)
}

/// The longest part between the pattern's wildcards.
pub(super) fn longest_part(pattern: &str) -> &str {
    pattern.split(['*', '?']).max_by_key(|part| part.len()).unwrap_or_default()
}

impl Parts {
    fn add(&mut self, part: &str, place: usize) {
        self.lengths.insert(part.len());
        self.places.entry(part.to_owned()).or_default().push(place);
    }

    fn starting<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a Vec<usize>> {
        self.lengths.range(..=text.len()).filter_map(|length| self.places.get(text.get(..*length)?))
    }
}

impl OfAccount {
    fn add(&mut self, field: &str, place: usize) {
        let (start, rest) = field.split_once(['*', '?']).unwrap_or((field, ""));
        let has_name = start.split_once(['/', ':']).map_or(!start.is_empty(), |(_, name)| !name.is_empty());
        match longest_part(rest) {
            inside if !has_name && !inside.is_empty() => self.by_inside.add(inside, place),
            _ => self.by_start.add(start, place),
        }
    }
}

impl Index {
    /// `alike` has groups of nodes, each with a principal that stands for it. They are put in classes by what they say
    /// about `actions`, and indexed by their resource patterns for `first`.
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
                    own.add(field, index.patterns.len());
                    index.patterns.push((class, field.to_owned()));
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

    /// The classes of `account` with a pattern that may fit `arn`.
    ///
    /// A class that `is_wanted` turns down is dropped from `live`, so later calls with the same `live` skip it.
    pub(super) fn holding(
        &self,
        account: &str,
        arn: &str,
        live: &mut RemainingPatterns,
        mut is_wanted: impl FnMut(usize) -> bool,
    ) -> Vec<usize> {
        let (Some(own), name) = (self.accounts.get(account), last_field(arn).unwrap_or(arn)) else { return Vec::new() };
        let mut found = Vec::new();
        // A wildcard in an earlier field can run over the colons of this one.
        for name in [name].into_iter().chain(name.match_indices(':').map(|(at, _)| &name[at + 1..])) {
            let inside = name.char_indices().flat_map(|(at, _)| own.by_inside.starting(&name[at..]));
            for places in own.by_start.starting(name).chain(inside) {
                let places = live.entry(places[0]).or_insert_with(|| places.clone());
                places.retain(|place| is_wanted(self.patterns[*place].0));
                let patterns = places.iter().map(|place| &self.patterns[*place]);
                found.extend(patterns.filter(|(_, field)| fits(field, name)).map(|(class, _)| *class));
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
