//! An apply that is killed while it creates things, and the one after it.

use std::fs;

use rustix::process::Signal;
use steadyiam_testkit::proxy::{Moment, Relay};
use steadyiam_testkit::{Cli, Minio, Stack};

use super::{declared, policies_of};
use crate::steps::{NOTHING, addresses, declare, stop_apply};

const ADD_USER: &str = "PUT /minio/admin/v3/add-user";
const ADD_KEY: &str = "PUT /minio/admin/v3/add-service-account";

/// A server, and an applied stack with one user that reaches it through a relay.
struct Site {
    minio: Minio,
    relay: Relay,
    stack: Stack,
}

impl Site {
    fn new() -> Self {
        let minio = Minio::start();
        let relay = minio.relay();
        let mut stack = declared(Cli::Terraform, &minio, r#"minio_iam_user.owner: name = "owner""#);
        stack.set("MINIO_ENDPOINT", &relay.address);
        stack.apply().success();
        Self { minio, relay, stack }
    }

    /// Adds `resources`, and kills their apply when `count` of the requests that `starts` match have come to `moment`.
    fn kill_creating(&self, resources: &str, starts: &[&str], count: usize, moment: Moment) {
        declare(&self.stack, "added.tf", resources);
        let hold = self.relay.hold(starts, moment);
        stop_apply(&self.stack, Signal::KILL, || hold.waiting() >= count);
    }

    /// The names in one of the server's folders, sorted. Its API lists users and keys only in sealed replies.
    fn stored(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.minio.path("data").join(folder)).into_iter().flatten();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    fn keys(&self) -> Vec<String> {
        self.stored(".minio.sys/config/iam/service-accounts")
    }

    /// Whether the server accepts these credentials, which need no permissions.
    fn accepts(&self, id: &str, secret: &str) -> bool {
        self.minio.status(Some((id, secret)), "GET", "/minio/admin/v3/accountinfo") == 200
    }
}

#[test]
fn users_that_a_killed_apply_made_are_taken_over_with_secrets_that_work() {
    let site = Site::new();
    let users = r#"minio_iam_user.each: count = 30; name = "user-${count.index}""#;
    site.kill_creating(users, &[ADD_USER], 10, Moment::AfterEffect);
    site.stack.apply().success().says("Took over what an interrupted apply made");
    for index in 0..30 {
        let secret = site.stack.attribute(&format!("minio_iam_user.each[{index}]"), "secret");
        assert!(site.accepts(&format!("user-{index}"), &secret), "user-{index}");
    }
    assert_eq!(site.stack.plan().success().stderr, "");
}

#[test]
fn a_user_is_taken_over_though_the_state_has_its_namesake_on_another_server() {
    let (site, far) = (Site::new(), Minio::start());
    let provider = format!("provider \"minio\" {{\nalias = \"far\"\nminio_server = {:?}\n}}", far.address);
    declare(&site.stack, "far.tf", &format!("{provider}\nminio_iam_user.far: provider = minio.far; name = \"app\""));
    site.stack.apply().success();
    site.kill_creating(r#"minio_iam_user.near: name = "app""#, &[ADD_USER], 1, Moment::AfterEffect);
    site.stack.apply().success().says("Took over what an interrupted apply made");
    assert!(site.accepts("app", &site.stack.attribute("minio_iam_user.near", "secret")));
}

#[test]
fn a_killed_apply_leaves_no_key_that_the_state_lacks() {
    let site = Site::new();
    let keys = "minio_iam_service_account.each: count = 30; target_user = minio_iam_user.owner.name";
    site.kill_creating(keys, &[ADD_KEY], 10, Moment::AfterEffect);
    site.stack.apply().success();
    assert_eq!(site.keys().len(), 30);
    for index in 0..30 {
        let [id, secret] = ["access_key", "secret_key"]
            .map(|name| site.stack.attribute(&format!("minio_iam_service_account.each[{index}]"), name));
        assert!(site.accepts(&id, &secret), "key {index}");
    }
    assert_eq!(site.stack.plan().success().stderr, "");
}

#[test]
fn keys_that_are_no_longer_wanted_are_reported_by_a_plan_and_deleted_by_its_apply() {
    let site = Site::new();
    let keys = "minio_iam_service_account.each: count = 2; target_user = minio_iam_user.owner.name";
    site.kill_creating(keys, &[ADD_KEY], 2, Moment::AfterEffect);
    declare(&site.stack, "added.tf", "");
    assert_ne!(site.stack.plan().stderr, "");
    assert_eq!(site.keys().len(), 2);
    site.stack.apply().success();
    assert_eq!(site.keys(), NOTHING);
}

#[test]
fn buckets_and_policies_that_a_killed_apply_made_are_not_made_twice() {
    let site = Site::new();
    let resources = r#"
        minio_s3_bucket.named: bucket = "logs"
        minio_s3_bucket.generated: bucket_prefix = "logs-"
        minio_iam_policy.generated: name_prefix = "read-"; policy = local.read
    "#;
    site.kill_creating(resources, &["PUT /logs", "PUT /minio/admin/v3/add-canned-policy"], 3, Moment::AfterEffect);
    site.stack.apply().success();
    assert_eq!(site.stored(""), ["logs".to_owned(), site.stack.attribute("minio_s3_bucket.generated", "bucket")]);
    let policy = site.stack.attribute("minio_iam_policy.generated", "name");
    assert_eq!(site.stored(".minio.sys/config/iam/policies"), [policy]);
}

#[test]
fn a_namesake_of_a_user_that_a_killed_apply_did_not_make_is_left_alone() {
    let site = Site::new();
    let user = r#"minio_iam_user.it: name = "deploy""#;
    site.kill_creating(user, &[ADD_USER], 1, Moment::BeforeEffect);
    let link = r#"minio_iam_user_policy_attachment.it: user_name = minio_iam_user.it.name; policy_name = "readwrite""#;
    let theirs = declared(Cli::Tofu, &site.minio, &format!("{user}\n{link}"));
    theirs.apply().success();

    site.stack.apply().exits(1).says("import");
    assert_eq!(addresses(&site.stack), ["minio_iam_user.owner"]);
    assert!(site.accepts("deploy", &theirs.attribute("minio_iam_user.it", "secret")));
    assert_eq!(policies_of(&site.minio, "deploy"), ["readwrite"]);
}
