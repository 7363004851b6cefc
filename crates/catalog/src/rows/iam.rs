//! The rows for AWS's IAM types. steadyiam serves all of these itself.

use steadyiam_policy::{Quota, Service};

use crate::Listing::{Blocks, Many, One};
use crate::ObjectKind::{Group, InstanceProfile, Policy, Role, User};
use crate::Relation::{AttachedPolicies, Grantees, GroupsOfUser, InlinePolicies, UsersOfGroup};
use crate::Style::{Additive, Allowlist, Exclusive, Shared};
use crate::{ObjectKind, Ownership, PolicyPurpose, PolicySlot, Presence, TypeSpec};

const BOUNDARY: &str = "permissions_boundary";

/// What differs between users, groups and roles.
struct Principal {
    kind: ObjectKind,
    /// The attribute by which other resources name the principal, such as `role`.
    named_by: &'static [&'static str],
    /// The attribute by which the `_exclusive` resources name it, such as `role_name`.
    exclusively_named_by: &'static [&'static str],
    inline_quota: Quota,
    content: &'static [&'static str],
}

const PRINCIPALS: [Principal; 3] = [
    Principal {
        kind: User,
        named_by: &["user"],
        exclusively_named_by: &["user_name"],
        inline_quota: Quota::USER_INLINE,
        content: &["path", BOUNDARY, "tags_all"],
    },
    Principal {
        kind: Group,
        named_by: &["group"],
        exclusively_named_by: &["group_name"],
        inline_quota: Quota::GROUP_INLINE,
        content: &["path"],
    },
    Principal {
        kind: Role,
        named_by: &["role"],
        exclusively_named_by: &["role_name"],
        inline_quota: Quota::ROLE_INLINE,
        content: &["path", BOUNDARY, "tags_all", "assume_role_policy", "description", "max_session_duration"],
    },
];

fn identity(path: &'static str, quota: Quota) -> PolicySlot {
    PolicySlot::new(path, PolicyPurpose::Identity, Service::Identity).within(quota)
}

fn outlasting(ownership: Ownership) -> Ownership {
    Ownership { outlasts_destroy: true, ..ownership }
}

impl Principal {
    fn row(&self, suffix: &str) -> TypeSpec {
        TypeSpec::new(format!("aws_iam_{}{suffix}", self.named_by[0]))
    }

    fn itself(&self) -> TypeSpec {
        let Self { kind, inline_quota, content, .. } = *self;
        let presence = if kind == Role { Presence::Mirrored } else { Presence::IfSet };
        let whole =
            |relation, listing| Ownership { presence, ..Ownership::new(relation, &["name"], listing, Exclusive) };
        let mut row = TypeSpec { boundary: (kind != Group).then_some(BOUNDARY), ..self.row("") };
        if kind == Role {
            row = row.with(PolicySlot::new("assume_role_policy", PolicyPurpose::Trust, Service::Trust));
        } else {
            row.extra_arguments = &["inline_policy", "managed_policy_arns"];
        }
        row.makes(kind, "name", content)
            .with(identity("inline_policy.policy", inline_quota))
            .owning(whole(InlinePolicies(kind), Blocks("inline_policy")))
            .owning(whole(AttachedPolicies(kind, Policy), Many("managed_policy_arns")))
    }

    fn rows(&self) -> [TypeSpec; 5] {
        let inline = InlinePolicies(self.kind);
        let attached = AttachedPolicies(self.kind, Policy);
        let one_inline = Ownership::new(inline, self.named_by, One(&["name"]), Additive);
        [
            self.itself(),
            self.row("_policy")
                .with(identity("policy", self.inline_quota))
                .owning(Ownership { document: Some("policy"), ..one_inline }),
            self.row("_policy_attachment").owning(Ownership::new(
                attached,
                self.named_by,
                One(&["policy_arn"]),
                Additive,
            )),
            self.row("_policies_exclusive").owning(outlasting(Ownership::new(
                inline,
                self.exclusively_named_by,
                Many("policy_names"),
                Allowlist,
            ))),
            self.row("_policy_attachments_exclusive").owning(outlasting(Ownership::new(
                attached,
                self.exclusively_named_by,
                Many("policy_arns"),
                Exclusive,
            ))),
        ]
    }
}

pub(super) fn rows() -> Vec<TypeSpec> {
    let grantees = |kind, attribute| Ownership::new(Grantees(Policy, kind), &["policy_arn"], Many(attribute), Shared);
    let groups = GroupsOfUser(User, Group);
    let others = [
        TypeSpec::new("aws_iam_policy")
            .makes(Policy, "name", &["path", "description", "policy", "tags_all"])
            .with(identity("policy", Quota::MANAGED_POLICY)),
        TypeSpec::new("aws_iam_instance_profile").makes(InstanceProfile, "name", &["path", "tags_all"]),
        TypeSpec::new("aws_iam_policy_attachment")
            .owning(grantees(User, "users"))
            .owning(grantees(Group, "groups"))
            .owning(grantees(Role, "roles")),
        TypeSpec::new("aws_iam_group_membership").owning(Ownership::new(
            UsersOfGroup(Group, User),
            &["group"],
            Many("users"),
            Shared,
        )),
        TypeSpec::new("aws_iam_user_group_membership").owning(Ownership::new(
            groups,
            &["user"],
            Many("groups"),
            Additive,
        )),
        TypeSpec::new("aws_iam_user_group_memberships_exclusive").owning(outlasting(Ownership::new(
            groups,
            &["user_name"],
            Many("group_names"),
            Exclusive,
        ))),
    ];
    PRINCIPALS.iter().flat_map(Principal::rows).chain(others).collect()
}
