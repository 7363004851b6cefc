//! Users, groups and roles themselves.

use aws_sdk_iam::types::{AttachedPermissionsBoundary, Group, Role, User};
use steadyiam_terraform::StringMap;

use super::tagging::{from_sdk, to_sdk};
use super::{Iam, IamResult, Kind, Subject, Tolerant, decoded, timestamp};

/// A user, group, role or instance profile as IAM describes it. A field that its kind lacks is empty.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Entity {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) arn: String,
    pub(crate) unique_id: String,
    pub(crate) created: String,
    pub(crate) boundary: String,
    pub(crate) tags: StringMap,
    pub(crate) trust_policy: String,
    pub(crate) description: String,
    pub(crate) max_session_duration: i64,
    /// When a role was last used, and in which region.
    pub(crate) last_used: Option<(String, String)>,
}

pub(crate) struct NewEntity {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) boundary: Option<String>,
    pub(crate) tags: StringMap,
    pub(crate) trust_policy: String,
    pub(crate) description: Option<String>,
    pub(crate) max_session_duration: i64,
}

pub(super) fn boundary_arn(boundary: Option<AttachedPermissionsBoundary>) -> String {
    boundary.and_then(|boundary| boundary.permissions_boundary_arn).unwrap_or_default()
}

impl From<User> for Entity {
    fn from(user: User) -> Self {
        let created = timestamp(&user.create_date);
        let boundary = boundary_arn(user.permissions_boundary);
        let tags = from_sdk(user.tags);
        Self {
            name: user.user_name,
            path: user.path,
            arn: user.arn,
            unique_id: user.user_id,
            created,
            boundary,
            tags,
            ..Self::default()
        }
    }
}

impl From<Group> for Entity {
    fn from(group: Group) -> Self {
        let created = timestamp(&group.create_date);
        Self {
            name: group.group_name,
            path: group.path,
            arn: group.arn,
            unique_id: group.group_id,
            created,
            ..Self::default()
        }
    }
}

impl From<Role> for Entity {
    fn from(role: Role) -> Self {
        Self {
            name: role.role_name,
            path: role.path,
            arn: role.arn,
            unique_id: role.role_id,
            created: timestamp(&role.create_date),
            boundary: boundary_arn(role.permissions_boundary),
            tags: from_sdk(role.tags),
            trust_policy: decoded(&role.assume_role_policy_document.unwrap_or_default()),
            description: role.description.unwrap_or_default(),
            max_session_duration: role.max_session_duration.map_or(3600, i64::from),
            last_used: role.role_last_used.map(|used| {
                (used.last_used_date.as_ref().map(timestamp).unwrap_or_default(), used.region.unwrap_or_default())
            }),
        }
    }
}

impl Iam {
    pub(crate) async fn entity(&self, kind: Kind, name: &str) -> IamResult<Option<Entity>> {
        if let Some(entity) = self.in_snapshot(|snapshot| snapshot.entity(kind, name)) {
            return Ok(Some(entity));
        }
        let about = kind.named(name);
        Ok(match kind {
            Kind::User => {
                send!(self, about, get_user(user_name = name)).found()?.and_then(|reply| reply.user).map(Entity::from)
            }
            Kind::Group => send!(self, about, get_group(group_name = name))
                .found()?
                .and_then(|reply| reply.group)
                .map(Entity::from),
            Kind::Role => {
                send!(self, about, get_role(role_name = name)).found()?.and_then(|reply| reply.role).map(Entity::from)
            }
        })
    }

    /// What the user or group with this unique id is called now. `None` also if the listing is denied.
    pub(crate) async fn name_by_unique_id(&self, kind: Kind, unique_id: &str) -> IamResult<Option<String>> {
        let all = match kind {
            Kind::User => pages!(self, Subject::Caller, list_users(), |page| page.users.into_iter().map(Entity::from)),
            Kind::Group => {
                pages!(self, Subject::Caller, list_groups(), |page| page.groups.into_iter().map(Entity::from))
            }
            Kind::Role => Ok(Vec::new()),
        };
        let all = all.or_else(|error| if error.is_denied() { Ok(Vec::new()) } else { Err(error) })?;
        Ok(all.into_iter().find(|entity| entity.unique_id == unique_id).map(|entity| entity.name))
    }

    pub(crate) async fn create_entity(&self, kind: Kind, new: &NewEntity) -> IamResult<Entity> {
        let NewEntity { name, path, boundary, .. } = new;
        let about = kind.named(name);
        let tags = to_sdk(&new.tags);
        let relies_on = format!("{}\"{}", new.trust_policy, boundary.as_deref().unwrap_or_default());
        let created = match kind {
            Kind::Group => send!(self, about, create_group(group_name = name, path = path))?.group.map(Entity::from),
            Kind::User => {
                let reply = send!(
                    self,
                    about,
                    [&relies_on],
                    create_user(
                        user_name = name,
                        path = path,
                        set_permissions_boundary = boundary.clone(),
                        set_tags = tags
                    )
                );
                reply?.user.map(Entity::from)
            }
            Kind::Role => {
                let reply = send!(
                    self,
                    about,
                    [&relies_on],
                    create_role(
                        role_name = name,
                        path = path,
                        set_permissions_boundary = boundary.clone(),
                        set_tags = tags,
                        assume_role_policy_document = &new.trust_policy,
                        set_description = new.description.clone(),
                        set_max_session_duration = new.max_session_duration.try_into().ok()
                    )
                );
                reply?.role.map(Entity::from)
            }
        };
        let created = created.unwrap_or_default();
        self.note_new(about, &created.arn);
        Ok(created)
    }

    /// Users and groups only. `old` is the name and the unique id.
    pub(crate) async fn rename(&self, kind: Kind, old: (&str, &str), new_name: &str, new_path: &str) -> IamResult<()> {
        let (name, unique_id) = old;
        let about = kind.named(name);
        let renamed = (name != new_name).then(|| new_name.to_owned());
        // After a lost reply the old name is gone, so the request cannot just be repeated.
        let landed = async || {
            let found = self.entity(kind, new_name).await.ok()??;
            (found.unique_id == unique_id && found.name == new_name && found.path == new_path).then_some(())
        };
        if kind == Kind::User {
            send!(
                self,
                about,
                update_user(user_name = name, set_new_user_name = renamed, new_path = new_path),
                keep = drop,
                landed = landed()
            )?;
        } else {
            send!(
                self,
                about,
                update_group(group_name = name, set_new_group_name = renamed, new_path = new_path),
                keep = drop,
                landed = landed()
            )?;
        }
        self.note_new(kind.named(new_name), new_name);
        self.note_renamed(kind.named(new_name));
        Ok(())
    }

    /// Users and roles only.
    pub(crate) async fn set_boundary(&self, kind: Kind, name: &str, boundary: Option<&str>) -> IamResult<()> {
        let about = kind.named(name);
        match (kind, boundary) {
            (Kind::User, Some(arn)) => {
                send!(self, about, [arn], put_user_permissions_boundary(user_name = name, permissions_boundary = arn))
                    .map(drop)
            }
            (_, Some(arn)) => {
                send!(self, about, [arn], put_role_permissions_boundary(role_name = name, permissions_boundary = arn))
                    .map(drop)
            }
            (Kind::User, None) => {
                send!(self, about, delete_user_permissions_boundary(user_name = name)).found().map(drop)
            }
            (_, None) => send!(self, about, delete_role_permissions_boundary(role_name = name)).found().map(drop),
        }
    }

    pub(crate) async fn set_trust_policy(&self, role: &str, document: &str) -> IamResult<()> {
        send!(
            self,
            Kind::Role.named(role),
            [document],
            update_assume_role_policy(role_name = role, policy_document = document)
        )
        .map(drop)
    }

    /// Tries UpdateRoleDescription, as stock does, and UpdateRole if that is denied: a deployer's policy may allow only
    /// one of them.
    pub(crate) async fn set_description(
        &self,
        role: &str,
        description: &str,
        max_session_duration: i64,
    ) -> IamResult<()> {
        match send!(self, Kind::Role.named(role), update_role_description(role_name = role, description = description))
        {
            Err(denied) if denied.is_denied() => {
                let second = self.set_role_details(role, description, max_session_duration).await;
                second.map_err(|error| if error.is_denied() { denied } else { error })
            }
            reply => reply.map(drop),
        }
    }

    /// Sends both the description and the session duration, since a server may reset the one that is left out.
    pub(crate) async fn set_role_details(
        &self,
        role: &str,
        description: &str,
        max_session_duration: i64,
    ) -> IamResult<()> {
        let seconds = max_session_duration.try_into().ok();
        send!(
            self,
            Kind::Role.named(role),
            update_role(role_name = role, description = description, set_max_session_duration = seconds)
        )
        .map(drop)
    }
}
