//! Instance profiles.

use aws_sdk_iam::types::InstanceProfile;
use steadyiam_terraform::StringMap;

use super::tagging::{from_sdk, to_sdk};
use super::{Entity, Holding, Iam, IamResult, Kind, Subject, Tolerant, timestamp};

fn describe(profile: InstanceProfile) -> (Entity, Option<String>) {
    let entity = Entity {
        name: profile.instance_profile_name,
        path: profile.path,
        arn: profile.arn,
        unique_id: profile.instance_profile_id,
        created: timestamp(&profile.create_date),
        tags: from_sdk(profile.tags),
        ..Entity::default()
    };
    (entity, profile.roles.into_iter().next().map(|role| role.role_name))
}

impl Iam {
    /// The profile, with its role if it has one.
    pub(crate) async fn profile(&self, name: &str) -> IamResult<Option<(Entity, Option<String>)>> {
        let reply = send!(self, Subject::Profile(name), get_instance_profile(instance_profile_name = name));
        Ok(reply.found()?.and_then(|reply| reply.instance_profile).map(describe))
    }

    pub(crate) async fn create_profile(&self, name: &str, path: &str, tags: &StringMap) -> IamResult<Entity> {
        let reply = send!(
            self,
            Subject::Profile(name),
            create_instance_profile(instance_profile_name = name, path = path, set_tags = to_sdk(tags))
        );
        let (created, _) = reply?.instance_profile.map(describe).unwrap_or_default();
        self.note_new(Subject::Profile(name), &created.arn);
        Ok(created)
    }

    fn just_left(&self, role: &str, profile: &str) -> bool {
        self.just_released(Kind::Role.named(role), &Holding::InProfile(profile.to_owned()))
    }

    pub(crate) async fn add_role(&self, profile: &str, role: &str) -> IamResult<()> {
        self.forget_release(Kind::Role.named(role), &Holding::InProfile(profile.to_owned()));
        match send!(
            self,
            Subject::Profile(profile),
            [role],
            add_role_to_instance_profile(instance_profile_name = profile, role_name = role)
        ) {
            // A profile has room for one role, so adding the same one again is refused too.
            Err(error) if error.is("LimitExceeded") || error.is("EntityAlreadyExists") => {
                let held = async || IamResult::Ok(self.profile(profile).await?.and_then(|(_, held)| held));
                // The refusal says that there is a role, so a read that shows none is stale.
                let stale = |held: &Option<String>| {
                    self.settle().window() * u32::from(held.as_ref().is_none_or(|held| self.just_left(held, profile)))
                };
                let held = self.settle().until_believed(held, stale).await?;
                if held.is_some_and(|held| held.eq_ignore_ascii_case(role)) { Ok(()) } else { Err(error) }
            }
            reply => reply.map(drop),
        }
    }
}
