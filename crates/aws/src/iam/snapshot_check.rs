//! Compares the snapshot with single reads. Plans assume that the two agree, and `verify-account` tests that.

use std::collections::BTreeSet;

use steadyiam_terraform::Result;

use super::{Entity, Iam, Kind};

impl Iam {
    /// The parts in which the snapshot differs from single reads, for the user, the group and the role that are all
    /// called `name`.
    pub(crate) async fn snapshot_differences(&self, name: &str) -> Result<Vec<String>> {
        let snapshot = self.take_snapshot(self.account_size().await?).await?;
        let mut gaps = Vec::new();
        for kind in Kind::ALL {
            let groups = if kind == Kind::User { self.groups_of(name).await? } else { Vec::new() };
            let inline = BTreeSet::from_iter(self.inline_names(kind, name).await?);
            let own = self.entity(kind, name).await?.map(|entity| Entity { last_used: None, ..entity });
            let held = snapshot.holder(kind, name);
            // A trust policy's lists come in any order, and spelling has its own trial.
            let without_trust_text = |entity: Option<Entity>| {
                entity.map(|entity| (entity.trust_policy.is_empty(), Entity { trust_policy: String::new(), ..entity }))
            };
            let parts = [
                ("attributes", without_trust_text(snapshot.entity(kind, name)) == without_trust_text(own)),
                (
                    "inline policies",
                    held.map(|held| held.inline.iter().map(|(name, _)| name.clone()).collect()) == Some(inline),
                ),
                ("attached policies", held.map(|held| &held.attached) == Some(&self.attached(kind, name).await?)),
                ("groups", held.map(|held| &held.groups) == Some(&groups)),
            ];
            gaps.extend(
                parts.iter().filter(|(_, agrees)| !agrees).map(|(part, _)| format!("a {}'s {part}", kind.word())),
            );
        }
        Ok(gaps)
    }
}
