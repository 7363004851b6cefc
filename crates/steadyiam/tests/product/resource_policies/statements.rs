//! The types that own single statements, within one state.

use serde_json::{Value, json};
use steadyiam_testkit::{Cli, Cloud, Faults, Guarded, Source, document};

use super::{declare, empty_stack, on_each, roles, statement_type, with_sids};
use crate::support::{STEADYIAM, and, configured, provider};

/// For the tests in which no read lags.
const NO_LAG: (&str, &str) = ("STEADYIAM_SETTLE_SECONDS", "0");

fn without_lag(cloud: &Cloud) -> steadyiam_testkit::Driver {
    let driver = provider(cloud, &[NO_LAG]);
    driver.configure(json!({})).ok();
    driver
}

#[test]
fn every_type_owns_only_its_own_and_can_be_imported() {
    let cloud = Cloud::start(Faults::default());
    on_each(&Guarded::all(&cloud, "app"), |object| {
        let (fresh, type_name) = (|| without_lag(&cloud), statement_type(object));
        let theirs = object.statement("Theirs", &roles(&["x"]));
        cloud.put_policy(&object.owner, &document(theirs.clone()));
        let state = fresh().create(&type_name, &with_sids(object, &["A", "B"])).ok();
        assert_eq!(object.sids(&cloud), ["A", "B", "Theirs"]);
        assert_eq!(fresh().import(&type_name, state.text("id")).ok().value, state.value);
        fresh().import(&type_name, format!("{},C", state.text("id"))).fails(&[r#"no statement "C""#]);

        let state = fresh().apply(&state, &with_sids(object, &["B", "C"])).ok();
        assert!(state.text("id").ends_with("#B,C"));
        assert_eq!(object.sids(&cloud), ["B", "C", "Theirs"]);
        let taking = object.config(&[object.statement("Theirs", &roles(&["y"]))]);
        assert!(fresh().create(&type_name, &taking).fails(&["Somebody else has written", "import it"]).value.is_null());

        cloud.put_policy(
            &object.owner,
            &json!({"Statement": [theirs, object.statement("B", &roles(&["intruder"]))]}).to_string(),
        );
        let drifted = fresh().refresh(&state).ok();
        assert!(
            drifted.text(object.attribute()).contains("intruder")
                && !drifted.text(object.attribute()).contains("Theirs")
        );
        let state = fresh().apply(&drifted, &with_sids(object, &["B", "C"])).ok();
        fresh().destroy(&state).ok();
        assert_eq!(cloud.policy(&object.owner).unwrap()["Statement"], json!([theirs]));
        assert!(fresh().refresh(&state).ok().value.is_null());
    });
}

#[test]
fn the_last_statement_leaves_the_default_or_no_policy_and_the_plan_says_which() {
    let cloud = Cloud::start(Faults::default());
    on_each(&Guarded::all(&cloud, "app"), |object| {
        let has_default = cloud.policy(&object.owner).is_some();
        let config = with_sids(object, &["A"]);
        let state = without_lag(&cloud).create(&statement_type(object), &config).ok();
        let said = || without_lag(&cloud).plan(&state, &Value::Null).warnings.concat();
        assert_eq!(said().contains("will have no policy"), !has_default, "{}", object.type_name);
        cloud.put_policy(&object.owner, config[object.attribute()].as_str().unwrap());
        assert!(said().contains(if has_default { "will get its default policy" } else { "will have no policy" }));
        without_lag(&cloud).destroy(&state).ok();
        assert_eq!((cloud.policy(&object.owner).is_some(), object.sids(&cloud)), (has_default, vec![]));
    });
}

#[test]
fn a_key_is_never_locked_out() {
    let cloud = Cloud::start(Faults::default());
    let key = Guarded::all(&cloud, "app").remove(1);
    let only_using = |sid| and(&key.statement(sid, &roles(&["a"])), json!({"Action": "kms:Decrypt"}));
    let admin = key.statement("Admin", &roles(&["a"]));
    cloud.put_policy(&key.owner, &json!({"Statement": [admin, only_using("Use")]}).to_string());
    let state = without_lag(&cloud)
        .import(&statement_type(&key), format!("{}#Admin", key.arguments["key_id"].as_str().unwrap()))
        .ok();

    let locking = and(&key.config(&[only_using("Admin")]), json!({"bypass_policy_lockout_safety_check": true}));
    without_lag(&cloud).apply(&state, &locking).fails(&["Nobody could change the key's policy"]);
    assert!(
        without_lag(&cloud).plan(&state, &Value::Null).warnings.concat().contains("will get its default statement")
    );
    without_lag(&cloud).destroy(&state).ok();
    let policy = cloud.policy(&key.owner).unwrap();
    assert_eq!((key.sids(&cloud), &policy["Statement"][1]["Action"]), (vec!["Use".to_owned()], &json!("kms:*")));
}

#[test]
fn a_default_that_stands_in_between_two_statements_goes_again() {
    let cloud = Cloud::start(Faults::default());
    let objects = Guarded::all(&cloud, "app");
    for object in [&objects[1], &objects[3]] {
        let (type_name, old) = (statement_type(object), with_sids(object, &["Old"]));
        cloud.put_policy(&object.owner, old["policy"].as_str().unwrap());
        let state = without_lag(&cloud).create(&type_name, &old).ok();
        let planning = without_lag(&cloud);
        planning.plan(&steadyiam_testkit::State::none(&type_name), &with_sids(object, &["New"])).ok();
        assert!(planning.plan(&state, &Value::Null).warnings.concat().contains("default statement for a while"));

        let applying = without_lag(&cloud);
        applying.destroy(&state).ok();
        applying.create(&type_name, &with_sids(object, &["New"])).ok();
        assert_eq!(
            cloud.policy(&object.owner).unwrap()["Statement"],
            json!([object.statement("New", &roles(&["New"]))])
        );
    }
}

#[test]
fn each_statement_needs_a_sid_of_its_own() {
    let cloud = Cloud::start(Faults::default());
    let bucket = Guarded::bucket(&cloud, "logs");
    for (sids, words) in [(&["A", ""][..], "Statement 2 has no Sid"), (&["A", "B", "A"], "1 and 3 have the same Sid")] {
        let statements = Vec::from_iter(sids.iter().map(|sid| bucket.statement(sid, &roles(&["a"]))));
        configured(&cloud, json!({})).create(&statement_type(&bucket), &bucket.config(&statements)).fails(&[words]);
    }
    let odd = bucket.config(&[bucket.statement("a, b #1 100%", &roles(&["a"]))]);
    let state = without_lag(&cloud).create(&statement_type(&bucket), &odd).ok();
    assert_eq!(without_lag(&cloud).import(&statement_type(&bucket), state.text("id")).ok().value, state.value);
}

under_both!(two_owners_of_one_statement_or_policy_stop_the_plan);

fn two_owners_of_one_statement_or_policy_stop_the_plan(cli: Cli) {
    let cloud = Cloud::start(Faults::default());
    let bucket = Guarded::bucket(&cloud, "logs");
    let statement = |name: &str, sids: &[&str]| (statement_type(&bucket), name.to_owned(), with_sids(&bucket, sids));
    let whole = (bucket.type_name.to_owned(), "it".to_owned(), with_sids(&bucket, &["A"]));
    let mut stack = empty_stack(cli, &cloud, if cli == Cli::Tofu { Source::Ours } else { Source::Stock });
    stack.set(NO_LAG.0, NO_LAG.1);
    if cli == Cli::Terraform {
        stack.through(STEADYIAM.as_ref(), &[]);
    }
    declare(&stack, [statement("one", &["A"]), statement("two", &["B", "A"])]);
    stack.plan().exits(1).says(r#"Two resources claim the statement "A""#);
    declare(&stack, [statement("one", &["B"]), whole.clone()]);
    stack.plan().exits(1).says("writes it whole");

    let late = and(&bucket.arguments, json!({"policy": "${terraform_data.late.output}"}));
    let data = ("terraform_data".to_owned(), "late".to_owned(), json!({"input": "later"}));
    declare(&stack, [(statement_type(&bucket), "late".to_owned(), late), data, whole.clone()]);
    stack.plan().exits(1).says("writes it whole");

    declare(&stack, [statement("one", &["A"]), statement("two", &["B"])]);
    stack.apply().success();
    stack.run(&["apply", "-auto-approve", &format!("-replace={}.one", statement_type(&bucket))]).success();
    declare(&stack, [statement("renamed", &["A"]), statement("two", &["B"])]);
    stack.apply().success();
    if cli == Cli::Terraform {
        assert_eq!(bucket.sids(&cloud), ["A", "B"]);
        declare(&stack, [whole.clone()]);
        stack.plan().exits(1).says("removed block");

        // The way back to stock, as the manual has it.
        let forget = |name| {
            format!("removed {{\n  from = {}.{name}\n  lifecycle {{ destroy = false }}\n}}\n", statement_type(&bucket))
        };
        declare(&stack, [(whole.0, whole.1, with_sids(&bucket, &["A", "B"]))]);
        stack.write("back.tf", &["renamed", "two"].map(forget).concat());
        stack.apply().success().never_says("will overwrite");
        stack.write("back.tf", "");
        stack.plain(&["plan", "-detailed-exitcode"]).success();
    }
    assert_eq!(bucket.sids(&cloud), ["A", "B"]);
}

#[test]
fn a_replaced_role_is_written_again_into_every_statement_that_names_it() {
    let cloud = Cloud::start(Faults::default());
    let bucket = Guarded::bucket(&cloud, "logs");
    let mut stack = empty_stack(Cli::Tofu, &cloud, Source::Ours);
    stack.through(STEADYIAM.as_ref(), &[]);
    stack.set(NO_LAG.0, NO_LAG.1);
    let arn = [format!("arn:aws:iam::{}:role/app", cloud.account)];
    let statement =
        |sid: &str| (statement_type(&bucket), sid.to_owned(), bucket.config(&[bucket.statement(sid, &arn)]));
    let role = json!({"name": "app", "assume_role_policy": crate::support::trust_ec2()});
    declare(&stack, [statement("A"), statement("B"), ("aws_iam_role".to_owned(), "app".to_owned(), role)]);
    stack.apply().success();
    cloud.take_calls();
    stack.run(&["apply", "-auto-approve", "-replace=aws_iam_role.app"]).success().says("written again");
    assert!(cloud.take_writes().pop().unwrap().starts_with("PUT /logs-"));
    assert_eq!(bucket.sids(&cloud), ["A", "B"]);
}
