//! Tells a guardrail from other grants. A guardrail has a Deny, so being without it widens access.

use steadyiam_catalog::{Grant, Link, ObjectKind, Relation};
use steadyiam_terraform::Result;

use crate::policy_text::may_have_effect;
use crate::put_back_queue::Rank;
use crate::{Backend, denies};

pub(crate) fn rank_of_document(text: &str) -> Rank {
    match denies(text) {
        false => Rank::Allows,
        true if may_have_effect(text, "allow") => Rank::DeniesAndAllows,
        true => Rank::Denies,
    }
}

/// The rank of a native grant, by the policies that the service has for it; for a membership, by the group's. `None` if
/// there are none.
pub(crate) async fn rank_on_service(backend: &dyn Backend, grant: &Grant) -> Result<Option<Rank>> {
    let mut grants = vec![grant.clone()];
    if let Link::Member { group, .. } = &grant.link {
        if group.kind == ObjectKind::InstanceProfile {
            return Ok(Some(Rank::Runs));
        }
        grants.clear();
        for relation in
            Relation::all_of(group.kind).into_iter().filter(|one| !matches!(one, Relation::UsersOfGroup(..)))
        {
            let set = relation.of(group.name.as_str(), grant.scope.clone());
            grants.extend(backend.grants_in(&set).await?);
        }
    }
    let mut together = None;
    for Grant { link, scope } in grants {
        let link = if let Link::Attached { policy, .. } = link { Link::Document { on: policy } } else { link };
        if let Some(rank) = backend.document(&Grant { link, scope }).await?.as_deref().map(rank_of_document) {
            together = Some(if together.is_none_or(|others| others == rank) { rank } else { Rank::DeniesAndAllows });
        }
    }
    Ok(together)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effect_counts_however_it_is_spelled() {
        for (effects, rank) in [
            (&["Allow"][..], Rank::Allows),
            (&["DENY"], Rank::Denies),
            (&[r"\u0044eny"], Rank::Denies),
            (&["Deny", r"\u0041llow"], Rank::DeniesAndAllows),
        ] {
            let statements = Vec::from_iter(effects.iter().map(|effect| format!(r#"{{"Effect":"{effect}"}}"#)));
            assert!(rank_of_document(&format!(r#"{{"Statement":[{}]}}"#, statements.join(","))) == rank, "{effects:?}");
        }
    }
}
