//! What a run knows about its reads: how many there will be, and whether anything has been written.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use steadyiam_catalog::type_names::is_iam;
use steadyiam_terraform::state::StateFile;

use crate::fields::ID;

/// Clones are the same hints.
#[derive(Clone, Default)]
pub struct RefreshHints(Arc<Known>);

#[derive(Default)]
struct Known {
    written: AtomicBool,
    only_plans: AtomicBool,
    /// By a resource's type and id, how many IAM resources its provider configuration has.
    sizes: OnceLock<HashMap<(String, String), usize>>,
}

impl RefreshHints {
    /// The command applies nothing, so no other provider can write between two of our reads.
    pub fn only_plans(&self) {
        self.0.only_plans.store(true, Ordering::Relaxed);
    }

    /// The command will refresh all of `state`.
    pub fn expect(&self, state: &StateFile) {
        let of_iam = state.managed().filter(|one| is_iam(&one.type_name));
        let mut by_provider: HashMap<String, Vec<(String, String)>> = HashMap::new();
        for resource in of_iam {
            for stored in resource.instances() {
                by_provider
                    .entry(stored.provider)
                    .or_default()
                    .push((resource.type_name.clone(), stored.attributes.get(ID)));
            }
        }
        // A call does not name its configuration, and two accounts can have one id. The smaller size then stands.
        let mut groups = Vec::from_iter(by_provider.into_values());
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        let sized = |group: Vec<(String, String)>| {
            let size = group.len();
            group.into_iter().map(move |key| (key, size))
        };
        self.0.sizes.get_or_init(|| groups.into_iter().flat_map(sized).collect());
    }

    /// How many IAM resources the state has under the same provider configuration as this one. 0 if that is not known.
    pub(crate) fn size_around(&self, type_name: &str, id: &str) -> usize {
        let size = self.0.sizes.get().and_then(|sizes| sizes.get(&(type_name.to_owned(), id.to_owned())));
        size.copied().unwrap_or_default()
    }

    pub(crate) fn is_only_planning(&self) -> bool {
        self.0.only_plans.load(Ordering::Relaxed)
    }

    /// From now on, every read is made afresh.
    pub(crate) fn stop_caching(&self) {
        self.0.written.store(true, Ordering::SeqCst);
    }

    pub(crate) fn may_cache(&self) -> bool {
        !self.0.written.load(Ordering::SeqCst)
    }
}
