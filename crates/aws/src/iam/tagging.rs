//! The tag calls of the four types that have tags.

use aws_sdk_iam::types::Tag;
use steadyiam_terraform::StringMap;

use super::{Iam, IamResult, Kind, Subject};

#[derive(Clone, Copy)]
pub(crate) enum Tagged {
    User,
    Role,
    Policy,
    Profile,
}

pub(super) fn from_sdk(tags: Option<Vec<Tag>>) -> StringMap {
    tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect()
}

/// `None` for no tags, so that a caller without permission to tag can still create.
pub(super) fn to_sdk(tags: &StringMap) -> Option<Vec<Tag>> {
    let tag = |(key, value)| Tag::builder().key(key).value(value).build().ok();
    (!tags.is_empty()).then(|| tags.iter().filter_map(tag).collect())
}

impl Iam {
    pub(crate) async fn tag(&self, target: Tagged, name: &str, tags: &StringMap) -> IamResult<()> {
        let tags = to_sdk(tags);
        match target {
            Tagged::User => send!(self, Kind::User.named(name), tag_user(user_name = name, set_tags = tags)).map(drop),
            Tagged::Role => send!(self, Kind::Role.named(name), tag_role(role_name = name, set_tags = tags)).map(drop),
            Tagged::Policy => {
                send!(self, Subject::Policy(name), tag_policy(policy_arn = name, set_tags = tags)).map(drop)
            }
            Tagged::Profile => {
                send!(self, Subject::Profile(name), tag_instance_profile(instance_profile_name = name, set_tags = tags))
                    .map(drop)
            }
        }
    }

    pub(crate) async fn untag(&self, target: Tagged, name: &str, keys: &[String]) -> IamResult<()> {
        let keys = Some(keys.to_vec());
        match target {
            Tagged::User => {
                send!(self, Kind::User.named(name), untag_user(user_name = name, set_tag_keys = keys)).map(drop)
            }
            Tagged::Role => {
                send!(self, Kind::Role.named(name), untag_role(role_name = name, set_tag_keys = keys)).map(drop)
            }
            Tagged::Policy => {
                send!(self, Subject::Policy(name), untag_policy(policy_arn = name, set_tag_keys = keys)).map(drop)
            }
            Tagged::Profile => send!(
                self,
                Subject::Profile(name),
                untag_instance_profile(instance_profile_name = name, set_tag_keys = keys)
            )
            .map(drop),
        }
    }
}
