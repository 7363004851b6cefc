//! What a user, group or role is granted: inline policies, attached policies and memberships.
//!
//! Each listing fails with `NoSuchEntity` if its holder is gone. Removals are in `release`.

use super::{Entity, Iam, IamResult, Kind, Tolerant, decoded};

impl Iam {
    pub(crate) async fn inline_names(&self, kind: Kind, holder: &str) -> IamResult<Vec<String>> {
        if let Some(known) = self.in_snapshot(|snapshot| {
            Some(snapshot.holder(kind, holder)?.inline.iter().map(|(name, _)| name.clone()).collect())
        }) {
            return Ok(known);
        }
        let about = kind.named(holder);
        match kind {
            Kind::User => pages!(self, about, list_user_policies(user_name = holder), |page| page.policy_names),
            Kind::Group => pages!(self, about, list_group_policies(group_name = holder), |page| page.policy_names),
            Kind::Role => pages!(self, about, list_role_policies(role_name = holder), |page| page.policy_names),
        }
    }

    pub(crate) async fn inline_policy(&self, kind: Kind, holder: &str, name: &str) -> IamResult<Option<String>> {
        if let Some(known) = self.in_snapshot(|snapshot| {
            snapshot.holder(kind, holder)?.inline.iter().find(|(other, _)| other == name).cloned()
        }) {
            return Ok(Some(known.1));
        }
        let about = kind.named(holder);
        let document = match kind {
            Kind::User => send!(self, about, get_user_policy(user_name = holder, policy_name = name))
                .map(|reply| reply.policy_document),
            Kind::Group => send!(self, about, get_group_policy(group_name = holder, policy_name = name))
                .map(|reply| reply.policy_document),
            Kind::Role => send!(self, about, get_role_policy(role_name = holder, policy_name = name))
                .map(|reply| reply.policy_document),
        };
        Ok(document.found()?.as_deref().map(decoded))
    }

    pub(crate) async fn put_inline_policy(
        &self,
        kind: Kind,
        holder: &str,
        name: &str,
        document: &str,
    ) -> IamResult<()> {
        let about = kind.named(holder);
        match kind {
            Kind::User => {
                send!(self, about, put_user_policy(user_name = holder, policy_name = name, policy_document = document))
                    .map(drop)
            }
            Kind::Group => send!(
                self,
                about,
                put_group_policy(group_name = holder, policy_name = name, policy_document = document)
            )
            .map(drop),
            Kind::Role => {
                send!(self, about, put_role_policy(role_name = holder, policy_name = name, policy_document = document))
                    .map(drop)
            }
        }
    }

    pub(crate) async fn attached(&self, kind: Kind, holder: &str) -> IamResult<Vec<String>> {
        if let Some(known) = self.in_snapshot(|snapshot| Some(snapshot.holder(kind, holder)?.attached.clone())) {
            return Ok(known);
        }
        let about = kind.named(holder);
        let pages = match kind {
            Kind::User => {
                pages!(self, about, list_attached_user_policies(user_name = holder), |page| page.attached_policies)
            }
            Kind::Group => {
                pages!(self, about, list_attached_group_policies(group_name = holder), |page| page.attached_policies)
            }
            Kind::Role => {
                pages!(self, about, list_attached_role_policies(role_name = holder), |page| page.attached_policies)
            }
        };
        Ok(pages?.into_iter().flatten().filter_map(|policy| policy.policy_arn).collect())
    }

    pub(crate) async fn attach(&self, kind: Kind, holder: &str, arn: &str) -> IamResult<()> {
        let about = kind.named(holder);
        match kind {
            Kind::User => send!(self, about, [arn], attach_user_policy(user_name = holder, policy_arn = arn)).map(drop),
            Kind::Group => {
                send!(self, about, [arn], attach_group_policy(group_name = holder, policy_arn = arn)).map(drop)
            }
            Kind::Role => send!(self, about, [arn], attach_role_policy(role_name = holder, policy_arn = arn)).map(drop),
        }
    }

    pub(crate) async fn members(&self, group: &str) -> IamResult<Vec<Entity>> {
        if let Some(known) = self.in_snapshot(|snapshot| {
            snapshot.having(group)?.iter().map(|(kind, name)| snapshot.entity(*kind, name)).collect()
        }) {
            return Ok(known);
        }
        pages!(self, Kind::Group.named(group), get_group(group_name = group), |page| page
            .users
            .into_iter()
            .map(Entity::from))
    }

    pub(crate) async fn groups_of(&self, user: &str) -> IamResult<Vec<String>> {
        if let Some(known) = self.in_snapshot(|snapshot| Some(snapshot.holder(Kind::User, user)?.groups.clone())) {
            return Ok(known);
        }
        pages!(self, Kind::User.named(user), list_groups_for_user(user_name = user), |page| page
            .groups
            .into_iter()
            .map(|group| group.group_name))
    }

    pub(crate) async fn join(&self, user: &str, group: &str) -> IamResult<()> {
        send!(self, Kind::Group.named(group), [user], add_user_to_group(group_name = group, user_name = user)).map(drop)
    }
}
