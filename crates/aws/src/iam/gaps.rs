//! Where the snapshot differs from single reads. Plans take it that it never does, and `verify-account` tries that.

use std::collections::BTreeSet;

use steadyiam_plugin::Result;

use super::{Entity, Kind};
use crate::Client;

/// What the snapshot has otherwise of the user, the group and the role that are all called `name`.
pub async fn snapshot_gaps(client: &Client, name: &str) -> Result<Vec<String>> {
    let iam = client.iam()?;
    let (snapshot, mut gaps) = (iam.take_snapshot(iam.account_size().await?).await?, Vec::new());
    for kind in Kind::ALL {
        let groups = if kind == Kind::User { iam.groups_of(name).await? } else { Vec::new() };
        let inline = BTreeSet::from_iter(iam.inline_names(kind, name).await?);
        let own = iam.entity(kind, name).await?.map(|entity| Entity { last_used: None, ..entity });
        let held = snapshot.holder(kind, name);
        // A trust policy's lists come in any order, and spelling has its own trial.
        let unspelt = |entity: Option<Entity>| {
            entity.map(|entity| (entity.trust_policy.is_empty(), Entity { trust_policy: String::new(), ..entity }))
        };
        let parts = [
            ("attributes", unspelt(snapshot.entity(kind, name)) == unspelt(own)),
            (
                "inline policies",
                held.map(|held| held.inline.iter().map(|(name, _)| name.clone()).collect()) == Some(inline),
            ),
            ("attached policies", held.map(|held| &held.attached) == Some(&iam.attached(kind, name).await?)),
            ("groups", held.map(|held| &held.groups) == Some(&groups)),
        ];
        gaps.extend(parts.iter().filter(|(_, agrees)| !agrees).map(|(part, _)| format!("a {}'s {part}", kind.word())));
    }
    Ok(gaps)
}
