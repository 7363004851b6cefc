use serde_json::{Value, json};
use steadyiam_testkit::{Cloud, Driver, State};

use crate::support::{allow, and, cloud, configured, provider, trust_ec2};

fn tagging(cloud: &Cloud, defaults: Value) -> Driver {
    configured(
        cloud,
        json!({"default_tags": [{"tags": defaults}], "ignore_tags": [{"keys": ["Scanned"], "key_prefixes": ["auto:"]}]}),
    )
}

#[test]
fn default_and_ignored_tags_work_on_every_taggable_type() {
    let cloud = cloud();
    let types = [
        ("user", "User", "UserName", json!({"name": "a"})),
        ("role", "Role", "RoleName", json!({"name": "a", "assume_role_policy": trust_ec2()})),
        ("policy", "Policy", "PolicyArn", json!({"policy": allow("s3:*")})),
        ("instance_profile", "InstanceProfile", "InstanceProfileName", json!({"name": "a"})),
    ];
    for (type_name, kind, key, base) in types {
        let driver = tagging(&cloud, json!({"Team": "all", "Same": "s", "Env": "dev"}));
        let config = and(&base, json!({"tags": {"Team": "own", "Same": "s", "auto:set": "once"}}));
        let state = driver.create(&format!("aws_iam_{type_name}"), &config).ok();
        assert_eq!(state.value["tags_all"], json!({"Env": "dev", "Same": "s", "Team": "own"}));
        let target = (key, state.text("id"));
        let tag = |key: &str| {
            cloud.iam(&format!("Tag{kind}"), &[target, ("Tags.member.1.Key", key), ("Tags.member.1.Value", "hand")])
        };
        let keys = || cloud.list(&format!("Get{kind}"), &[target], "Key");
        tag("Scanned");
        tag("auto:set");
        assert_eq!(driver.refresh(&state).ok().value, state.value);
        assert_eq!(driver.plan(&state, &config).ok().value, state.value);

        tag("Stray");
        tag("Env");
        let drifted = driver.refresh(&state).ok();
        assert_eq!(
            (&drifted.value["tags_all"]["Env"], &drifted.value["tags"]["Stray"]),
            (&json!("hand"), &json!("hand"))
        );
        let mended = driver.apply(&drifted, &config).ok();
        assert_eq!(driver.refresh(&mended).ok().value, state.value);

        let driver = tagging(&cloud, json!({"New": "n"}));
        driver.apply(&driver.refresh(&mended).ok(), &base).ok();
        assert_eq!(keys(), ["New", "Scanned", "auto:set"]);
    }
}

#[test]
fn tags_come_from_the_environment_too_and_may_be_unknown() {
    let (cloud, user) = (cloud(), json!({"name": "a", "tags": {"x1": "", "y": ""}}));
    let driver = provider(
        &cloud,
        &[
            ("TF_AWS_DEFAULT_TAGS_A", "env"),
            ("TF_AWS_DEFAULT_TAGS_B", "env"),
            ("TF_AWS_IGNORE_TAGS_KEY_PREFIXES", "w, x"),
        ],
    );
    driver.configure(json!({"default_tags": [{"tags": {"B": "block"}}]})).ok();
    let planned = |driver: &Driver| driver.plan(&State::none("aws_iam_user"), &user).ok().value["tags_all"].clone();
    assert_eq!(planned(&driver), json!({"A": "env", "B": "block", "y": ""}));
    assert_eq!(planned(&tagging(&cloud, json!({"A": Driver::UNKNOWN}))), Driver::UNKNOWN);
}
