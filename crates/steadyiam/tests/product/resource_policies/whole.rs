//! The types that write a whole policy, beside stock's.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use steadyiam_testkit::proxy::Owner;
use steadyiam_testkit::respeller::Respelling;
use steadyiam_testkit::{Cli, Cloud, Faults, Guarded, Output, Source, Stack};

use super::{declare, empty_stack, on_each, roles, with_sids};
use crate::support::{STEADYIAM, and, configured, mirror, provider, respelling, trust_ec2};

fn whole(objects: &[Guarded], names: &[&str]) -> Vec<(String, String, Value)> {
    let resource =
        |one: &Guarded| (one.type_name.to_owned(), "it".to_owned(), one.config(&[one.statement("Use", &roles(names))]));
    objects.iter().map(resource).collect()
}

/// Every attribute and identity in the state, but for the policies, whose layout differs, and the revision of each write.
fn stored(stack: &Stack) -> Vec<Value> {
    let without = |(_, mut instance): (String, Value)| {
        instance["attributes"].as_object_mut().unwrap().retain(|name, _| !name.starts_with("policy"));
        json!([
            instance["attributes"],
            instance["identity"],
            instance["identity_schema_version"],
            instance["schema_version"]
        ])
    };
    stack.instances().into_iter().map(without).collect()
}

#[test]
fn stock_and_we_carry_on_from_each_others_state() {
    let cloud = Cloud::start(Faults::default());
    let (objects, stack) = (Guarded::all(&cloud, "app"), empty_stack(Cli::Terraform, &cloud, Source::Stock));
    let policies = || Vec::from_iter(objects.iter().map(|one| cloud.policy(&one.owner).is_some()));
    let at_first = policies();
    declare(&stack, whole(&objects, &["a", "b"]));
    stack.apply().success();
    let by_stock = stored(&stack);

    stack.switch(Source::Stock, Source::Ours);
    stack.apply().success().says("0 added, 0 changed, 0 destroyed");
    assert_eq!(stored(&stack), by_stock);
    stack.destroy().success();
    assert_eq!(policies(), at_first);
    assert!(objects.iter().all(|one| one.sids(&cloud).is_empty()));

    stack.apply().success().says("8 added").never_says("Warning");
    assert_eq!(stored(&stack), by_stock);
    for key in ["id", "identity"] {
        let block = |(address, instance): (String, Value)| match instance.get("identity").filter(|_| key == "identity")
        {
            Some(identity) => format!("import {{\n  to = {address}\n  identity = {identity}\n}}\n"),
            None => format!("import {{\n  to = {address}\n  id = {}\n}}\n", instance["attributes"]["id"]),
        };
        stack.write("imports.tf", &stack.instances().into_iter().map(block).collect::<String>());
        stack.write("terraform.tfstate", "");
        stack.apply().success().says("8 imported, 0 added, 0 changed, 0 destroyed");
        assert_eq!(stored(&stack), by_stock);
    }
    declare(&stack, whole(&objects, &["a", "c"]));
    stack.apply().success().says("8 changed");
    stack.switch(Source::Ours, Source::Stock);
    stack.plan().success();
}

#[test]
fn on_our_own_source_a_shuffled_policy_is_quiet_and_one_principal_is_one_line() {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let (objects, stack) = (Guarded::all(&cloud, "app"), empty_stack(Cli::Tofu, &cloud, Source::Ours));
    declare(&stack, whole(&objects, &["a", "e", "l", "p", "w"]));
    stack.apply().success().never_says("Warning");
    cloud.set_faults(respelling(Respelling::Everything));
    stack.plan().success();
    stack.run(&["plan", "-refresh-only", "-detailed-exitcode"]).success();
    declare(&stack, whole(&objects, &["w", "new", "a", "p", "l", "e"]));
    assert_eq!(stack.apply().success().changed_lines(), [r#"+ "arn:aws:iam::111122223333:role/new","#; 8]);
    stack.plan().success();
}

#[test]
fn a_dead_principal_is_drift_and_one_apply_mends_it() {
    let cloud = Cloud::start(Faults::default());
    on_each(&Guarded::all(&cloud, "app"), |object| {
        let (driver, config) = (configured(&cloud, json!({})), with_sids(object, &["gone"]));
        let state = driver.create(object.type_name, &config).ok();
        let dead = config[object.attribute()].as_str().unwrap().replace(&roles(&["gone"])[0], "AROAEXAMPLEDELETED001");
        cloud.put_policy(&object.owner, &dead);
        let found = configured(&cloud, json!({})).refresh(&state);
        assert!(found.warnings.concat().contains("has been deleted"), "{found:?}");
        assert!(found.state.text(object.attribute()).contains("AROA"));
        driver.apply(&found.state, &config).ok();
        assert!(!cloud.policy(&object.owner).unwrap().to_string().contains("AROA"));
    });
}

#[test]
fn a_rewritten_value_is_named_and_is_not_waited_for_again() {
    let cloud = Cloud::start(Faults { rewriting: Some(("role/sent".into(), "role/kept".into())), ..Faults::default() });
    let objects = Vec::from_iter(["one", "two"].into_iter().flat_map(|name| Guarded::all(&cloud, name)));
    on_each(&objects, |object| {
        let is_whole = objects[..8].iter().any(|one| one.owner == object.owner);
        let type_name = if is_whole { object.type_name.to_owned() } else { super::statement_type(object) };
        let config = with_sids(object, &["sent"]);
        let created = configured(&cloud, json!({})).create(&type_name, &config);
        let named = r#"sent "arn:aws:iam::111122223333:role/sent", stored "arn:aws:iam::111122223333:role/kept""#;
        assert!(created.warnings.concat().contains(named), "{created:?}");
        let state = created.ok();
        assert!(state.text(object.attribute()).contains("role/kept"));
        let planned = configured(&cloud, json!({})).plan(&state, &config);
        assert!(planned.warnings.concat().contains("The service undoes this change"), "{planned:?}");
        let again = configured(&cloud, json!({})).apply(&state, &config);
        assert!(again.errors.is_empty() && again.warnings.concat().contains(named), "{again:?}");
    });
    // Waiting out the window would take 75 reads for each of the 16.
    let reads = cloud.take_calls().iter().filter(|call| call.is_read() && call.service != "sts").count();
    assert!(reads < 16 * 60, "{reads}");
}

#[test]
fn the_region_the_endpoint_and_the_addressing_are_honoured() {
    let (cloud, other) = (Cloud::start(Faults::default()), Cloud::start(Faults::default()));
    let objects = Guarded::all(&cloud, "app");
    let regions = |cloud: &Cloud| {
        BTreeSet::from_iter(cloud.take_calls().into_iter().filter(|call| call.service != "sts").map(|call| call.region))
    };
    let (bucket, domain) = (&objects[0], &objects[6]);
    let driver = configured(&cloud, json!({"region": "eu-west-1"}));
    for object in [bucket, domain] {
        let config = and(&with_sids(object, &["a"]), json!({"region": "us-west-2"}));
        let state = driver.create(object.type_name, &config).ok();
        assert_eq!(driver.refresh(&state).ok().value, state.value);
        let id = if object.owner == bucket.owner {
            format!("{}@us-west-2", state.text("id"))
        } else {
            state.text("id").to_owned()
        };
        assert_eq!(driver.import(object.type_name, id).ok().value["region"], "us-west-2");
        assert_eq!(Vec::from_iter(regions(&cloud)), ["us-west-2"]);
        assert_eq!(driver.plan(&state, &with_sids(object, &["a"])).replacing, ["region"]);
        regions(&cloud);
    }

    for (block, variable) in [
        (json!({"endpoints": [{"secretsmanager": other.url}]}), "UNUSED"),
        (json!({}), "AWS_ENDPOINT_URL_SECRETS_MANAGER"),
    ] {
        let driver = provider(&cloud, &[(variable, &other.url)]);
        driver.configure(block).ok();
        driver.create(objects[5].type_name, &with_sids(&objects[5], &["a"])).ok();
        assert_eq!((regions(&cloud).len(), regions(&other).len()), (0, 1));
    }

    // The requests go through the test's proxy, so `s3.invalid` is never looked up.
    let Owner::Bucket(name) = &bucket.owner else { unreachable!() };
    for (in_path, url) in
        [(true, format!("http://s3.invalid/{name}?policy=")), (false, format!("http://{name}.s3.invalid/?policy="))]
    {
        let driver = configured(
            &cloud,
            json!({"endpoints": [{"s3": "http://s3.invalid"}], "s3_use_path_style": in_path, "max_retries": 1}),
        );
        driver.import(bucket.type_name, name.as_str());
        assert_eq!(cloud.take_calls().pop().unwrap().uri.to_string(), url);
    }
}

#[test]
fn a_denied_read_is_no_deletion_and_a_key_is_one_key_by_either_name() {
    let cloud = Cloud::start(Faults::default());
    let (first, second) = (Guarded::all(&cloud, "one").remove(1), Guarded::all(&cloud, "two").remove(1));
    let (driver, config) = (configured(&cloud, json!({})), with_sids(&first, &["a"]));
    let state = driver.create(first.type_name, &config).ok();
    let arn = format!("arn:aws:kms:us-east-1:{}:key/{}", cloud.account, state.text("key_id"));
    assert_eq!(driver.plan(&state, &and(&config, json!({"key_id": arn}))).ok().value, state.value);

    let moved = configured(&cloud, json!({}))
        .apply(&state, &and(&with_sids(&second, &["a"]), json!({"bypass_policy_lockout_safety_check": true})))
        .ok();
    assert_eq!(moved.value["id"], second.arguments["key_id"]);
    cloud.set_faults(Faults { denied: vec!["GetKeyPolicy"], ..Faults::default() });
    driver.refresh(&moved).fails(&["need the action kms:GetKeyPolicy"]);
    configured(&cloud, json!({})).destroy(&moved).ok();
    assert_eq!([first.sids(&cloud), second.sids(&cloud)], [["a"], ["a"]]);
}

#[test]
fn a_plan_of_a_role_and_a_bucket_policy_never_starts_stock() {
    let cloud = Cloud::start(Faults::default());
    let mut stack = empty_stack(Cli::Terraform, &cloud, Source::Stock);
    stack.through(STEADYIAM.as_ref(), &[]);
    let role = ("aws_iam_role".to_owned(), "it".to_owned(), json!({"name": "it", "assume_role_policy": trust_ec2()}));
    declare(&stack, whole(&[Guarded::bucket(&cloud, "logs")], &["a"]).into_iter().chain([role]));
    stack.apply().success();
    stack.plan().success();
    let is_ours =
        |call: &steadyiam_testkit::proxy::Call| call.headers["user-agent"].to_str().unwrap().contains("steadyiam");
    assert!(cloud.take_calls().iter().all(is_ours));
}

#[test]
fn the_example_for_a_hosted_runner_needs_no_run() {
    let cloud = Cloud::start(respelling(Respelling::AsAws));
    let stack = Stack::new(Cli::Terraform, mirror(), cloud.environment());
    stack.write("main.tf", include_str!("../../../../../examples/hosted/main.tf"));
    stack.run(&["init"]).success();
    stack.apply().success();
    stack.edit(r#""audit", "billing""#, r#""billing", "new", "audit""#);
    let line = format!(r#"+ "arn:aws:iam::{}:role/new","#, cloud.account);
    assert_eq!(stack.run(&["plan", "-no-color", "-out=plan"]).success().changed_lines(), [line.as_str(); 2]);
    let review = Output::of(
        crate::support::shell(&stack, "terraform show -json plan | steadyiam review - --fail-on high")
            .env("NO_COLOR", "1"),
    );
    review.success().says("role/new").never_says("OnlyTls");
}
