//! Which grants each type holds.

use steadyiam_converge::ledger::{Grant, Party, Style};
use steadyiam_converge::ownership::{Members, named};
use steadyiam_plugin::{Field, Object, StringSet};

use super::Relation;
use crate::admin::Holder::{Group, User};
use crate::fields::{ID, POLICY};

pub(crate) struct Stake {
    pub(crate) type_name: &'static str,
    pub(crate) relation: Relation,
    /// The attribute that names the set's owner. Empty where the set is the whole server's.
    pub(crate) owner: &'static str,
    /// The attribute that names one member, or several if its name ends in `s`.
    pub(crate) members: &'static str,
    pub(crate) style: Style,
    /// Destroying it leaves the set as it is.
    pub(crate) leaves_set: bool,
}

const fn stake(
    type_name: &'static str,
    relation: Relation,
    owner: &'static str,
    members: &'static str,
    style: Style,
) -> Stake {
    Stake { type_name, relation, owner, members, style, leaves_set: false }
}

pub(crate) const STAKES: &[Stake] = &[
    stake("minio_iam_user_policy_attachment", Relation::PoliciesOf(User), "user_name", "policy_name", Style::Holds),
    stake("minio_iam_group_policy_attachment", Relation::PoliciesOf(Group), "group_name", "policy_name", Style::Holds),
    stake("minio_iam_group_user_attachment", Relation::UsersOfGroup, "group_name", "user_name", Style::Holds),
    stake("minio_iam_group_membership", Relation::UsersOfGroup, "group", "users", Style::Shares),
    stake("minio_iam_user_group_membership", Relation::GroupsOfUser, "user", "groups", Style::Excludes),
    Stake {
        leaves_set: true,
        ..stake(
            "minio_iam_user_policy_attachments_exclusive",
            Relation::PoliciesOf(User),
            "user_name",
            "policy_names",
            Style::Excludes,
        )
    },
    Stake {
        leaves_set: true,
        ..stake(
            "minio_iam_group_policy_attachments_exclusive",
            Relation::PoliciesOf(Group),
            "group_name",
            "policy_names",
            Style::Excludes,
        )
    },
    stake("minio_iam_policy", Relation::Canned, "", "name", Style::Holds),
    stake("minio_iam_group_policy", Relation::Canned, "", "name", Style::Holds),
    stake("minio_s3_bucket_policy", Relation::BucketPolicies, "", "bucket", Style::Holds),
    stake("minio_s3_bucket_anonymous_access", Relation::BucketPolicies, "", "bucket", Style::Holds),
];

pub(crate) fn party(type_name: &str, state: &Object) -> Party {
    Party { type_name: type_name.to_owned(), id: state.get(ID) }
}

impl Stake {
    pub(crate) fn of(type_name: &str) -> Option<&'static Self> {
        STAKES.iter().find(|stake| stake.type_name == type_name)
    }

    pub(crate) fn is_plural(&self) -> bool {
        self.members.ends_with('s')
    }

    /// `None` while it is not known.
    pub(crate) fn owner(&self, object: &Object) -> Option<String> {
        if self.owner.is_empty() { Some(String::new()) } else { object.given(Field::new(self.owner)) }
    }

    /// The members that are known, each with its document if that is.
    pub(crate) fn members(&self, object: &Object) -> Members {
        if self.is_plural() {
            return named(object.get(Field::<StringSet>::new(self.members)));
        }
        object.given(Field::new(self.members)).map(|member| (member, object.get(POLICY))).into_iter().collect()
    }

    pub(super) fn grants(&self, object: &Object) -> Vec<Grant> {
        let Some(owner) = self.owner(object) else { return Vec::new() };
        self.members(object).keys().map(|member| self.relation.grant(&owner, member)).collect()
    }

    pub(super) fn is_complete(&self, object: &Object) -> bool {
        self.owner(object).is_some() && object.value(self.members).is_known()
    }
}
