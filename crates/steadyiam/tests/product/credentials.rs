//! The provider block: where credentials come from, and how calls travel.

use std::fs;
use std::sync::Arc;

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Driver, Faults, Source, State, block_on};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{cloud, configured, crypto, provider, stack};

pub(crate) const NO_KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")];

pub(crate) fn keys(account: &str) -> String {
    format!("aws_access_key_id = {}\naws_secret_access_key = secret\n", Cloud::key_for(account))
}

pub(crate) fn role(account: &str) -> String {
    format!("arn:aws:iam::{account}:role/deploy")
}

fn account_of(driver: &Driver) -> String {
    driver.read_data("aws_caller_identity", &json!({})).ok().text("account_id").to_owned()
}

/// Writes AWS's shared files into the stack's home. Each profile leads to an account of its own.
fn write_profiles(stack: &steadyiam_testkit::Stack) {
    let process = json!({"Version": 1, "AccessKeyId": Cloud::key_for("200000000004"), "SecretAccessKey": "secret"});
    stack.write("process.json", &process.to_string());
    stack.write("token", "a-token");
    let (cat, token) = (format!("cat {}", stack.folder().join("process.json").display()), stack.folder().join("token"));
    let config = [
        format!("[profile process]\ncredential_process = {cat}\n"),
        format!("[profile both]\ncredential_process = {cat}\n"),
        format!("[profile chained]\nsource_profile = named\nrole_arn = {}\n", role("200000000005")),
        format!("[profile ambient]\ncredential_source = Environment\nrole_arn = {}\n", role("200000000006")),
        format!("[profile web]\nweb_identity_token_file = {}\nrole_arn = {}\n", token.display(), role("200000000007")),
        "[profile portal]\nsso_session = company\nsso_account_id = 200000000008\nsso_role_name = admin\n".to_owned(),
        "[sso-session company]\nsso_start_url = https://portal.invalid/start\nsso_region = us-east-1\n".to_owned(),
    ];
    stack.write("../home/.aws/config", &config.concat());
    stack.write(
        "../home/.aws/credentials",
        &format!(
            "[default]\n{}[named]\n{}[both]\n{}",
            keys("200000000001"),
            keys("200000000002"),
            keys("200000000003")
        ),
    );
    stack.write("../home/other", &format!("[named]\n{}", keys("200000000009")));
    // The cache's file is named by the SHA-1 of the session's name.
    let cached = json!({"accessToken": "sso-token", "expiresAt": "2100-01-01T00:00:00Z"});
    stack.write("../home/.aws/sso/cache/71b21161ffa1e6516bcc072aaf5ef38cbe85b511.json", &cached.to_string());
}

#[test]
fn every_source_of_credentials_leads_to_the_same_account_as_with_stock() {
    let cloud = Cloud::start(Faults::default());
    let profile = |name: &str| json!({"profile": name});
    let rows = [
        ("environment", json!({}), cloud.account.as_str()),
        (
            "keys",
            json!({"access_key": Cloud::key_for("200000000010"), "secret_key": "s", "profile": "named"}),
            "200000000010",
        ),
        ("named", profile("named"), "200000000002"),
        ("both", profile("both"), "200000000003"),
        ("process", profile("process"), "200000000004"),
        ("chained", profile("chained"), "200000000005"),
        ("ambient", profile("ambient"), "200000000006"),
        ("web", profile("web"), "200000000007"),
        ("portal", profile("portal"), "200000000008"),
        ("files", json!({"profile": "named", "shared_credentials_files": ["~/absent", "$HOME/other"]}), "200000000009"),
        (
            "roles",
            json!({"assume_role": [{"role_arn": role("200000000011")}, {"role_arn": role("200000000012")}]}),
            "200000000012",
        ),
        (
            "token",
            json!({"assume_role_with_web_identity": [{"role_arn": role("200000000013"), "web_identity_token": "a-token"}]}),
            "200000000013",
        ),
    ];
    let pinned = json!([{"iam": cloud.url, "sts": cloud.url, "sso": cloud.url}]);
    let providers: Value = rows
        .iter()
        .map(|(alias, block, _)| crate::support::and(block, json!({"alias": alias, "endpoints": pinned})))
        .collect();
    let lookups: Value = rows.iter().map(|(alias, ..)| (*alias, json!({"provider": format!("aws.{alias}")}))).collect();
    for source in [Source::Ours, Source::Stock] {
        let mut stack = stack(Cli::Tofu, &cloud, source, "");
        stack.set("AWS_PROFILE", "default");
        write_profiles(&stack);
        stack.write(
            "main.tf.json",
            &json!({"provider": {"aws": providers}, "data": {"aws_caller_identity": lookups}}).to_string(),
        );
        let output = |(alias, ..): &(&str, _, _)| {
            format!("output {alias} {{ value = data.aws_caller_identity.{alias}.account_id }}\n")
        };
        stack.write("outputs.tf", &rows.iter().map(output).collect::<String>());
        rows.iter()
            .fold(stack.plan().exits(2), |plan, (alias, _, account)| plan.says(&format!("+ {alias} = {account:?}")));
    }
}

#[test]
fn without_keys_the_environments_web_identity_comes_before_the_profile() {
    let (cloud, folder) = (cloud(), tempfile::tempdir().unwrap());
    let file = folder.path().join("file").display().to_string();
    fs::write(&file, format!("[default]\n{}[named]\n{}", keys("200000000001"), keys("200000000002"))).unwrap();
    let web =
        [("AWS_PROFILE", "named"), ("AWS_WEB_IDENTITY_TOKEN_FILE", &file), ("AWS_ROLE_ARN", &role("200000000003"))];
    for (count, account) in [(0, "200000000001"), (1, "200000000002"), (3, "200000000003")] {
        let driver =
            provider(&cloud, &[&NO_KEYS[..], &[("AWS_SHARED_CREDENTIALS_FILE", &file)], &web[..count]].concat());
        driver.configure(json!({})).ok();
        assert_eq!(account_of(&driver), account);
    }
}

#[test]
fn a_role_is_assumed_once_with_all_its_options() {
    let cloud = cloud();
    let block = json!({"sts_region": "eu-west-1", "user_agent": ["tool/1"], "assume_role": [{
        "role_arn": role("200000000001"), "session_name": "ci", "duration": "1h30m", "external_id": "ext", "source_identity": "ana",
        "policy": "{}", "policy_arns": ["arn:aws:iam::aws:policy/P"], "tags": {"k": "v"}, "transitive_tag_keys": ["k"],
    }]});
    configured(&cloud, block).import("aws_iam_user", "absent").ok();
    let calls = cloud.take_calls();
    assert_eq!(
        calls.iter().map(|call| format!("{} {}", call.action, call.region)).collect::<Vec<_>>(),
        ["AssumeRole eu-west-1", "GetCallerIdentity eu-west-1", "GetUser us-east-1"]
    );
    let names = [
        "RoleSessionName",
        "DurationSeconds",
        "ExternalId",
        "SourceIdentity",
        "Policy",
        "PolicyArns.member.1.arn",
        "Tags.member.1.Value",
        "TransitiveTagKeys.member.1",
    ];
    assert_eq!(
        names.map(|name| calls[0].param(name)),
        ["ci", "5400", "ext", "ana", "{}", "arn:aws:iam::aws:policy/P", "v", "k"]
    );
    assert!(
        calls[2].access_key.starts_with("ASIA") && calls[2].headers["user-agent"].to_str().unwrap().ends_with("tool/1")
    );
}

#[test]
fn what_cannot_be_honoured_is_an_error_that_names_it() {
    let cloud = Cloud::start(Faults { denied: vec!["AssumeRole"], ..Faults::default() });
    let unasked = json!({"skip_credentials_validation": true, "skip_requesting_account_id": true, "forbidden_account_ids": ["1"]});
    for (block, words) in [
        (json!({"insecure": true}), "Cannot honour insecure"),
        (json!({"tag_policy_compliance": "error"}), "Cannot honour tag_policy_compliance"),
        (unasked, "Cannot honour forbidden_account_ids"),
        (json!({"allowed_account_ids": ["999999999999"]}), "allowed_account_ids rules it out"),
        (json!({"forbidden_account_ids": [cloud.account]}), "forbidden_account_ids rules it out"),
        (json!({"profile": "absent"}), "no AWS profile \"absent\""),
        (json!({"access_key": "only"}), "Set both access_key and secret_key"),
        (json!({"region": "moon-1"}), "Invalid AWS region"),
        (json!({"endpoints": [{"iam": "127.0.0.1"}]}), "endpoints.iam"),
        (json!({"custom_ca_bundle": "/dev/null"}), "holds no certificate"),
        (
            json!({"http_proxy": "socks5://user:hunter2@127.0.0.1", "endpoints": [{"iam": "http://iam.invalid"}]}),
            "Cannot use http_proxy",
        ),
        (json!({"assume_role": [{"role_arn": role("200000000001"), "duration": "1m"}]}), "from 15m to 12h"),
        (json!({"assume_role": [{"role_arn": role("200000000001")}]}), "Cannot assume the role"),
    ] {
        let outcome = provider(&cloud, &[]).configure(block);
        assert!(!outcome.errors.concat().contains("hunter2"));
        outcome.fails(&[words]);
    }
    provider(&cloud, &NO_KEYS).configure(json!({})).fails(&["No AWS credentials were found", "AWS_PROFILE"]);
    provider(&cloud, &[("AWS_REGION", "")]).configure(json!({})).fails(&["No AWS region is set"]);
    configured(
        &cloud,
        json!({"allowed_account_ids": [cloud.account], "region": "moon-1", "skip_region_validation": true}),
    );
}

#[test]
fn an_unknown_setting_allows_a_plan_but_no_read() {
    let cloud = cloud();
    let driver = configured(&cloud, json!({"assume_role": [{"role_arn": Driver::UNKNOWN}]}));
    driver.plan(&State::none("aws_iam_user"), &json!({"name": "a"})).ok();
    driver.import("aws_iam_user", "a").fails(&["assume_role is not known yet"]);
    assert!(cloud.take_calls().is_empty());
}

#[test]
fn endpoints_and_proxies_are_used_in_stocks_order() {
    let (general, chosen) = (cloud(), cloud());
    let reaches_chosen = |variables: &[(&str, &str)], block: Value| {
        let driver = provider(&general, variables);
        driver.configure(block).ok();
        driver.import("aws_iam_user", "absent").ok();
        let calls = chosen.take_calls();
        assert_eq!(calls.iter().map(|call| call.action.as_str()).collect::<Vec<_>>(), ["GetUser"]);
        calls[0].uri.to_string()
    };
    reaches_chosen(&[("AWS_ENDPOINT_URL_IAM", &chosen.url)], json!({"use_fips_endpoint": true}));
    reaches_chosen(&[("AWS_ENDPOINT_URL_IAM", &general.url)], json!({"endpoints": [{"iam": chosen.url}]}));
    assert_eq!(
        reaches_chosen(&[], json!({"endpoints": [{"iam": "http://iam.invalid"}], "http_proxy": chosen.url})),
        "http://iam.invalid/"
    );
}

#[test]
fn a_private_authority_is_trusted_only_through_custom_ca_bundle() {
    let (cloud, folder) = (cloud(), tempfile::tempdir().unwrap());
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let bundle = folder.path().join("bundle.pem");
    fs::write(&bundle, issued.cert.pem()).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    let config = rustls::ServerConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key.into())
        .unwrap();
    let (acceptor, behind) = (tokio_rustls::TlsAcceptor::from(Arc::new(config)), cloud.url.replace("http://", ""));
    let address = block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                if let Ok(mut secure) = acceptor.accept(socket).await {
                    let _ = tokio::io::copy_bidirectional(&mut secure, &mut TcpStream::connect(&behind).await.unwrap())
                        .await;
                }
            }
        });
        address
    });
    let endpoints = json!([{"sts": format!("https://{address}")}]);
    provider(&cloud, &[]).configure(json!({"endpoints": endpoints, "max_retries": 1})).fails(&["certificate"]);
    assert_eq!(
        account_of(&configured(&cloud, json!({"endpoints": endpoints, "custom_ca_bundle": bundle}))),
        cloud.account
    );
}
