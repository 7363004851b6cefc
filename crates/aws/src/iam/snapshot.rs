//! The whole account, read in bulk. Each look-up gives `None` for what the snapshot cannot vouch for.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use aws_sdk_iam::types::{
    AttachedPolicy, EntityType, GroupDetail, ManagedPolicyDetail, PolicyDetail, RoleDetail, SummaryKeyType, UserDetail,
};

use super::entities::boundary_arn;
use super::tagging::from_sdk;
use super::{Entity, Iam, IamResult, Kind, Subject, decoded, timestamp};

pub(super) const OPERATIONS: [&str; 3] = ["get_account_summary", "get_account_authorization_details", "list_roles"];

#[derive(Clone, Copy)]
pub(super) struct AccountSize {
    entities: usize,
    policies: usize,
}

impl AccountSize {
    pub(super) fn objects(self) -> usize {
        self.entities + self.policies
    }
}

pub(super) struct Listings {
    kind: Kind,
    entity: Entity,
    pub(super) inline: Vec<(String, String)>,
    pub(super) attached: Vec<String>,
    pub(super) groups: Vec<String>,
}

struct DefaultVersion {
    /// The policy's creation date, since a policy that is made again starts at v1 again.
    created: String,
    id: String,
    document: String,
}

#[derive(Default)]
pub(super) struct Snapshot {
    holders: HashMap<(Kind, String), Listings>,
    /// By ARN.
    policies: HashMap<String, DefaultVersion>,
    /// A role's description and session duration, by its unique id.
    role_details: HashMap<String, (String, i64)>,
    /// The holders of each policy and the members of each group, by lower-case ARN or name. Empty if the snapshot may
    /// lack an entity, and so a grant.
    having: HashMap<String, Vec<(Kind, String)>>,
}

impl Listings {
    fn new(
        kind: Kind,
        entity: Entity,
        inline: Option<Vec<PolicyDetail>>,
        attached: Option<Vec<AttachedPolicy>>,
    ) -> Self {
        let named = |policy: PolicyDetail| (text(policy.policy_name), decoded(&text(policy.policy_document)));
        let attached = attached.into_iter().flatten().filter_map(|policy| policy.policy_arn).collect();
        Self { kind, entity, inline: inline.into_iter().flatten().map(named).collect(), attached, groups: Vec::new() }
    }
}

fn text(text: Option<String>) -> String {
    text.unwrap_or_default()
}

fn entity(texts: [Option<String>; 4], created: Option<aws_smithy_types::DateTime>) -> Entity {
    let [name, path, arn, unique_id] = texts.map(text);
    Entity { name, path, arn, unique_id, created: text(created.as_ref().map(timestamp)), ..Entity::default() }
}

impl From<UserDetail> for Listings {
    fn from(user: UserDetail) -> Self {
        let entity = Entity {
            boundary: boundary_arn(user.permissions_boundary),
            tags: from_sdk(user.tags),
            ..entity([user.user_name, user.path, user.arn, user.user_id], user.create_date)
        };
        let groups = user.group_list.unwrap_or_default();
        Self { groups, ..Self::new(Kind::User, entity, user.user_policy_list, user.attached_managed_policies) }
    }
}

impl From<GroupDetail> for Listings {
    fn from(group: GroupDetail) -> Self {
        let entity = entity([group.group_name, group.path, group.arn, group.group_id], group.create_date);
        Self::new(Kind::Group, entity, group.group_policy_list, group.attached_managed_policies)
    }
}

impl From<RoleDetail> for Listings {
    fn from(role: RoleDetail) -> Self {
        let entity = Entity {
            boundary: boundary_arn(role.permissions_boundary),
            tags: from_sdk(role.tags),
            trust_policy: decoded(&text(role.assume_role_policy_document)),
            ..entity([role.role_name, role.path, role.arn, role.role_id], role.create_date)
        };
        Self::new(Kind::Role, entity, role.role_policy_list, role.attached_managed_policies)
    }
}

fn default_version(policy: ManagedPolicyDetail) -> Option<(String, DefaultVersion)> {
    let version = policy.policy_version_list?.into_iter().find(|version| version.is_default_version)?;
    let created = timestamp(&policy.create_date?);
    let document = decoded(&version.document?);
    Some((policy.arn?, DefaultVersion { created, id: version.version_id?, document }))
}

impl Snapshot {
    pub(super) fn holder(&self, kind: Kind, name: &str) -> Option<&Listings> {
        self.holders.get(&(kind, name.to_owned()))
    }

    pub(super) fn entity(&self, kind: Kind, name: &str) -> Option<Entity> {
        let mut entity = self.holder(kind, name)?.entity.clone();
        if kind == Kind::Role {
            (entity.description, entity.max_session_duration) = self.role_details.get(&entity.unique_id)?.clone();
        }
        Some(entity)
    }

    pub(super) fn document(&self, arn: &str, created: &str, version: &str) -> Option<String> {
        let known = self.policies.get(arn).filter(|known| known.created == created && known.id == version)?;
        Some(known.document.clone())
    }

    /// The holders of the policy, or the members of the group, that `what` names. `None` if there are none, since it
    /// may then be gone.
    pub(super) fn having(&self, what: &str) -> Option<&[(Kind, String)]> {
        self.having.get(&what.to_lowercase()).map(Vec::as_slice)
    }
}

impl Iam {
    pub(super) async fn account_size(&self) -> IamResult<AccountSize> {
        let summary = send!(self, Subject::Caller, get_account_summary())?.summary_map.unwrap_or_default();
        let count =
            |key: &str| summary.get(&SummaryKeyType::from(key)).map_or(0, |count| count.unsigned_abs() as usize);
        Ok(AccountSize { entities: count("Users") + count("Groups") + count("Roles"), policies: count("Policies") })
    }

    pub(super) async fn take_snapshot(&self, size: AccountSize) -> IamResult<Snapshot> {
        let kinds = vec![EntityType::User, EntityType::Group, EntityType::Role, EntityType::LocalManagedPolicy];
        let mut policies = HashMap::new();
        let holders = async {
            pages!(self, Subject::Caller, get_account_authorization_details(set_filter = Some(kinds.clone())), |page| {
                self.snapshots.is_snapshot_under_way.store(true, Ordering::Relaxed);
                policies.extend(page.policies.into_iter().flatten().filter_map(default_version));
                let users = page.user_detail_list.into_iter().flatten().map(Listings::from);
                let groups = page.group_detail_list.into_iter().flatten().map(Listings::from);
                users.chain(groups).chain(page.role_detail_list.into_iter().flatten().map(Listings::from))
            })
        };
        let details = |role: Entity| (role.unique_id, (role.description, role.max_session_duration));
        let roles = async {
            pages!(self, Subject::Caller, list_roles(), |page| page.roles.into_iter().map(Entity::from).map(details))
        };
        let (holders, roles) = tokio::try_join!(holders, roles)?;
        let holders = holders.into_iter().map(|holder| ((holder.kind, holder.entity.name.clone()), holder)).collect();
        let mut snapshot =
            Snapshot { holders, policies, role_details: roles.into_iter().collect(), having: HashMap::new() };
        for (key, holder) in snapshot.holders.iter().filter(|_| snapshot.holders.len() >= size.entities) {
            for what in holder.attached.iter().chain(&holder.groups) {
                snapshot.having.entry(what.to_lowercase()).or_default().push(key.clone());
            }
        }
        Ok(snapshot)
    }
}
