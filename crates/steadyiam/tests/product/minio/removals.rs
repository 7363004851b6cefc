//! What the configuration drops leaves the server, and what it still has stays.

use steadyiam_testkit::{Cli, Minio, Stack};

use super::{declared, policies_of};
use crate::steps::{GATE, NOTHING, at_the_gate, declare};

/// The statuses of an anonymous write and an anonymous listing.
fn anonymous(minio: &Minio) -> [u16; 2] {
    [minio.status(None, "PUT", "/logs/object"), minio.status(None, "GET", "/logs")]
}

/// A policy for the bucket `logs` that lets anyone write to `target`.
fn bucket_policy(target: &str) -> String {
    let statement = format!(
        r#"{{ Effect = "Allow", Principal = "*", Action = "s3:PutObject", Resource = "arn:aws:s3:::{target}/*" }}"#
    );
    let policy = format!(r#"jsonencode({{ Version = "2012-10-17", Statement = [{statement}] }})"#);
    format!("minio_s3_bucket_policy.it: bucket = minio_s3_bucket.it.bucket; policy = {policy}")
}

#[test]
fn a_bucket_that_turns_private_is_closed_though_its_new_policy_is_refused() {
    let minio = Minio::start();
    let stack = declared(Cli::Terraform, &minio, r#"minio_s3_bucket.it: bucket = "logs"; acl = "public""#);
    stack.apply().success();
    assert_eq!(anonymous(&minio), [200, 200]);
    stack.edit("public", "private");
    declare(&stack, "policy.tf", &bucket_policy("another-bucket"));
    stack.apply().exits(1).says("minio_s3_bucket_policy.it: Creating");
    declare(&stack, "policy.tf", "");
    stack.apply().success();
    assert_eq!(anonymous(&minio), [403, 403]);
}

#[test]
fn a_policy_that_goes_last_does_not_take_a_new_acl_with_it() {
    let minio = Minio::start();
    let stack = declared(Cli::Tofu, &minio, r#"minio_s3_bucket.it: bucket = "logs"; acl = "private""#);
    // With `create_before_destroy`, the policy is destroyed after the update of its bucket.
    declare(&stack, "policy.tf", &(bucket_policy("logs") + "; lifecycle { create_before_destroy = true }"));
    stack.apply().success();
    assert_eq!(anonymous(&minio), [200, 403]);
    stack.edit("private", "public-read");
    declare(&stack, "policy.tf", "");
    stack.apply().success();
    assert_eq!(anonymous(&minio), [403, 200]);
    stack.plan().success();
}

const PRINCIPALS: &str = r#"
    minio_iam_user.it: name = "app"
    minio_iam_group.it: name = "dev"
"#;

/// Declares a policy and its attachments under the name `holder`, behind a gate that is replaced when the name changes.
fn hold(stack: &Stack, holder: &str) {
    let lines = r#"
        minio_iam_policy.HOLDER: name = "storage"; policy = local.read; depends_on = [terraform_data.gate]
        minio_iam_user_policy_attachment.HOLDER: user_name = minio_iam_user.it.name; policy_name = minio_iam_policy.HOLDER.name
        minio_iam_group_policy_attachment.HOLDER: group_name = minio_iam_group.it.name; policy_name = minio_iam_policy.HOLDER.name
    "#;
    declare(stack, "links.tf", &format!("{lines}{GATE}; triggers_replace = \"HOLDER\"").replace("HOLDER", holder));
}

fn group_has_the_policy(minio: &Minio) -> bool {
    minio.admin("GET", "group?group=dev", "").contains("storage")
}

under_both!(a_policy_and_its_attachments_change_address_together);

fn a_policy_and_its_attachments_change_address_together(cli: Cli) {
    let minio = Minio::start();
    let stack = declared(cli, &minio, PRINCIPALS);
    // The policy's name is known in the plan, and its id only after apply.
    for (holder, attribute) in [("first", "name"), ("second", "name"), ("third", "id")] {
        hold(&stack, holder);
        let links = stack.read("links.tf").replace(&format!("{holder}.name"), &format!("{holder}.{attribute}"));
        stack.write("links.tf", &links);
        let applied = stack.apply().success();
        assert_eq!(policies_of(&minio, "app"), ["storage"], "{applied}");
        assert!(group_has_the_policy(&minio), "{applied}");
    }
    stack.plan().success();
}

#[test]
fn a_policy_and_its_attachments_outlast_a_change_of_address_whose_destroys_come_last() {
    let links = r#"
        minio_iam_policy.HOLDER: name = "storage"; policy = local.read; MORE
        minio_iam_user_policy_attachment.HOLDER: user_name = minio_iam_user.it.name; policy_name = minio_iam_policy.HOLDER.name; MORE
        minio_iam_group_policy_attachment.HOLDER: group_name = minio_iam_group.it.name; policy_name = minio_iam_policy.HOLDER.name; MORE
    "#;
    let minio = Minio::start();
    let stack = declared(Cli::Terraform, &minio, PRINCIPALS);
    // These arguments make the old holders go last: after the update of `terraform_data.order`, which follows the
    // creates.
    let last = "depends_on = [terraform_data.order]; lifecycle { create_before_destroy = true }";
    declare(&stack, "links.tf", &links.replace("HOLDER", "old").replace("MORE", last));
    declare(&stack, "order.tf", "terraform_data.order: input = 1");
    stack.apply().success();
    declare(&stack, "links.tf", &links.replace("HOLDER", "new").replace("MORE", ""));
    let creates = "[minio_iam_user_policy_attachment.new, minio_iam_group_policy_attachment.new]";
    declare(&stack, "order.tf", &format!("terraform_data.order: input = 2; depends_on = {creates}"));
    let applied = stack.apply().success().says("3 added, 1 changed, 3 destroyed");
    assert_eq!(policies_of(&minio, "app"), ["storage"], "{applied}");
    assert!(group_has_the_policy(&minio), "{applied}");
    stack.plan().success();
}

#[test]
fn a_grant_whose_next_holder_never_comes_goes_when_the_apply_fails() {
    let minio = Minio::start();
    let stack = declared(Cli::Tofu, &minio, PRINCIPALS);
    hold(&stack, "old");
    stack.apply().success();
    hold(&stack, "new");
    at_the_gate(&stack, "exit 1", || stack.apply().exits(1));
    assert_eq!(policies_of(&minio, "app"), NOTHING);
    assert!(!group_has_the_policy(&minio));
    assert!(!minio.admin("GET", "list-canned-policies", "").contains("storage"));
}

#[test]
fn grants_of_the_same_names_are_counted_apart_on_two_servers() {
    let servers = [Minio::start(), Minio::start()];
    let stack = declared(Cli::Terraform, &servers[0], "");
    let link = |alias: &str| {
        let user = format!("user_name = minio_iam_user.{alias}.name");
        format!(
            "minio_iam_user_policy_attachment.{alias}: provider = minio.{alias}; {user}; policy_name = \"readwrite\""
        )
    };
    for (server, alias) in servers.iter().zip(["one", "two"]) {
        let provider = format!("provider \"minio\" {{\nalias = {alias:?}\nminio_server = {:?}\n}}", server.address);
        let user = format!("minio_iam_user.{alias}: provider = minio.{alias}; name = \"app\"");
        declare(&stack, &format!("{alias}.tf"), &format!("{provider}\n{user}"));
    }
    for (links, counts) in [(link("one"), [1, 0]), (link("two"), [0, 1]), (String::new(), [0, 0])] {
        declare(&stack, "main.tf", &links);
        stack.apply().success();
        assert_eq!(servers.each_ref().map(|server| policies_of(server, "app").len()), counts);
    }
}

#[test]
fn a_set_does_not_hold_what_it_ignores() {
    let sets = r#"
        minio_iam_user.other: name = "other"
        minio_iam_user_policy_attachments_exclusive.lists: user_name = minio_iam_user.other.name; policy_names = ["readwrite"]
        minio_iam_user_policy_attachments_exclusive.ignores: user_name = minio_iam_user.it.name; policy_names = []; lifecycle { ignore_changes = [policy_names] }
        minio_iam_group_membership.ignores: name = "all"; group = minio_iam_group.it.name; users = [minio_iam_user.other.name]; lifecycle { ignore_changes = [users] }
    "#;
    let links = r#"
        minio_iam_user_policy_attachment.it: user_name = minio_iam_user.it.name; policy_name = "readwrite"
        minio_iam_group_user_attachment.it: user_name = minio_iam_user.it.name; group_name = minio_iam_group.it.name
    "#;
    let minio = Minio::start();
    let stack = declared(Cli::Terraform, &minio, &format!("{PRINCIPALS}{sets}"));
    stack.apply().success();
    for (links, count) in [(links, 1), ("", 0)] {
        declare(&stack, "links.tf", links);
        stack.apply().success();
        let memberships = minio.admin("GET", "group?group=dev", "").matches("\"app\"").count();
        assert_eq!([policies_of(&minio, "app").len(), memberships], [count; 2]);
    }
}

#[test]
fn without_run_a_policy_waits_for_its_holder_to_be_deleted() {
    let minio = Minio::start();
    let driver = super::provider(&minio);
    let read = super::allow(&["s3:GetObject"], "logs/*");
    let policy = driver.create("minio_iam_policy", &serde_json::json!({"name": "read", "policy": read})).ok();
    driver.create("minio_iam_user", &serde_json::json!({"name": "app"})).ok();
    minio.admin("PUT", "set-user-or-group-policy?policyName=read&userOrGroup=app&isGroup=false", "");
    let relay = minio.relay();
    let by_relay = super::unconfigured(minio.environment());
    by_relay.configure(serde_json::json!({"minio_server": relay.address})).ok();
    // The first attempt is refused, and the second is held until the user has gone.
    let hold = relay.hold_writes_after(1, steadyiam_testkit::proxy::Moment::BeforeEffect);
    std::thread::scope(|scope| {
        let destroying = scope.spawn(|| by_relay.destroy(&policy));
        steadyiam_testkit::wait_until(|| hold.waiting() > 0 || destroying.is_finished());
        minio.admin("DELETE", "remove-user?accessKey=app", "");
        drop(hold);
        destroying.join().unwrap().ok();
    });
    assert!(!minio.admin("GET", "list-canned-policies", "").contains("\"read\""));
}
