//! A set on a service, with every write to it going through the ledger.

use steadyiam_plugin::{Diagnostic, Result, StringSet, async_trait};

use super::{Members, Refusal, Set, named};
use crate::ledger::{Account, Grant, Party, Verdict};

/// The service's calls for one set. The writes must be safe to repeat.
#[async_trait]
pub trait Links: Send + Sync {
    fn grant(&self, member: &str) -> Grant;

    /// The members' names, each as `known` spells it if the service minds no difference. `None` if the owner is gone.
    async fn list(&self, known: &StringSet) -> Result<Option<StringSet>>;

    async fn add(&self, member: &str, content: &str) -> std::result::Result<(), Refusal>;

    async fn take_away(&self, member: &str) -> Result<()>;
}

/// The set as one resource sees it.
pub struct Tracked<'a, L> {
    pub links: L,
    pub ledger: &'a Account,
    pub party: Party,
}

impl<L: Links> Tracked<'_, L> {
    /// What a resource that shares the set reports: its own members, and those that no other resource holds.
    pub fn unless_anothers(&self, mut found: StringSet, own: &StringSet) -> StringSet {
        found.retain(|member| own.contains(member) || !self.ledger.is_anothers(&self.links.grant(member)));
        found
    }

    /// For the plan in which the resource first owns the whole set: the strays, and a warning that names them.
    /// `complete` is false while `wanted` lacks members that are known only after apply.
    pub async fn announce_strays(
        &self,
        subject: &str,
        wanted: &Members,
        complete: bool,
    ) -> Result<(Vec<Grant>, Option<Diagnostic>)> {
        let found = self.links.list(&wanted.keys().cloned().collect()).await?.unwrap_or_default();
        let strays: Vec<Grant> = found
            .iter()
            .filter(|member| !wanted.contains_key(*member))
            .map(|member| self.links.grant(member))
            .collect();
        strays.iter().for_each(|stray| self.ledger.announce(stray));
        let list: String = strays.iter().map(|stray| format!("- {stray}\n")).collect();
        let unless = if complete { "" } else { ", unless they are among the values that are known only after apply" };
        let detail = format!("The apply removes these{unless}:\n{list}\nTo keep one, list it.");
        let warning = (!strays.is_empty())
            .then(|| Diagnostic::warning(format!("{subject} will remove what it does not list"), detail));
        Ok((strays, warning))
    }

    /// Where that first apply starts from: the members that are there, without the strays that the plan did not name.
    pub async fn starting_point(&self, wanted: &Members, warnings: &mut Vec<Diagnostic>) -> Result<Members> {
        let found = self.links.list(&wanted.keys().cloned().collect()).await?.unwrap_or_default();
        let is_shown =
            |member: &String| wanted.contains_key(member) || self.ledger.was_announced(&self.links.grant(member));
        let (shown, unseen): (Vec<_>, Vec<_>) = found.into_iter().partition(is_shown);
        warnings.extend(unseen.iter().map(|member| {
            let detail = "The plan did not name it, so it was left. The next plan will show its removal.";
            Diagnostic::warning(format!("Found {}", self.links.grant(member)), detail)
        }));
        Ok(named(shown))
    }

    /// Puts back the members that the resource has and wants, and that this apply removed before their names were known.
    ///
    /// It is called when core plans again during the apply, since no update follows if the resource seems unchanged.
    pub async fn restore(&self, had: &Members, wanted: &Members) -> Result<()> {
        for (member, content) in wanted.iter().filter(|(member, _)| had.contains_key(*member)) {
            let _lock = self.ledger.lock(&self.links.grant(member)).await;
            if self.ledger.last_write(&self.links.grant(member)) == Some(false) {
                self.add(member, content).await?;
            }
        }
        Ok(())
    }

    async fn add(&self, member: &str, content: &str) -> std::result::Result<(), Refusal> {
        self.ledger.adding(&self.links.grant(member));
        self.links.add(member, content).await
    }

    /// Stops owning `members`, and leaves them in place, unless another resource had to leave their removal to us.
    pub async fn leave(&self, members: impl IntoIterator<Item = String>) -> Result<()> {
        for member in members {
            let _lock = self.ledger.lock(&self.links.grant(&member)).await;
            if self.ledger.leave(&self.party, &self.links.grant(&member)) {
                self.links.take_away(&member).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl<L: Links> Set for Tracked<'_, L> {
    async fn put(&self, member: &str, content: &str) -> std::result::Result<(), Refusal> {
        let _lock = self.ledger.lock(&self.links.grant(member)).await;
        self.add(member, content).await
    }

    async fn remove(&self, member: &str) -> Result<Option<Diagnostic>> {
        let _lock = self.ledger.lock(&self.links.grant(member)).await;
        match self.ledger.release(&self.party, &self.links.grant(member))? {
            Verdict::Remove => self.links.take_away(member).await.map(|()| None),
            Verdict::Keep(warning) => Ok(warning),
        }
    }
}
