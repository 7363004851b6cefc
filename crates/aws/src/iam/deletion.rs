//! Deleting an object together with what it may take along, and with nothing else.

use steadyiam_terraform::{Diagnostic, Result};

use super::{Holding, Iam, IamResult, Kind, Subject, Tolerant};

/// How to empty an object for its deletion.
pub(crate) struct Emptying<'a> {
    pub(crate) may_take: &'a (dyn Fn(&Holding) -> bool + Sync),
    /// Called for each holding once it has been removed.
    pub(crate) taken: &'a (dyn Fn(&Holding) + Sync),
    /// The advice to give if the object holds anything that may not be taken.
    pub(crate) remedy: &'a str,
}

impl Iam {
    /// If the object holds anything that may not be taken, the rest stays too, and the error names it.
    pub(crate) async fn delete(&self, about: Subject<'_>, emptying: &Emptying<'_>) -> Result<()> {
        let mut taken = Vec::new();
        let Err(mut error) = self.empty_and_delete(about, emptying, &mut taken).await else { return Ok(()) };
        // Grants are left out of the list, since the driver reports those from the ledger.
        taken.retain(|holding| about.link(holding).is_none());
        if !taken.is_empty() {
            error.detail += &format!("\n\nIt has already lost:\n{}", listed(taken.iter()));
        }
        Err(error)
    }

    async fn empty_and_delete(
        &self,
        about: Subject<'_>,
        emptying: &Emptying<'_>,
        taken: &mut Vec<Holding>,
    ) -> Result<()> {
        let mut pauses = self.settle().pauses();
        // Some IAM-compatible servers delete a user who is in a group, and leave the membership dangling.
        if let Subject::Entity(Kind::User, name) = about
            && self.groups_of(name).await.found()?.is_some_and(|groups| !groups.is_empty())
        {
            self.clear(about, self.holdings(about).await?, emptying, taken).await?;
        }
        let mut cleared = false;
        loop {
            let conflict = match self.delete_if_empty(about).await.found() {
                Err(error) if error.is("DeleteConflict") => error,
                other => return Ok(other.map(|_| self.note_deleted(about))?),
            };
            if cleared && !pauses.within(self.settle().propagation()).await {
                return Err(conflict.into());
            }
            let mut holdings = self.holdings(about).await?;
            if let (true, Subject::Entity(Kind::User, name)) = (holdings.is_empty(), about) {
                holdings = self.service_credentials(name).await?;
            }
            self.clear(about, holdings, emptying, taken).await?;
            cleared = true;
        }
    }

    /// Releases all of `holdings`, or none.
    async fn clear(
        &self,
        about: Subject<'_>,
        holdings: Vec<Holding>,
        emptying: &Emptying<'_>,
        taken: &mut Vec<Holding>,
    ) -> Result<()> {
        let (going, mut blocking): (Vec<_>, Vec<_>) = holdings.into_iter().partition(emptying.may_take);
        blocking.retain(|holding| !self.just_released(about, holding));
        if !blocking.is_empty() {
            let detail = format!("It still has:\n{}\n\n{}", listed(blocking.iter()), emptying.remedy);
            return Err(Diagnostic::error(format!("Cannot delete {about}"), detail));
        }
        for holding in going {
            self.release(about, &holding).await?;
            (emptying.taken)(&holding);
            taken.push(holding);
        }
        Ok(())
    }

    async fn delete_if_empty(&self, about: Subject<'_>) -> IamResult<()> {
        match about {
            Subject::Entity(Kind::User, name) => send!(self, about, delete_user(user_name = name)).map(drop),
            Subject::Entity(Kind::Group, name) => send!(self, about, delete_group(group_name = name)).map(drop),
            Subject::Entity(Kind::Role, name) => send!(self, about, delete_role(role_name = name)).map(drop),
            Subject::Policy(arn) => send!(self, about, delete_policy(policy_arn = arn)).map(drop),
            Subject::Profile(name) => {
                send!(self, about, delete_instance_profile(instance_profile_name = name)).map(drop)
            }
            Subject::Caller => Ok(()),
        }
    }
}

fn listed<'a>(holdings: impl Iterator<Item = &'a Holding>) -> String {
    Vec::from_iter(holdings.map(|holding| format!("- {holding}"))).join("\n")
}
