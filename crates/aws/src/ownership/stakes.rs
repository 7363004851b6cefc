//! Which grants each type has a say in. The same table reads configurations, plans and the state.

use steadyiam_converge::PolicyText;
use steadyiam_converge::ledger::{Grant, Party, Style};
use steadyiam_converge::ownership::{Members, named};
use steadyiam_plugin::{Field, Object, StringSet};

use super::Relation;
use crate::fields::{
    GROUP_NAMES, ID, INLINE_POLICY, MANAGED_POLICY_ARNS, NAME, POLICY, POLICY_ARN, POLICY_ARNS, POLICY_NAMES,
};
use crate::iam::Kind;
use crate::passed::SolePolicy;

/// One type's say in one set.
#[derive(Clone, Copy)]
pub(crate) struct Stake {
    pub(super) set: Subset,
    pub(super) style: Style,
    /// The attribute that lists the members.
    pub(super) attribute: &'static str,
    pub(super) presence: Presence,
}

#[derive(Clone, Copy)]
pub(super) enum Subset {
    Iam { relation: Relation, owner: Field<String> },
    Sole(&'static SolePolicy),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Always,
    /// Null in state unless it is configured.
    IfSet,
    /// Filled from the service unless it is configured, so the state does not say which.
    Mirrored,
}

pub(super) fn party(type_name: &str, state: &Object) -> Party {
    // The `_exclusive` types have no id.
    let id = state.given(ID).or_else(|| Kind::ALL.iter().find_map(|kind| state.given(kind.name_field())));
    Party { type_name: type_name.to_owned(), id: id.unwrap_or_default() }
}

pub(crate) fn inline_members(object: &Object) -> Members {
    let is_whole = |block: &&Object| !block.value(POLICY.name).is_empty();
    object
        .get(INLINE_POLICY)
        .iter()
        .filter(is_whole)
        .filter_map(|block| Some((block.given(NAME)?, block.get(POLICY))))
        .collect()
}

pub(super) fn stakes(type_name: &str) -> Vec<Stake> {
    use Relation::{AttachedPolicies, GroupsOfUser, HoldersOfPolicy, InlinePolicies, UsersOfGroup};
    use Style::{Excludes, Holds, Permits, Shares};
    let stake = |relation, owner, attribute, style| Stake {
        set: Subset::Iam { relation, owner },
        style,
        attribute,
        presence: Presence::Always,
    };
    let Some(name) = type_name.strip_prefix("aws_iam_") else {
        let sole = |policy: &'static SolePolicy| {
            let presence = if policy.is_mirror { Presence::Mirrored } else { Presence::Always };
            Stake { set: Subset::Sole(policy), style: Holds, attribute: policy.attribute, presence }
        };
        return SolePolicy::of(type_name).map(sole).into_iter().collect();
    };
    if name == "policy_attachment" {
        return Kind::ALL
            .map(|kind| stake(HoldersOfPolicy(kind), POLICY_ARN, kind.plural_field().name, Shares))
            .to_vec();
    }
    let Some((kind, rest)) = Kind::ALL.iter().find_map(|kind| Some((*kind, name.strip_prefix(kind.word())?))) else {
        return Vec::new();
    };
    let presence = if kind == Kind::Role { Presence::Mirrored } else { Presence::IfSet };
    match rest {
        "" => vec![
            Stake { presence, ..stake(InlinePolicies(kind), NAME, INLINE_POLICY.name, Excludes) },
            Stake { presence, ..stake(AttachedPolicies(kind), NAME, MANAGED_POLICY_ARNS.name, Excludes) },
        ],
        "_policy" => vec![stake(InlinePolicies(kind), kind.field(), NAME.name, Holds)],
        "_policy_attachment" => vec![stake(AttachedPolicies(kind), kind.field(), POLICY_ARN.name, Holds)],
        "_policies_exclusive" => vec![stake(InlinePolicies(kind), kind.name_field(), POLICY_NAMES.name, Permits)],
        "_policy_attachments_exclusive" => {
            vec![stake(AttachedPolicies(kind), kind.name_field(), POLICY_ARNS.name, Excludes)]
        }
        "_membership" => vec![stake(UsersOfGroup, kind.field(), Kind::User.plural_field().name, Shares)],
        "_group_membership" => vec![stake(GroupsOfUser, kind.field(), Kind::Group.plural_field().name, Holds)],
        "_group_memberships_exclusive" => vec![stake(GroupsOfUser, kind.name_field(), GROUP_NAMES.name, Excludes)],
        _ => Vec::new(),
    }
}

impl Stake {
    /// Whether the state's rows show what it holds.
    pub(super) fn is_counted(&self) -> bool {
        self.presence != Presence::Mirrored && self.style != Style::Permits
    }

    pub(super) fn owns_whole_set(&self) -> bool {
        matches!(self.style, Style::Excludes | Style::Permits)
    }

    /// What decides which set or document the resource writes to.
    pub(super) fn place(&self, object: &Object) -> [Option<String>; 2] {
        match self.set {
            Subset::Iam { owner, .. } => {
                [object.given(owner), object.value(self.attribute).as_str().map(str::to_owned)]
            }
            Subset::Sole(policy) => [policy.grant(object).map(|grant| grant.key().to_owned()), None],
        }
    }

    /// The members that are known, each with its document if that is.
    pub(super) fn members(&self, object: &Object) -> Members {
        match object.value(self.attribute).as_str() {
            _ if self.attribute == INLINE_POLICY.name => inline_members(object),
            Some("") => Members::new(),
            Some(only) => Members::from([(only.to_owned(), object.get(POLICY))]),
            None => named(object.get(Field::<StringSet>::new(self.attribute))),
        }
    }

    /// The grants that are known, each with its document if that is.
    pub(super) fn grants(&self, object: &Object) -> Vec<(Grant, Option<(PolicyText, String)>)> {
        match self.set {
            Subset::Sole(policy) => {
                policy.grant(object).map(|grant| (grant, policy.document(object))).into_iter().collect()
            }
            Subset::Iam { relation, owner } => {
                let Some(owner) = object.given(owner) else { return Vec::new() };
                let grant = |(member, document): (String, String)| {
                    (
                        relation.grant(&owner, &member),
                        relation.meaning().zip(Some(document).filter(|text| !text.is_empty())),
                    )
                };
                self.members(object).into_iter().map(grant).collect()
            }
        }
    }

    pub(super) fn bare_grants(&self, object: &Object) -> Vec<Grant> {
        self.grants(object).into_iter().map(|(grant, _)| grant).collect()
    }

    /// Whether no grant is missing from [`Self::grants`] for being unknown.
    pub(super) fn is_complete(&self, object: &Object) -> bool {
        match self.set {
            Subset::Sole(policy) => policy.grant(object).is_some(),
            Subset::Iam { owner, .. } => {
                let listed = object.value(self.attribute);
                let names_known = !listed.items().is_empty()
                    && listed.items().iter().all(|item| item.member(NAME.name).as_str().is_some());
                object.is_known(owner) && (listed.is_known() || names_known)
            }
        }
    }
}
