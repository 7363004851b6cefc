//! What a configuration declares for one account.

use std::collections::{BTreeMap, BTreeSet};

use super::grant::{Document, EntityId, Fact, Grant, Kind, Object, Platform, Policy, Set};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Config {
    pub(super) platform: Platform,
    pub(super) entities: BTreeMap<EntityId, Entity>,
    /// The entities that an edit has dropped. They are never declared again.
    pub(super) dropped: BTreeSet<EntityId>,
    pub(super) holders: Vec<Holder>,
    pub(super) documents: BTreeMap<Grant, Document>,
    /// The `moved` blocks since the last full apply: a type, the old label and the new one.
    pub(super) moves: Vec<(String, Label, Label)>,
    pub(super) policy_name: String,
    /// How often the custom policy's description has changed.
    pub(super) policy_description: u8,
    /// What the apply of this configuration names in `-replace`.
    pub(super) replaced: BTreeSet<Object>,
    labels_used: u32,
}

/// The number in a resource's address. None is used twice.
pub(super) type Label = u32;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entity {
    pub(super) name: String,
    pub(super) label: Label,
    /// `None` leaves the path at `/`. An entity never returns to an earlier path.
    pub(super) path: Option<String>,
    /// The entity that must give up this name first.
    pub(super) follows: Option<EntityId>,
}

/// A resource, or an argument of an entity, that holds grants.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Holder {
    /// The holder's identity, which outlasts a `moved` block but not a replacement.
    pub(super) id: Label,
    pub(super) label: Label,
    pub(super) set: Set,
    pub(super) way: Way,
    pub(super) grants: BTreeSet<Grant>,
    /// Its list is under `ignore_changes`.
    pub(super) ignored: bool,
    pub(super) reference: Reference,
}

/// How a holder refers to entities and to the custom policy. That decides what the CLI plans for the holder when they
/// are replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reference {
    /// `.name` is known in the plan, so the holder has no change. An AWS policy has only its `.arn`.
    Name,
    /// `.id` is known only after the apply.
    Id,
    /// The name as a string, with `depends_on`.
    Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Way {
    /// A resource for one grant, such as `aws_iam_role_policy`.
    Single,
    /// MinIO's other type for one grant: `minio_s3_bucket_anonymous_access` or `minio_iam_group_policy`.
    OtherSingle,
    /// A bucket's `acl`.
    Acl,
    /// `aws_iam_user_group_membership`.
    Additive,
    /// `aws_iam_policy_attachment`, or a group's membership.
    Shared,
    /// An `_exclusive` resource, or `minio_iam_user_group_membership`.
    Exclusive,
    /// `managed_policy_arns` or `inline_policy`.
    Argument,
    /// `managed_policy_arns` or `inline_policy`, not set but named in `ignore_changes`. It holds nothing.
    UnsetArgument,
}

impl Holder {
    pub(super) fn is_whole_set(&self) -> bool {
        matches!(self.way, Way::Exclusive | Way::Argument)
    }

    /// Whether the holder removes every grant of its set that it does not list.
    pub(super) fn excludes_others(&self) -> bool {
        self.is_whole_set() && !self.ignored
    }

    /// `_policies_exclusive` has no documents, so it can list only what another holder writes.
    pub(super) fn only_lists(&self) -> bool {
        matches!((self.way, self.set), (Way::Exclusive, Set::InlineOn(_)))
    }

    pub(super) fn is_resource(&self) -> bool {
        !matches!(self.way, Way::Acl | Way::Argument | Way::UnsetArgument)
    }

    /// Whether the holder's grants stay in the account when it is taken out of the configuration.
    pub(super) fn leaves_grants(&self, platform: Platform) -> bool {
        self.is_whole_set() && !matches!((platform, self.set), (Platform::Minio, Set::GroupsOf(_)))
    }
}

impl Config {
    pub(super) fn new(platform: Platform) -> Self {
        Self {
            platform,
            entities: BTreeMap::new(),
            dropped: BTreeSet::new(),
            holders: Vec::new(),
            documents: BTreeMap::new(),
            moves: Vec::new(),
            policy_name: Policy::Custom.first_name(platform).to_owned(),
            policy_description: 0,
            replaced: BTreeSet::new(),
            labels_used: 0,
        }
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.labels_used += 1;
        self.labels_used
    }

    pub(super) fn add_holder(&mut self, set: Set, way: Way, grants: impl IntoIterator<Item = Grant>) {
        let label = self.new_label();
        let grants = grants.into_iter().collect();
        self.holders.push(Holder { id: label, label, set, way, grants, ignored: false, reference: Reference::Name });
    }

    pub(super) fn holder(&self, id: Label) -> Option<&Holder> {
        self.holders.iter().find(|holder| holder.id == id)
    }

    pub(super) fn holders_of(&self, grant: Grant) -> impl Iterator<Item = &Holder> {
        self.holders.iter().filter(move |holder| holder.grants.contains(&grant))
    }

    /// The holders of the sets that `grant` lies in, whether or not they list it.
    pub(super) fn holders_around(&self, grant: Grant) -> impl Iterator<Item = &Holder> {
        self.holders.iter().filter(move |holder| grant.lies_in(holder.set))
    }

    pub(super) fn wanted(&self) -> BTreeSet<Grant> {
        self.holders.iter().filter(|holder| !holder.only_lists()).flat_map(|holder| &holder.grants).copied().collect()
    }

    pub(super) fn document(&self, grant: Grant) -> Document {
        self.documents.get(&grant).copied().unwrap_or_default()
    }

    pub(super) fn declares_entities_of(&self, grant: Grant) -> bool {
        grant.entities().iter().all(|id| self.entities.contains_key(id))
    }

    pub(super) fn objects(&self) -> BTreeSet<Object> {
        let policy = self.holders_of(Grant::CustomPolicy).next().map(|_| Object::CustomPolicy);
        self.entities.keys().copied().map(Object::Entity).chain(policy).collect()
    }

    /// The objects of `earlier` that an apply of this configuration deletes, for good or to replace them.
    pub(super) fn deletes(&self, earlier: &Self) -> BTreeSet<Object> {
        let declared = self.objects();
        let is_replaced_by_an_edit = |object| match object {
            Object::Entity(id) => id.kind == Kind::Role && self.entities[&id].path != earlier.entities[&id].path,
            Object::CustomPolicy => {
                self.policy_name != earlier.policy_name || self.policy_description != earlier.policy_description
            }
        };
        let is_deleted = |object: &Object| {
            !declared.contains(object) || self.replaced.contains(object) || is_replaced_by_an_edit(*object)
        };
        earlier.objects().into_iter().filter(is_deleted).collect()
    }

    /// The names of its entities, instance profiles and custom policy.
    pub(super) fn names(&self) -> BTreeSet<String> {
        let others = self.wanted().into_iter().filter_map(|grant| match grant {
            Grant::InProfile { role } => Some(role.profile_name()),
            Grant::CustomPolicy => Some(self.policy_name.clone()),
            _ => None,
        });
        self.entities.values().map(|entity| entity.name.clone()).chain(others).collect()
    }

    pub(super) fn name_of_policy(&self, policy: Policy) -> &str {
        if policy == Policy::Custom { &self.policy_name } else { policy.first_name(self.platform) }
    }

    pub(super) fn name(&self, id: EntityId) -> &str {
        &self.entities[&id].name
    }

    pub(super) fn fact(&self, grant: Grant) -> Fact {
        let name = |id| self.name(id).to_owned();
        match grant {
            Grant::Attached { to, policy } => {
                Fact::Attached { to: name(to), policy: self.name_of_policy(policy).into() }
            }
            Grant::Inline { on, number } => Fact::Inline { on: name(on), name: format!("inline{number}") },
            Grant::Member { user, group } => Fact::Member { user: name(user), group: name(group) },
            Grant::BucketPolicy { on } => Fact::BucketPolicy { on: name(on) },
            Grant::InProfile { role } => Fact::InProfile { role: name(role), profile: role.profile_name() },
            Grant::CustomPolicy => Fact::Exists(self.policy_name.clone()),
        }
    }

    /// Every grant that could be added. Its entities may still have to be declared.
    pub(super) fn possible_grants(&self) -> Vec<Grant> {
        let third_kind = if self.platform == Platform::Aws { Kind::Role } else { Kind::Bucket };
        let firsts = [Kind::User, Kind::Group, third_kind]
            .into_iter()
            .flat_map(|kind| [0, 1].map(|number| EntityId { kind, number, generation: 0 }));
        let ids: BTreeSet<EntityId> =
            firsts.chain(self.entities.keys().copied()).filter(|id| !self.dropped.contains(id)).collect();
        let mut grants = vec![Grant::CustomPolicy];
        for &id in &ids {
            if id.kind == Kind::Bucket {
                grants.push(Grant::BucketPolicy { on: id });
                continue;
            }
            grants.extend(Policy::ALL.map(|policy| Grant::Attached { to: id, policy }));
            if self.platform == Platform::Aws {
                grants.extend([0, 1].map(|number| Grant::Inline { on: id, number }));
            }
            grants.extend((id.kind == Kind::Role).then_some(Grant::InProfile { role: id }));
            let groups = ids.iter().filter(|group| id.kind == Kind::User && group.kind == Kind::Group);
            grants.extend(groups.map(|&group| Grant::Member { user: id, group }));
        }
        grants
    }

    /// Every way to hold `grant`, each with the set that the holder is about.
    pub(super) fn ways_to_hold(&self, grant: Grant) -> Vec<(Set, Way)> {
        use Way::{Acl, Additive, Argument, Exclusive, OtherSingle, Shared, Single};
        let all = |set: Set, ways: &[Way]| ways.iter().map(|&way| (set, way)).collect::<Vec<_>>();
        match (self.platform, grant) {
            (Platform::Aws, Grant::Attached { to, policy }) => {
                [all(Set::AttachedTo(to), &[Single, Exclusive, Argument]), all(Set::HoldersOf(policy), &[Shared])]
                    .concat()
            }
            (Platform::Minio, Grant::Attached { to, .. }) => all(Set::AttachedTo(to), &[Single, Exclusive]),
            (Platform::Aws, Grant::Member { user, group }) => {
                [all(Set::GroupsOf(user), &[Additive, Exclusive]), all(Set::UsersOf(group), &[Shared])].concat()
            }
            (Platform::Minio, Grant::Member { user, group }) => {
                [all(Set::GroupsOf(user), &[Exclusive]), all(Set::UsersOf(group), &[Single, Shared])].concat()
            }
            (_, Grant::Inline { on, .. }) => all(Set::InlineOn(on), &[Single, Exclusive, Argument]),
            (_, Grant::BucketPolicy { on }) => all(Set::PolicyOf(on), &[Single, OtherSingle, Acl]),
            (_, Grant::InProfile { role }) => all(Set::ProfileOf(role), &[Single]),
            (Platform::Aws, Grant::CustomPolicy) => all(Set::CustomPolicy, &[Single]),
            (Platform::Minio, Grant::CustomPolicy) => all(Set::CustomPolicy, &[Single, OtherSingle]),
        }
    }
}
