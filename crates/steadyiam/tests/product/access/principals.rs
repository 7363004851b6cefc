//! Findings on the side of users, groups, roles and the organisation.

use super::*;

const READ_ONLY: &str = "arn:aws:iam::aws:policy/ReadOnlyAccess";

fn bounded(boundary: &str) -> Value {
    and(&role("app"), json!({"permissions_boundary": iam(&format!("policy/{boundary}"))}))
}

#[test]
fn a_grant_is_rated_by_what_it_adds() {
    let mfa = when(may("*", "*"), "Bool", "aws:MultiFactorAuthPresent", "true");
    for (statements, expected) in [
        (json!([may("*", "*")]), "critical admin"),
        (json!([mfa]), "critical admin"),
        (json!([may("*", "*"), may_not("s3:DeleteBucket", "*")]), "critical admin, low loss"),
        (json!([may("*", "*"), may_not("any*:*", "*"), may_not("*", "*any-name*")]), "critical admin, low loss"),
        (json!([when(may("*", "*"), "StringLike", "aws:FederatedProvider", "*")]), "critical admin"),
        (json!([may("s3:PutObject", "*"), when(may("*", "*"), "Novel", "k:k", "v")]), "unknown unknown, medium gain"),
        (json!([{"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"}]), "high gain"),
        (json!([may("s3:*", "arn:aws:s3:::*")]), "high gain"),
        (json!([may("s3:*", "arn:aws:s3:::logs/*")]), "medium gain"),
        // The role `app` can then create a role that has the tag.
        (json!([when(may("*", "*"), "StringEquals", "aws:ResourceTag/team", "a")]), "critical path, medium gain"),
        (json!([may("s3:GetObject", "arn:aws:s3:::logs/a")]), ""),
    ] {
        let old =
            inline("app", json!([may("s3:Get*", "arn:aws:s3:::logs/*"), may("s3:DeleteBucket", "arn:aws:s3:::logs")]));
        let new = and(&inline("app", statements), json!({"name": "new"}));
        rated(&[kept("aws_iam_role_policy.old", old), created("aws_iam_role_policy.new", new)], expected);
    }
}

#[test]
fn joining_a_group_is_as_grave_as_what_the_group_holds() {
    let joining = |group: &str| {
        [
            kept("aws_iam_user.ann", named("user", "ann")),
            kept("aws_iam_group.admins", named("group", "admins")),
            kept("aws_iam_group.empty", named("group", "empty")),
            kept("aws_iam_group_policy_attachment.admins", attachment("group", "admins", ADMIN)),
            created("aws_iam_user_group_membership.ann", json!({"user": "ann", "groups": [group]})),
        ]
    };
    let findings = rated(&joining("admins"), "critical admin");
    assert_eq!(findings[0]["principal"], iam("user/ann"));
    assert_eq!(findings[0]["addresses"], json!(["aws_iam_user_group_membership.ann"]));
    assert_eq!(findings[0]["statement"]["policy"], r#"policy "AdministratorAccess" of group "admins""#);
    rated(&joining("empty"), "");
    rated(&joining("elsewhere"), "unknown unknown");
}

#[test]
fn detaching_a_deny_is_grave_and_attaching_one_is_not() {
    let rest = [
        kept("aws_iam_group.g", named("group", "g")),
        kept("aws_iam_policy.no", policy("no", json!([may_not("iam:*", "*")]))),
    ];
    let with = |link: Value| plan(&[&rest[..], &[link]].concat());
    let (address, link) = ("aws_iam_group_policy_attachment.no", attachment("group", "g", "no"));
    assert_eq!(gates(&with(deleted(address, link.clone()))), [0, 1, 1, 1]);
    assert_eq!(gates(&with(created(address, link))), [0, 0, 0, 1]);
}

#[test]
fn under_stock_neither_a_mirror_nor_another_holder_keeps_what_the_plan_detaches() {
    let app = kept("aws_iam_role.app", and(&role("app"), json!({"managed_policy_arns": [iam("policy/no")]})));
    let (no, link) =
        (kept("aws_iam_policy.no", policy("no", json!([may_not("iam:*", "*")]))), attachment("role", "app", "no"));
    let mut changes = vec![app.clone(), no.clone(), deleted("aws_iam_role_policy_attachment.a", link.clone())];
    assert_eq!(rated(&changes, "high guardrail")[0]["example"], NONE);
    changes.push(kept("aws_iam_role_policy_attachment.b", link));
    rated(&changes, "high guardrail");
    let mut replaced = change("aws_iam_role.app", app["change"]["before"].clone(), role("app"));
    replaced["change"]["actions"] = json!(["delete", "create"]);
    let holder = changes.pop().unwrap();
    rated(&[replaced, no.clone(), holder.clone()], "high guardrail");
    let exclusive =
        created("aws_iam_role_policy_attachments_exclusive.app", json!({"role_name": "app", "policy_arns": []}));
    let of_unseen = json!({"role_name": "elsewhere", "policy_names": []});
    rated(&[created("aws_iam_role_policies_exclusive.e", of_unseen)], "unknown unknown");
    assert_eq!(
        rated(&[app, no, holder, exclusive], "high guardrail")[0]["addresses"],
        json!(["aws_iam_role_policy_attachments_exclusive.app"])
    );
}

#[test]
fn refactors_have_no_finding() {
    let read = json!([may("s3:GetObject", "arn:aws:s3:::logs/*")]);
    let to_managed = [
        deleted("aws_iam_role_policy.own", inline("app", read.clone())),
        created("aws_iam_policy.read", policy("read", read.clone())),
        created("aws_iam_role_policy_attachment.read", attachment("role", "app", "read")),
    ];
    assert_eq!(gates(&plan(&to_managed)), [0, 0, 0, 1]);
    rated(&to_managed, "");
    let link = attachment("role", "app", READ_ONLY);
    let readdressed =
        [deleted("aws_iam_role_policy_attachment.a", link.clone()), created("aws_iam_role_policy_attachment.b", link)];
    rated(&readdressed, "");
    review(&plan(&readdressed), &[]).says("Stock can do that in the wrong order");
    let renamed = [
        change("aws_iam_user.u", named("user", "old"), named("user", "new")),
        change("aws_iam_user_policy_attachment.u", attachment("user", "old", ADMIN), attachment("user", "new", ADMIN)),
    ];
    rated(&renamed, "");
    let by_bucket = to(json!({"AWS": iam("role/app")}), read[0].clone());
    let to_bucket = [
        deleted("aws_iam_role_policy.own", inline("app", read)),
        created("aws_s3_bucket_policy.logs", json!({"bucket": "logs", "policy": document(by_bucket)})),
    ];
    rated(&to_bucket, "");
}

#[test]
fn a_boundary_caps_a_grant_and_may_not_widen() {
    let rest = [
        kept("aws_iam_policy.narrow", policy("narrow", json!([may("s3:Get*", "*")]))),
        kept("aws_iam_policy.wide", policy("wide", json!([may("s3:*", "*")]))),
    ];
    let with = |more: &[Value]| [&rest[..], more].concat();
    let grant = |arn| created("aws_iam_role_policy_attachment.a", attachment("role", "app", arn));
    rated(&with(&[kept("aws_iam_role.app", bounded("narrow")), grant(ADMIN)]), "medium gain");
    rated(&with(&[kept("aws_iam_role.app", bounded("wide")), grant(ADMIN)]), "high gain");
    rated(&with(&[kept("aws_iam_role.app", bounded("narrow")), grant(READ_ONLY)]), "medium gain");
    let widened = with(&[change("aws_iam_role.app", bounded("narrow"), bounded("wide"))]);
    rated(&widened, "high guardrail");
    assert_eq!(gates(&plan(&widened)), [0, 1, 1, 1]);
    rated(&with(&[change("aws_iam_role.app", bounded("wide"), bounded("narrow"))]), "");
    rated(&with(&[change("aws_iam_role.app", bounded("elsewhere"), role("app"))]), "high guardrail");
    rated(&with(&[change("aws_iam_role.app", bounded("wide"), bounded("elsewhere"))]), "unknown unknown");
    let denying = deleted("aws_iam_role_policy.own", inline("app", may_not("iam:*", "*")));
    rated(&[denying, change("aws_iam_role.app", role("app"), bounded("elsewhere"))], "high guardrail");
    rated(&with(&[deleted("aws_iam_role.app", bounded("narrow"))]), "low loss");
}

#[test]
fn a_policy_without_its_text_is_unknown_whether_it_comes_or_goes() {
    let (address, link) = ("aws_iam_role_policy_attachment.a", attachment("role", "app", READ_ONLY));
    for one in [created(address, link.clone()), deleted(address, link.clone())] {
        assert!(
            rated(std::slice::from_ref(&one), "unknown unknown")[0]["summary"].as_str().unwrap().contains("--lookup")
        );
        assert_eq!(gates(&plan(&[one]))[..3], [1, 1, 1]);
    }
    rated(
        &[kept(address, link), created("aws_iam_role_policy.own", inline("app", may("s3:GetObject", "*")))],
        "medium gain",
    );
    let failed = and(&plan(&[]), json!({"errored": true}));
    assert_eq!(gates(&failed), [1, 1, 1, 0]);
}

#[test]
fn holders_that_are_not_in_view_count_and_those_in_view_are_one_finding() {
    let counted = |statement: Value, count: usize| and(&policy("p", statement), json!({"attachment_count": count}));
    let widened =
        |count| change("aws_iam_policy.p", counted(may("s3:Get*", "*"), count), counted(may("*", "*"), count));
    rated(&[widened(0)], "critical admin");
    let administrator = [
        kept("aws_iam_role_policy_attachment.p", attachment("role", "app", "p")),
        kept("aws_iam_role_policy_attachment.admin", attachment("role", "app", ADMIN)),
    ];
    rated(&[&administrator[..], &[widened(1)]].concat(), "");
    rated(&[&administrator[..], &[widened(2)]].concat(), "critical admin");
    let holders = (0..100).flat_map(|n| {
        let name = format!("r{n}");
        let own = inline(&name, may("sqs:SendMessage", &format!("arn:aws:sqs:*:*:{name}")));
        [
            kept(&format!("aws_iam_role_policy_attachment.{name}"), attachment("role", &name, "p")),
            kept(&format!("aws_iam_role_policy.{name}"), own),
        ]
    });
    let findings = rated(&Vec::from_iter(holders.chain([widened(100)])), "critical admin");
    assert_eq!(
        (findings[0]["principals"].as_array().unwrap().len(), &findings[0]["addresses"]),
        (100, &json!(["aws_iam_policy.p"]))
    );
}

#[test]
fn new_credentials_matter_for_an_administrator() {
    let key = |user: &str| {
        [
            kept("aws_iam_user.root", named("user", "root")),
            kept("aws_iam_user.plain", named("user", "plain")),
            kept("aws_iam_user_policy_attachment.root", attachment("user", "root", ADMIN)),
            created("aws_iam_access_key.new", json!({"user": user, "id": "new"})),
        ]
    };
    rated(&key("root"), "high credentials");
    rated(&key("plain"), "");
    rated(&key("elsewhere"), "unknown unknown");
    let profile = created("aws_iam_instance_profile.p", json!({"name": "p", "role": "app"}));
    rated(&[profile, kept("aws_iam_role_policy_attachment.a", attachment("role", "app", ADMIN))], "high credentials");
}

#[test]
fn assuming_counts_only_where_the_trust_agrees() {
    let assuming = |trusted: Value| {
        let trust = crate::support::trusting(trusted);
        [
            kept("aws_iam_role.boss", and(&role("boss"), json!({"assume_role_policy": trust}))),
            kept("aws_iam_role_policy_attachment.boss", attachment("role", "boss", ADMIN)),
            created("aws_iam_role_policy.own", inline("app", may("sts:AssumeRole", &iam("role/boss")))),
        ]
    };
    rated(&assuming(json!({"AWS": OWN})), "critical path");
    rated(&assuming(json!({"AWS": iam("role/other")})), "");
}

#[test]
fn a_tag_can_make_an_administrator() {
    let tagged = |team: &str| and(&role("app"), json!({"tags": {"team": team}}));
    let own = kept(
        "aws_iam_role_policy.own",
        inline("app", when(may("*", "*"), "StringEquals", "aws:PrincipalTag/team", "ops")),
    );
    rated(&[own, change("aws_iam_role.app", tagged("web"), tagged("ops"))], "critical admin, medium gain");
    rated(&[change("aws_iam_role.app", tagged("web"), tagged("ops"))], "");
}

#[test]
fn a_new_path_cannot_slip_past_a_deny() {
    let deny = to(json!("*"), when(may_not("s3:*", "*"), "ArnNotLike", "aws:PrincipalArn", &iam("user/admin/*")));
    let bucket = kept("aws_s3_bucket_policy.b", json!({"bucket": "b", "policy": document(deny)}));
    let moved = |path: &str| {
        change("aws_iam_user.u", named("user", "u"), and(&named("user", "u"), json!({"path": format!("/{path}/")})))
    };
    rated(&[bucket.clone(), moved("admin")], "unknown unknown");
    rated(&[bucket, moved("staff")], "");
}

#[test]
fn control_policies_may_not_weaken_or_lock_an_account_out() {
    let control = |statement: Value| json!({"id": "p-1", "name": "c", "type": "SERVICE_CONTROL_POLICY", "content": document(statement)});
    let on = |target: &str| json!({"policy_id": "p-1", "target_id": target});
    let (address, link, no_iam) =
        ("aws_organizations_policy.c", "aws_organizations_policy_attachment.c", control(may_not("iam:*", "*")));
    let detached = [kept(address, no_iam.clone()), deleted(link, on("ou-1"))];
    rated(&detached, "high guardrail");
    assert_eq!(gates(&plan(&detached)), [0, 1, 1, 1]);
    rated(&[kept(address, no_iam.clone()), created(link, on("ou-1"))], "low loss");
    rated(&[change(address, no_iam.clone(), control(may_not("*", "*"))), kept(link, on("ou-1"))], "high lockout");
    rated(&[deleted(link, json!({"policy_id": "p-FullAWSAccess", "target_id": "ou-1"}))], "high lockout");
    let account = kept("aws_organizations_account.a", json!({"id": OTHER, "name": "a", "parent_id": "ou-1"}));
    rated(
        &[account, kept(address, no_iam.clone()), deleted(link, on(OTHER)), created(&format!("{link}2"), on("ou-1"))],
        "low loss",
    );
    let grant = created("aws_iam_role_policy.own", inline("app", may("iam:*", "*")));
    rated(&[kept(address, no_iam.clone()), kept(link, on(OWN)), grant], "");
    rated(&[kept(address, and(&no_iam, json!({"type": "TAG_POLICY"}))), deleted(link, on("ou-1"))], "");
}

#[test]
fn a_permission_set_reaches_the_members_of_an_assigned_group() {
    const SET: &str = "arn:aws:sso:::permissionSet/ssoins-1/ps-1";
    let assignment =
        json!({"permission_set_arn": SET, "target_id": OTHER, "principal_id": "g-1", "principal_type": "GROUP"});
    let findings = rated(
        &[
            kept("aws_ssoadmin_permission_set.s", json!({"arn": SET, "name": "Boss"})),
            kept(
                "aws_ssoadmin_managed_policy_attachment.s",
                json!({"permission_set_arn": SET, "managed_policy_arn": ADMIN}),
            ),
            kept("aws_ssoadmin_account_assignment.s", assignment),
            kept("aws_identitystore_user.u", json!({"user_id": "u-1", "user_name": "ann"})),
            created(
                "aws_identitystore_group_membership.m",
                json!({"group_id": "g-1", "member_id": "u-1", "identity_store_id": "d"}),
            ),
        ],
        "critical admin",
    );
    let expected =
        format!(r#"User "ann" with permission set "Boss" in account {OTHER} will have administrator access."#);
    assert_eq!(findings[0]["summary"], expected);
}

#[test]
fn drift_is_listed_apart_and_meets_no_severity_gate() {
    let everything = document(may("*", "*"));
    let by_hand = and(&role("app"), json!({"inline_policy": [{"name": "x", "policy": everything}]}));
    let mut drifted =
        plan(&[kept("aws_iam_role.app", by_hand.clone()), kept("aws_iam_policy.same", policy("same", may("*", "*")))]);
    drifted["resource_drift"] =
        json!([change("aws_iam_role.app", and(&role("app"), json!({"inline_policy": []})), by_hand)]);
    drifted["configuration"] =
        json!({"root_module": {"resources": [{"address": "aws_iam_role.app", "expressions": {}}]}});
    let found = report(&drifted);
    assert_eq!([ratings(&found["findings"]), ratings(&found["drift"])], ["", "critical admin"]);
    assert_eq!(found["policies"][0]["event"], "drifted");
    assert_eq!(gates(&drifted), [0, 0, 0, 1]);

    let attached = and(&role("app"), json!({"managed_policy_arns": [READ_ONLY]}));
    let mut by_another_stack = plan(&[kept("aws_iam_role.app", attached.clone())]);
    by_another_stack["resource_drift"] = json!([change("aws_iam_role.app", role("app"), attached)]);
    assert_eq!(gates(&by_another_stack)[..3], [0, 0, 0]);
}

#[test]
fn a_policy_that_blows_up_the_search_is_unknown() {
    let counting = |more: &[&str]| {
        let patterns = (0..40).map(|n| format!("arn:aws:s3:::*{}{}", ["a", "b"][n % 2], "?".repeat(20 + n / 2)));
        json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": Vec::from_iter(patterns.chain(more.iter().map(|one| (*one).to_owned())))})
    };
    let covered = format!("arn:aws:s3:::*a*a{}", "?".repeat(20));
    let own = change("aws_iam_role_policy.own", inline("app", counting(&[])), inline("app", counting(&[&covered])));
    rated(&[own], "unknown unknown");
}

#[test]
fn an_administrators_conditions_and_signing_keys_are_guarded() {
    let until =
        |year: &str| inline("app", when(may("*", "*"), "DateLessThan", "aws:CurrentTime", &format!("{year}-01-01")));
    rated(&[change("aws_iam_role_policy.own", until("2020"), until("2099"))], "high guardrail");
    let provider = |keys: &str| json!({"arn": iam("saml-provider/corp"), "saml_metadata_document": keys});
    let trust = crate::support::trusting(json!({"Federated": iam("saml-provider/corp")}));
    let mut changes = vec![
        kept("aws_iam_role.app", and(&role("app"), json!({"assume_role_policy": trust}))),
        change("aws_iam_saml_provider.corp", provider("old"), provider("new")),
    ];
    rated(&changes, "medium gain");
    changes.push(kept("aws_iam_role_policy_attachment.a", attachment("role", "app", ADMIN)));
    rated(&changes, "high credentials");
}

#[test]
fn on_minio_attaching_a_policy_is_administering() {
    let canned = json!({"name": "p", "policy": document(json!([{"Effect": "Allow", "Action": "admin:AttachUserOrGroupPolicy"}]))});
    let user = |secret: &str| json!({"name": "u", "secret": secret});
    let (policy, link) = (kept("minio_iam_policy.p", canned), json!({"user_name": "u", "policy_name": "p"}));
    let address = "minio_iam_user_policy_attachment.a";
    rated(&[policy.clone(), kept("minio_iam_user.u", user("a")), created(address, link.clone())], "critical admin");
    rated(&[policy, change("minio_iam_user.u", user("a"), user("b")), kept(address, link)], "high credentials");
}
