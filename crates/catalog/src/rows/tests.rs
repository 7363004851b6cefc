use serde_json::{Value as Json, json};
use steadyiam_terraform::{Object, Value};

use crate::{Grant, Home, Site, all, ownerships};

fn site(account: &str) -> Site {
    Site { home: Home::Account(account.to_owned()), region: "eu-west-1".to_owned() }
}

fn object(json: &Json) -> Object {
    Object::from_value(Value::from(json.clone())).unwrap()
}

fn grants(type_name: &str, account: &str, state: &Json) -> Vec<Grant> {
    ownerships(type_name).iter().flat_map(|one| one.grants(&object(state), &site(account)).into_keys()).collect()
}

#[test]
fn no_type_has_two_rows() {
    assert!(all().windows(2).all(|pair| pair[0].name != pair[1].name));
}

#[test]
fn two_resources_hold_the_same_grant_only_on_the_same_object() {
    const ONE: &str = "111111111111";
    const TWO: &str = "222222222222";
    let attachment = |role: &str| ("aws_iam_role_policy_attachment", json!({"role": role, "policy_arn": "arn:p"}));
    let key = |id: &str| ("aws_kms_key_policy", json!({"key_id": id, "policy": "{\"a\":1}"}));
    let replica = |region: &str| key(&format!("arn:aws:kms:{region}:{ONE}:key/mrk-1"));
    let domain = |owner: Option<&str>| {
        ("aws_codeartifact_domain_permissions_policy", json!({"domain": "d", "domain_owner": owner}))
    };
    let on_minio = |user: &str| ("minio_iam_group_user_attachment", json!({"group_name": "g", "user_name": user}));
    let bus = |name: Option<&str>| ("aws_cloudwatch_event_bus_policy", json!({"event_bus_name": name}));
    let cases = [
        (attachment("app"), attachment("APP"), ONE, true),
        (attachment("app"), attachment("app"), TWO, false),
        (attachment("app"), ("aws_iam_policy_attachment", json!({"policy_arn": "arn:p", "roles": ["app"]})), ONE, true),
        (
            attachment("app"),
            ("aws_iam_policy_attachment", json!({"policy_arn": "arn:p", "users": ["app"]})),
            ONE,
            false,
        ),
        (attachment("app"), ("aws_iam_role", json!({"name": "app", "managed_policy_arns": ["arn:p"]})), ONE, true),
        (key("mrk-1"), replica("eu-west-1"), TWO, true),
        (replica("us-east-1"), replica("eu-west-1"), ONE, false),
        (
            key("mrk-1"),
            ("aws_kms_replica_key", json!({"id": "mrk-1", "region": "us-east-1", "policy": "x"})),
            ONE,
            false,
        ),
        (domain(None), domain(Some(ONE)), TWO, true),
        (domain(None), domain(Some(TWO)), ONE, false),
        (bus(None), bus(Some("default")), ONE, true),
        (on_minio("app"), ("minio_iam_user_group_membership", json!({"user": "app", "groups": ["g"]})), ONE, true),
        (on_minio("app"), on_minio("APP"), ONE, false),
    ];
    for ((first, a), (second, b), account, is_same) in cases {
        let [a, b] = [grants(first, ONE, &a), grants(second, account, &b)];
        assert_eq!((a.len(), b.len(), a == b), (1, 1, is_same), "{a:?} and {b:?}");
    }
}

#[test]
fn an_unset_policy_or_a_private_acl_lists_nothing() {
    assert_eq!(grants("aws_sqs_queue", "1", &json!({"url": "u", "policy": ""})), []);
    assert_eq!(grants("aws_glue_resource_policy", "1", &json!({})), []);
    assert_eq!(grants("minio_s3_bucket", "1", &json!({"bucket": "b", "acl": "private"})), []);
    assert_eq!(grants("minio_s3_bucket", "1", &json!({"bucket": "b", "acl": "public"})).len(), 1);
}

#[test]
fn an_import_id_names_a_region_that_is_not_the_providers() {
    let id = |type_name, planned: Json| ownerships(type_name)[0].import_id(&object(&planned), &site("1"), "aws");
    assert_eq!(id("aws_ecr_repository_policy", json!({"repository": "r", "region": "x"})).unwrap(), "r@x");
    assert_eq!(
        id("aws_codeartifact_domain_permissions_policy", json!({"domain": "d"})).unwrap(),
        "arn:aws:codeartifact:eu-west-1:1:domain/d"
    );
    assert_eq!(id("aws_vpc_endpoint_policy", json!({"vpc_endpoint_id": "v"})), None);
}
