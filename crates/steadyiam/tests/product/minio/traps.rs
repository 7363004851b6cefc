//! Where the server, or a change of provider, could widen or lose access.

use serde_json::json;
use steadyiam_testkit::{Cli, Minio};

use super::{allow, policies_of, provider, stack, unconfigured};
use crate::support::and;

fn with_user() -> Minio {
    let minio = Minio::start();
    provider(&minio).create("minio_iam_user", &json!({"name": "app", "secret": "app-secret"})).ok();
    minio.admin("PUT", "set-user-or-group-policy?policyName=readwrite&userOrGroup=app&isGroup=false", "");
    minio.by_hand("PUT", "/data", "");
    minio.by_hand("PUT", "/data/a", "content");
    minio
}

#[test]
fn a_key_keeps_its_policy_through_every_update() {
    let minio = with_user();
    let may = |id: &str, secret: &str| ["GET", "PUT"].map(|method| minio.status(Some((id, secret)), method, "/data/a"));
    let read = allow(&["s3:GetObject"], "data/*");
    let key = json!({"user": "app", "access_key": "the-key-id", "secret_key": "first-secret", "secret_key_version": "1", "policy": read});
    let state = provider(&minio).create("minio_accesskey", &key).ok();
    assert_eq!((state.text("secret_key"), may("the-key-id", "first-secret")), ("", [200, 403]));
    let rotated = and(&key, json!({"secret_key": "second-secret", "secret_key_version": "2", "description": "d"}));
    let state = provider(&minio).apply(&state, &rotated).ok();
    assert_eq!([may("the-key-id", "first-secret"), may("the-key-id", "second-secret")], [[403, 403], [200, 403]]);

    // The state does not know of the policy, as when it was added after the plan.
    let mut unaware = state.clone();
    unaware.value["policy"] = json!(null);
    let lifted = and(&rotated, json!({"policy": null}));
    provider(&minio).apply(&unaware, &and(&lifted, json!({"description": "e"}))).ok();
    assert_eq!(may("the-key-id", "second-secret"), [200, 403]);
    for statements in [r#","Statement":[]"#, r#","statement":[]"#, ""] {
        let config = and(&rotated, json!({"policy": format!(r#"{{"Version":"2012-10-17"{statements}}}"#)}));
        provider(&minio).plan(&state, &config).fails(&["would be ignored"]);
        provider(&minio).create("minio_accesskey", &config).fails(&["has no statement"]);
    }
    provider(&minio)
        .create("minio_accesskey", &and(&key, json!({"secret_key": "s".repeat(41)})))
        .fails(&["at most 40"]);
    let blank =
        provider(&minio).create("minio_iam_service_account", &json!({"target_user": "app", "policy": "{}"})).ok();
    assert_eq!(provider(&minio).refresh(&blank).ok(), blank);
    assert!(provider(&minio).plan(&state, &lifted).warnings.concat().contains("all its user's rights"));
    provider(&minio).apply(&state, &lifted).ok();
    assert_eq!(may("the-key-id", "second-secret"), [200, 200]);

    let tomorrow = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24))
        .strftime("%Y-%m-%dT%H:%M:%S.5+02:00")
        .to_string();
    let account = json!({"target_user": "app", "policy": read, "update_secret": true, "expiration": tomorrow});
    let first = provider(&minio).create("minio_iam_service_account", &account).ok();
    assert_eq!(provider(&minio).refresh(&first).ok(), first);
    let second = provider(&minio).apply(&first, &and(&account, json!({"expiration": null}))).ok();
    assert_eq!(
        [&first, &second].map(|state| may(state.text("access_key"), state.text("secret_key"))),
        [[403, 403], [200, 403]]
    );
    assert_eq!(provider(&minio).refresh(&second).ok(), second);
}

#[test]
fn a_write_only_secret_works_and_is_stored_and_logged_nowhere() {
    let minio = with_user();
    let mut stack = stack(
        Cli::Terraform,
        &minio,
        "variable \"s\" { ephemeral = true }\nresource \"minio_iam_user\" \"u\" {\n name = \"ops\"\n secret_wo = var.s\n secret_wo_version = 1\n}\n",
    );
    stack.set("TF_LOG_PROVIDER", "trace");
    for (secret, version) in [("first-secret", "= 1"), ("second-secret", "= 2")] {
        stack.edit("= 1", version);
        stack.set("TF_VAR_s", secret);
        stack.apply().success().says("write user").never_says(secret).never_says(Minio::ROOT.1);
        minio.admin("PUT", "set-user-or-group-policy?policyName=readonly&userOrGroup=ops&isGroup=false", "");
        assert_eq!(minio.status(Some(("ops", secret)), "GET", "/data/a"), 200);
        assert!(!stack.read("terraform.tfstate").contains(secret));
        stack.plan().success();
    }
}

#[test]
fn what_is_disabled_is_read_truthfully_and_not_taken_for_gone() {
    let minio = with_user();
    let attachment = provider(&minio).import("minio_iam_user_policy_attachment", "app/readwrite").ok();
    let user = provider(&minio).import("minio_iam_user", "app").ok();
    minio.admin("PUT", "set-user-status?accessKey=app&status=disabled", "");
    assert_eq!(provider(&minio).refresh(&user).ok().value["disable_user"], true);
    assert_eq!(provider(&minio).refresh(&attachment).ok(), attachment);
    provider(&minio).destroy(&attachment).fails(&["The user is disabled"]);
    assert_eq!(policies_of(&minio, "app"), ["readwrite"]);
    provider(&minio).create("minio_iam_user", &json!({"name": "app"})).fails(&["exists already", "import {"]);
    provider(&minio)
        .create("minio_iam_service_account", &json!({"target_user": "app"}))
        .fails(&["The user is disabled"]);
}

#[test]
fn a_group_with_anothers_members_is_not_taken_over() {
    let minio = with_user();
    let driver = provider(&minio);
    driver.create("minio_iam_group_user_attachment", &json!({"group_name": "team", "user_name": "app"})).ok();
    provider(&minio).create("minio_iam_group", &json!({"name": "team"})).fails(&["exists already", "import {"]);
    driver.create("minio_iam_group", &json!({"name": "team"})).ok();
}

#[test]
fn what_the_server_rewrites_is_read_back_as_written() {
    let minio = Minio::start();
    let when = |operator: &str, key: &str, value: &str| json!({"Condition": {operator: {key: value}}});
    let statements = [
        json!({"Action": "admin:*", "Resource": []}),
        json!({"Sid": null}),
        when("Null", "aws:Referer", "True"),
        when("Null", "aws:Referer", "0"),
        when("IpAddress", "aws:SourceIp", "::ffff:10.0.0.0/104"),
        when("DateLessThan", "aws:CurrentTime", "2030-01-01T00:00:00.5-00:00"),
    ];
    for members in statements {
        let statement =
            and(&json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::a/*"}), members);
        let config =
            json!({"policy": json!({"Version": "2012-10-17", "Id": null, "Statement": [statement]}).to_string()});
        let state = provider(&minio).create("minio_iam_policy", &config).ok();
        assert_eq!(provider(&minio).refresh(&state).ok(), state);
    }
}

#[test]
fn a_policy_attached_by_hand_is_named_and_removed() {
    let minio = with_user();
    let (driver, config) = (provider(&minio), json!({"user_name": "app", "policy_names": ["readonly"]}));
    let none = steadyiam_testkit::State::none("minio_iam_user_policy_attachments_exclusive");
    assert!(driver.plan(&none, &config).warnings.concat().contains(r#"the policy "readwrite""#));
    driver.apply(&none, &config).ok();
    assert_eq!(policies_of(&minio, "app"), ["readonly"]);
}

#[test]
fn writes_to_one_bucket_do_not_overtake_each_other() {
    let minio = Minio::start();
    for round in 0..15 {
        let (driver, name) = (provider(&minio), format!("bucket{round}"));
        let bucket = driver.create("minio_s3_bucket", &json!({"bucket": name, "force_destroy": true})).ok();
        let (tagged, access) = std::thread::scope(|scope| {
            let tagging = scope.spawn(|| {
                driver
                    .apply(&bucket, &json!({"bucket": name, "force_destroy": true, "tags": {"k": "v"}, "quota": 4096}))
                    .ok()
            });
            let access = driver
                .create("minio_s3_bucket_anonymous_access", &json!({"bucket": name, "access_type": "public"}))
                .ok();
            (tagging.join().unwrap(), access)
        });
        assert_eq!((driver.refresh(&tagged).ok(), driver.refresh(&access).ok()), (tagged.clone(), access));
        minio.by_hand("PUT", &format!("/{name}/a%26b"), "content");
        driver.destroy(&tagged).ok();
    }
}

#[test]
fn an_older_ready_made_policy_is_left_as_narrow_as_it_is() {
    let minio = with_user();
    let config = json!({"bucket": "data", "access_type": "public-read-write"});
    let state = provider(&minio).create("minio_s3_bucket_anonymous_access", &config).ok();
    let statement = |sid, action, resource| json!({"Sid": sid, "Effect": "Allow", "Principal": "*", "Action": action, "Resource": format!("arn:aws:s3:::{resource}")});
    let differs_from = |statements| {
        minio.by_hand("PUT", "/data?policy", &json!({"Version": "2012-10-17", "Statement": statements}).to_string());
        let refreshed = provider(&minio).refresh(&state).ok();
        provider(&minio).plan(&refreshed, &config).ok().value != refreshed.value
    };
    let list = statement("ListObjectsInBucket", "s3:ListBucket", "data");
    assert!(!differs_from(json!([list, statement("UploadObjectActions", "s3:PutObject", "data/*")])));
    assert!(differs_from(json!([list, statement("UploadObjectActions", "s3:*", "data/*")])));
}

#[test]
fn minios_rules_stop_a_plan_but_are_not_forced_on_other_servers() {
    let minio = with_user();
    let policy = allow(&["s3:GetObject"], "data/*").replace(r#""Action""#, r#""Principal":"*","NotAction""#);
    provider(&minio)
        .create("minio_iam_policy", &json!({"policy": policy}))
        .fails(&["NotAction", "cannot read or list any policy"]);
    let (config, none) =
        (json!({"bucket": "data", "policy": policy}), steadyiam_testkit::State::none("minio_s3_bucket_policy"));
    provider(&minio).plan(&none, &config).fails(&["NotAction"]);
    let other = unconfigured(minio.environment());
    other.configure(json!({"s3_compat_mode": true})).ok();
    assert_eq!(other.plan(&none, &config).ok().text("policy"), policy);
}
