//! The rows for MinIO's types. Writing a canned policy replaces any of that name, so it counts as a grant too.

use steadyiam_policy::{Quota, Service};

use crate::Listing::{Many, One};
use crate::ObjectKind::{MinioBucket, MinioGroup, MinioKey, MinioPolicy, MinioUser, Other};
use crate::Relation::{AttachedPolicies, GroupsOfUser, UsersOfGroup};
use crate::Style::{Additive, Exclusive, Shared};
use crate::{AccessImpact, Listing, ObjectKind, Ownership, PolicyPurpose, PolicySlot, Presence, Relation, TypeSpec};

fn document(kind: ObjectKind, owner: &'static [&'static str], attribute: &'static str) -> Ownership {
    Ownership::new(Relation::Document(kind), owner, Listing::Document(attribute), Additive)
}

fn canned(name: &str) -> TypeSpec {
    TypeSpec::new(name)
        .makes(MinioPolicy, "name", &["policy"])
        .with(PolicySlot::new("policy", PolicyPurpose::Identity, Service::MinioIdentity))
        .owning(document(MinioPolicy, &["name"], "policy"))
}

fn key(name: &str, content: &'static [&'static str]) -> TypeSpec {
    let policy = PolicySlot::new("policy", PolicyPurpose::Session, Service::MinioIdentity).within(Quota::MINIO_KEY);
    TypeSpec::new(name).makes(MinioKey, "access_key", content).with(policy)
}

fn on_bucket(attribute: &'static str) -> PolicySlot {
    PolicySlot::new(attribute, PolicyPurpose::Resource, Service::MinioBucket)
}

fn bucket_policy(name: &str) -> TypeSpec {
    TypeSpec::new(name).with(on_bucket("policy")).owning(document(MinioBucket, &["bucket"], "policy"))
}

fn attachment(name: &str, kind: ObjectKind, owner: &'static [&'static str]) -> TypeSpec {
    let ownership = Ownership::new(AttachedPolicies(kind, MinioPolicy), owner, One(&["policy_name"]), Additive);
    TypeSpec::new(name).owning(ownership)
}

fn all_attachments(name: &str, kind: ObjectKind, owner: &'static [&'static str]) -> TypeSpec {
    let ownership = Ownership::new(AttachedPolicies(kind, MinioPolicy), owner, Many("policy_names"), Exclusive);
    TypeSpec::new(name).owning(Ownership { outlasts_destroy: true, ..ownership })
}

pub(super) fn rows() -> Vec<TypeSpec> {
    let members = UsersOfGroup(MinioGroup, MinioUser);
    let acl = Ownership { presence: Presence::WrittenOnChange, ..document(MinioBucket, &["bucket"], "acl") };
    vec![
        TypeSpec::new("minio_iam_user").makes(MinioUser, "name", &["disable_user"]),
        TypeSpec::new("minio_iam_group").makes(MinioGroup, "name", &[]),
        canned("minio_iam_policy"),
        canned("minio_iam_group_policy"),
        key("minio_iam_service_account", &["target_user", "policy", "name", "description"]),
        key("minio_accesskey", &["user", "policy", "description"]),
        TypeSpec::new("minio_s3_bucket")
            .makes(MinioBucket, "bucket", &["object_locking"])
            .with(PolicySlot { is_canned: true, ..on_bucket("acl") })
            .owning(acl),
        TypeSpec { has_statement_type: true, ..bucket_policy("minio_s3_bucket_policy") },
        bucket_policy("minio_s3_bucket_anonymous_access"),
        attachment("minio_iam_user_policy_attachment", MinioUser, &["user_name"]),
        attachment("minio_iam_group_policy_attachment", MinioGroup, &["group_name"]),
        all_attachments("minio_iam_user_policy_attachments_exclusive", MinioUser, &["user_name"]),
        all_attachments("minio_iam_group_policy_attachments_exclusive", MinioGroup, &["group_name"]),
        TypeSpec::new("minio_iam_group_user_attachment").owning(Ownership::new(
            members,
            &["group_name"],
            One(&["user_name"]),
            Additive,
        )),
        TypeSpec::new("minio_iam_group_membership").owning(Ownership::new(members, &["group"], Many("users"), Shared)),
        TypeSpec::new("minio_iam_user_group_membership").owning(Ownership::new(
            GroupsOfUser(MinioUser, MinioGroup),
            &["user"],
            Many("groups"),
            Exclusive,
        )),
        // These two are passed through.
        attachment("minio_iam_ldap_user_policy_attachment", Other("LDAP user"), &["user_dn"])
            .effect(AccessImpact::Grants),
        attachment("minio_iam_ldap_group_policy_attachment", Other("LDAP group"), &["group_dn"])
            .effect(AccessImpact::Grants),
    ]
}
