//! Taking a set of grants from what the plan saw to what it promised.
//!
//! Only what the plan showed is removed, and additions come first, so that access never lapses in between.

use std::collections::BTreeMap;

use steadyiam_plugin::{Apply, Diagnostic, Field, Result, StringSet, async_trait};

/// Each member's name, with its content if it has any, such as an inline policy's document.
pub type Members = BTreeMap<String, String>;

pub enum Refusal {
    /// A quota leaves no room, which removing another member may change.
    Full(Diagnostic),
    Other(Diagnostic),
}

/// A set on the service. Both operations must be safe to repeat.
#[async_trait]
pub trait Set: Sync {
    async fn put(&self, name: &str, content: &str) -> std::result::Result<(), Refusal>;

    async fn remove(&self, name: &str) -> Result<()>;
}

/// `held` is kept true after every step, so on failure it says how far the work got.
pub async fn reconcile(set: &dyn Set, held: &mut Members, wanted: &Members) -> Result<()> {
    let mut unwanted: Vec<String> = held.keys().filter(|name| !wanted.contains_key(*name)).cloned().collect();
    let missing: Vec<_> = wanted.iter().filter(|(name, content)| held.get(*name) != Some(content)).collect();
    // IAM ignores case in names, so removing "Ops" after adding "ops" would take both away.
    let is_respelled = |old: &mut String| wanted.keys().any(|name| name.eq_ignore_ascii_case(old));
    let respelled: Vec<String> = unwanted.extract_if(.., is_respelled).collect();
    for name in &respelled {
        remove(set, held, name).await?;
    }
    for (name, content) in missing {
        while let Err(refusal) = set.put(name, content).await {
            match (refusal, unwanted.pop()) {
                (Refusal::Full(_), Some(old)) => remove(set, held, &old).await?,
                (Refusal::Full(error) | Refusal::Other(error), _) => return Err(error),
            }
        }
        held.insert(name.clone(), content.clone());
    }
    for name in &unwanted {
        remove(set, held, name).await?;
    }
    Ok(())
}

async fn remove(set: &dyn Set, held: &mut Members, name: &str) -> Result<()> {
    set.remove(name).await?;
    held.remove(name);
    Ok(())
}

/// Reconciles an attribute that is a set of names, on create, update or delete.
pub async fn reconcile_names(set: &dyn Set, apply: &mut Apply, field: Field<StringSet>) -> Result<()> {
    let members = |names: StringSet| names.into_iter().map(|name| (name, String::new())).collect::<Members>();
    let mut held = members(apply.prior().get(field));
    let result = reconcile(set, &mut held, &members(apply.planned().get(field))).await;
    apply.passed(field, held.into_keys().collect());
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
