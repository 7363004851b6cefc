//! Deleting an object together with what it may take along, and with nothing else.

use steadyiam_terraform::{Diagnostic, Result};

use super::{Holding, Iam, IamResult, Kind, Subject, Tolerant};

impl Iam {
    /// If the object holds anything that `may_take` rejects, nothing is removed, and the error names it with `remedy`.
    pub(crate) async fn delete(
        &self,
        about: Subject<'_>,
        may_take: &(dyn Fn(&Holding) -> bool + Sync),
        remedy: &str,
    ) -> Result<()> {
        let mut pauses = self.settle.pauses();
        // Some IAM-compatible servers delete a user who is in a group, and leave the membership dangling.
        if let Subject::Entity(Kind::User, name) = about
            && self.groups_of(name).await.found()?.is_some_and(|groups| !groups.is_empty())
        {
            self.clear(about, self.holdings(about).await?, may_take, remedy).await?;
        }
        let mut cleared = false;
        loop {
            let conflict = match self.delete_if_empty(about).await.found() {
                Err(error) if error.is("DeleteConflict") => error,
                other => return Ok(other.map(|_| self.note_deleted(about))?),
            };
            if cleared && !pauses.within(self.settle.propagation()).await {
                return Err(conflict.into());
            }
            let mut holdings = self.holdings(about).await?;
            if let (true, Subject::Entity(Kind::User, name)) = (holdings.is_empty(), about) {
                holdings = self.service_credentials(name).await?;
            }
            self.clear(about, holdings, may_take, remedy).await?;
            cleared = true;
        }
    }

    /// Releases all of `holdings`, or none.
    async fn clear(
        &self,
        about: Subject<'_>,
        mut holdings: Vec<Holding>,
        may_take: &(dyn Fn(&Holding) -> bool + Sync),
        remedy: &str,
    ) -> Result<()> {
        holdings.retain(|holding| may_take(holding) || !self.just_released(about, holding));
        let blocking: Vec<String> =
            holdings.iter().filter(|holding| !may_take(holding)).map(|holding| format!("- {holding}")).collect();
        if !blocking.is_empty() {
            let detail = format!("It still has:\n{}\n\nNothing was removed. {remedy}", blocking.join("\n"));
            return Err(Diagnostic::error(format!("Cannot delete {about}"), detail));
        }
        for holding in &holdings {
            self.release(about, holding).await?;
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
