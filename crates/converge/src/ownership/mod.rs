//! Taking a set of grants from what the plan saw to what it promised.
//!
//! Only what the plan showed is removed, and additions come first, so that access never lapses in between.

mod tracked;

use std::collections::BTreeMap;

use steadyiam_plugin::{Apply, Diagnostic, Field, Result, StringSet, async_trait};

pub use tracked::{Links, Tracked};

/// Each member's name, with its content if it has any, such as an inline policy's document.
pub type Members = BTreeMap<String, String>;

pub enum Refusal {
    /// A quota leaves no room, which removing another member may change.
    Full(Diagnostic),
    Other(Diagnostic),
}

impl From<Refusal> for Diagnostic {
    fn from((Refusal::Full(error) | Refusal::Other(error)): Refusal) -> Self {
        error
    }
}

/// A set on the service. Both operations must be safe to repeat.
#[async_trait]
pub trait Set: Sync {
    async fn put(&self, name: &str, content: &str) -> std::result::Result<(), Refusal>;

    /// Gives a warning if the member stays, because something else holds it too.
    async fn remove(&self, name: &str) -> Result<Option<Diagnostic>>;
}

/// One set's way from `held` to `wanted`. `held` is kept true after every step, so on failure it says how far the work got.
pub struct Task<'a> {
    pub set: &'a dyn Set,
    pub held: Members,
    pub wanted: Members,
}

/// Every addition to any of the sets comes before the removals from all of them.
pub async fn reconcile(tasks: &mut [Task<'_>], warnings: &mut Vec<Diagnostic>) -> Result<()> {
    for task in tasks.iter_mut() {
        task.add(warnings).await?;
    }
    for task in tasks {
        for name in task.unwanted() {
            task.remove(&name, warnings).await?;
        }
    }
    Ok(())
}

impl Task<'_> {
    fn unwanted(&self) -> Vec<String> {
        self.held.keys().filter(|name| !self.wanted.contains_key(*name)).cloned().collect()
    }

    async fn add(&mut self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let mut missing = self.wanted.clone();
        missing.retain(|name, content| self.held.get(name) != Some(content));
        // IAM ignores case in names, so removing "Ops" after adding "ops" would take both away.
        let is_respelled = |old: &String| self.wanted.keys().any(|name| name.eq_ignore_ascii_case(old));
        let (respelled, mut unwanted): (Vec<_>, Vec<_>) = self.unwanted().into_iter().partition(is_respelled);
        for name in &respelled {
            self.remove(name, warnings).await?;
        }
        for (name, content) in missing {
            while let Err(refusal) = self.set.put(&name, &content).await {
                match (refusal, unwanted.pop()) {
                    (Refusal::Full(_), Some(old)) => self.remove(&old, warnings).await?,
                    (refusal, _) => return Err(refusal.into()),
                }
            }
            self.held.insert(name, content);
        }
        Ok(())
    }

    async fn remove(&mut self, name: &str, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        warnings.extend(self.set.remove(name).await?);
        self.held.remove(name);
        Ok(())
    }
}

/// Members that have no content.
pub fn named(names: impl IntoIterator<Item = String>) -> Members {
    names.into_iter().map(|name| (name, String::new())).collect()
}

/// Reconciles attributes that are sets of names, on create, update or delete.
pub async fn reconcile_names(sets: &[(&dyn Set, Field<StringSet>)], apply: &mut Apply) -> Result<()> {
    let task = |&(set, field): &_| Task {
        set,
        held: named(apply.prior().get(field)),
        wanted: named(apply.planned().get(field)),
    };
    let mut tasks: Vec<Task<'_>> = sets.iter().map(task).collect();
    let result = reconcile(&mut tasks, &mut apply.warnings).await;
    // A create that fails half-way has granted something, and the state must say so.
    if tasks.iter().any(|task| !task.held.is_empty()) {
        apply.created();
    }
    for (task, (_, field)) in tasks.into_iter().zip(sets) {
        apply.passed(*field, task.held.into_keys().collect());
    }
    result
}

/// Names from a service that ignores their case, each as `known` spells it.
pub fn spelled_like(names: impl IntoIterator<Item = String>, known: &StringSet) -> StringSet {
    let spellings: BTreeMap<String, &String> = known.iter().map(|name| (name.to_ascii_lowercase(), name)).collect();
    let spell = |name: String| match spellings.get(&name.to_ascii_lowercase()) {
        Some(spelling) if !known.contains(&name) => (*spelling).clone(),
        _ => name,
    };
    names.into_iter().map(spell).collect()
}
