//! What the first release stored is still understood. `released/README.md` describes the files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::Path;

use regex::Regex;
use rustix::process::Signal;
use serde_json::{Value, json};
use steadyiam_converge::digest;
use steadyiam_testkit::{Cli, Cloud, Faults, Minio, Stack, notes};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::minio::under_run;
use crate::steps::{ADMIN, NOTHING, addresses, declare, declared, faultless, grants, stop_apply};
use crate::support::{S3_READ, allow, attach, put_inline, removals, trust_ec2, trusting};

/// The folder's name is a digest of the workspace and the backend.
const JOURNAL: &str = "journal/G4DYQOlyGW9u8urfpYbzDA/killed.jsonl";
const LOCK_FILE: &str = ".terraform.lock.hcl";

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/product/released").join(name)).unwrap()
}

/// Digests and notes include the account, so each fixture has one of its own.
fn account(number: u8) -> Cloud {
    Cloud::start_in(&format!("90000000000{number}"), Faults::default())
}

#[test]
fn a_state_still_says_which_account_each_attachment_is_in() {
    let clouds = [account(1), account(2)];
    for cloud in &clouds {
        cloud.iam("CreateRole", &[("RoleName", "app"), ("AssumeRolePolicyDocument", &trust_ec2())]);
        attach(cloud, "Role", "app", ADMIN);
    }
    let stack = declared(Cli::Tofu, &clouds[0], &fixture("accounts.tf"));
    stack.write("terraform.tfstate", &fixture("accounts.state.json"));
    for (name, left) in [("one", [1, 1]), ("two", [0, 1])] {
        stack.run(&["destroy", "-auto-approve", &format!("-target=aws_iam_role_policy_attachment.{name}")]).success();
        assert_eq!(clouds.each_ref().map(|cloud| grants(cloud).len()), left, "without {name}");
    }
}

#[test]
fn a_state_still_says_which_sets_a_role_owned() {
    let cloud = account(3);
    let stack = declared(Cli::Tofu, &cloud, &fixture("owned.tf"));
    stack.apply().success();
    declare(&stack, "main.tf", r#"aws_iam_role.app: name = "app"; assume_role_policy = local.trust"#);
    let warnings = |state: &str| {
        stack.write("terraform.tfstate", state);
        let plan = stack.run(&["plan", "-json"]).success().stdout;
        // The fixture's role had another unique id.
        let is_about_sets =
            |line: &&str| line.contains(r#""severity":"warning""#) && !line.contains("another identity");
        plan.lines().filter(is_about_sets).collect::<String>()
    };
    let state = fixture("owned.state.json");
    let with_note = warnings(&state);
    assert!(with_note.contains(ADMIN) && with_note.contains("listed-inline"), "{with_note}");
    assert_eq!(warnings(&state.replace(r#""private""#, r#""dropped""#)), "");
}

/// `written.state.json` with the ids that the service chose for the objects of `live`.
fn written_state(live: &Stack) -> String {
    let mut state: Value = serde_json::from_str(&fixture("written.state.json")).unwrap();
    let live = BTreeMap::from_iter(live.instances());
    for resource in state["resources"].as_array_mut().unwrap() {
        let address = format!("{}.{}", resource["type"].as_str().unwrap(), resource["name"].as_str().unwrap());
        let Some(now) = live.get(&address) else { continue };
        for chosen in ["unique_id", "policy_id", "create_date"] {
            if let Some(id) = resource["instances"][0]["attributes"].get_mut(chosen) {
                *id = now["attributes"][chosen].clone();
            }
        }
    }
    state.to_string()
}

/// Adds the reads since calls were last taken to a count for each object.
fn count_reads(cloud: &Cloud, reads: &mut BTreeMap<String, usize>) {
    for call in cloud.take_calls() {
        let name = ["RoleName", "UserName", "GroupName", "PolicyArn"].iter().find_map(|key| call.params.get(*key));
        name.into_iter().for_each(|name| *reads.entry(name.clone()).or_default() += 1);
    }
}

#[test]
fn a_state_still_casts_doubt_on_each_sort_of_value_that_was_replaced() {
    // The account stays as it was before the writes that the state records.
    let cloud = account(4);
    let mut stack = declared(Cli::Tofu, &cloud, &fixture("written.tf"));
    stack.apply().success();
    let state = written_state(&stack);
    stack.set("TF_VAR_new", "true");

    let mut when_expired = BTreeMap::new();
    stack.write("terraform.tfstate", &notes::in_state_file(&state, |_| 0));
    cloud.take_calls();
    stack.plan().exits(2);
    count_reads(&cloud, &mut when_expired);
    when_expired.retain(|name, _| !name.starts_with("arn:aws:iam::aws:"));
    assert_eq!(when_expired.len(), 9, "{when_expired:?}");

    // A refresh that suspects a stale read repeats it. If any object's read is believed instead, the apply runs to its
    // end, which fails the test.
    let mut when_recent = BTreeMap::new();
    stack.write("terraform.tfstate", &notes::in_state_file(&state, |_| jiff::Timestamp::now().as_millisecond()));
    stop_apply(&stack, Signal::KILL, || {
        count_reads(&cloud, &mut when_recent);
        when_expired.iter().all(|(name, once)| when_recent.get(name).is_some_and(|reads| *reads > 3 * once))
    });
}

/// The generated name that the journal has for `kind`.
fn generated(kind: &str) -> String {
    let lines = Vec::from_iter(fixture(JOURNAL).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    lines.iter().find(|line| line["kind"] == kind).unwrap()["names"][0].as_str().unwrap().to_owned()
}

/// A stack with the journal and no state, in an account that has all that the killed apply made.
fn after_the_kill(cli: Cli, config: &str) -> (Cloud, Stack) {
    let cloud = faultless();
    let stack = declared(cli, &cloud, config);
    let now = format!(r#""at":{}"#, jiff::Timestamp::now().as_second());
    let journal = fixture(JOURNAL).replace("900000000005", &cloud.account);
    stack.write(
        &format!(".terraform/steadyiam/{JOURNAL}"),
        &Regex::new(r#""at":\d+"#).unwrap().replace_all(&journal, now),
    );

    let (role, trust) = (generated("aws_iam_role"), trust_ec2());
    let tag = [("Tags.member.1.Key", "team"), ("Tags.member.1.Value", "a")];
    cloud.iam("CreateRole", &[("RoleName", &role), ("AssumeRolePolicyDocument", &trust), tag[0], tag[1]]);
    cloud.iam("CreatePolicy", &[("PolicyName", &generated("aws_iam_policy")), ("PolicyDocument", &allow("s3:*"))]);
    cloud.iam("CreateInstanceProfile", &[("InstanceProfileName", &generated("aws_iam_instance_profile"))]);
    cloud.iam("CreateUser", &[("UserName", "fixed-user")]);
    cloud.iam("CreateUser", &[("UserName", "refused-user")]);
    cloud.iam("CreateGroup", &[("GroupName", "elders")]);
    cloud.iam("AddUserToGroup", &[("UserName", "fixed-user"), ("GroupName", "elders")]);
    attach(&cloud, "Role", &role, ADMIN);
    let (name, deny) = (generated("aws_iam_role_policy"), allow("iam:*").replace("Allow", "Deny"));
    cloud.iam("PutRolePolicy", &[("RoleName", &role), ("PolicyName", &name), ("PolicyDocument", &deny)]);
    (cloud, stack)
}

#[test]
fn what_a_journal_names_is_taken_over_under_the_same_names_unless_it_is_void() {
    let (cloud, stack) = after_the_kill(Cli::Terraform, &fixture("journal.tf"));
    let before = (cloud.inventory(), grants(&cloud));
    stack.apply().exits(1).says("refused-user");
    assert_eq!((cloud.inventory(), grants(&cloud)), before);
    for kind in ["aws_iam_role", "aws_iam_policy", "aws_iam_instance_profile", "aws_iam_role_policy"] {
        assert_eq!(stack.attribute(&format!("{kind}.generated"), "name"), generated(kind));
    }
    let held = addresses(&stack);
    assert!(held.len() == 7 && !held.contains(&"aws_iam_user.refused".to_owned()), "{held:?}");
}

const BYSTANDER: &str = r#"aws_iam_user.bystander: name = "bystander""#;

#[test]
fn a_plan_names_a_journals_objects_and_links() {
    let (_cloud, stack) = after_the_kill(Cli::Tofu, BYSTANDER);
    let plan = stack.plan().exits(2).says(&generated("aws_iam_role")).says(&generated("aws_iam_policy"));
    plan.says("fixed-user").says("AdministratorAccess").says("elders").never_says("refused-user");
}

#[test]
fn nothing_is_deleted_on_a_journals_word() {
    let (cloud, stack) = after_the_kill(Cli::Tofu, BYSTANDER);
    let (mut objects, links) = (cloud.inventory(), grants(&cloud));
    let applied = stack.apply().success();
    objects.insert(0, "User bystander".to_owned());
    assert_eq!((cloud.inventory(), grants(&cloud)), (objects, links));
    applied.says(&generated("aws_iam_role"));
}

#[test]
fn what_a_journal_names_is_not_taken_over_with_other_content_than_is_planned() {
    let (cloud, stack) = after_the_kill(Cli::Tofu, &fixture("journal.tf"));
    let (role, theirs) = (generated("aws_iam_role"), trusting(json!({"Service": "lambda.amazonaws.com"})));
    cloud.iam("UpdateAssumeRolePolicy", &[("RoleName", &role), ("PolicyDocument", &theirs)]);
    stack.apply().exits(1).says("refused-user");
    assert_eq!(cloud.list("GetRole", &[("RoleName", &role)], "AssumeRolePolicyDocument"), [theirs]);
    assert!(!stack.read("terraform.tfstate").contains(&role));
}

#[test]
fn an_entry_of_an_unknown_type_is_named_and_not_reported_as_deleted() {
    let cloud = faultless();
    let stack = declared(Cli::Terraform, &cloud, BYSTANDER);
    let entry = json!({
        "format": 1, "account": cloud.account, "kind": "aws_iam_novelty", "names": ["novel-1"],
        "generated_for": "digest", "at": jiff::Timestamp::now().as_second(),
    });
    stack.write(&format!(".terraform/steadyiam/{JOURNAL}"), &format!("{entry}\n"));
    stack.apply().success().says("novel-1").never_says("deleted what");
}

/// Saves a plan as `plan`, and replaces this build's note in it with the release's. If `guarded`, it gets the release's
/// guard too.
fn save_with_note(stack: &Stack, option: &str, note: String, guarded: bool) {
    stack.run(&["plan", "-out=plan", option]).success();
    let path = stack.folder().join("plan");
    let mut plan = ZipArchive::new(File::open(&path).unwrap()).unwrap();
    let mut spliced = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..plan.len() {
        let entry = plan.by_index_raw(index).unwrap();
        if entry.name() != LOCK_FILE && !entry.name().starts_with("steadyiam") {
            spliced.raw_copy_file(entry).unwrap();
        }
    }
    let guard = if guarded { fixture("guard.txt") } else { String::new() };
    for (name, text) in [("steadyiam.json", note), (LOCK_FILE, stack.read(LOCK_FILE) + &guard)] {
        spliced.start_file(name, SimpleFileOptions::default()).unwrap();
        spliced.write_all(text.as_bytes()).unwrap();
    }
    fs::write(path, spliced.finish().unwrap().into_inner()).unwrap();
}

#[test]
fn a_guarded_plan_keeps_the_grants_in_its_note() {
    for (cli, number, name) in [(Cli::Terraform, 6, "keep"), (Cli::Tofu, 7, "keep-passed")] {
        let cloud = account(number);
        let stack = declared(cli, &cloud, &fixture(&format!("{name}.tf")));
        stack.apply().success();
        save_with_note(&stack, "-var=holder=new", fixture(&format!("{name}.note.json")), true);
        stack.plain(&["apply", "-no-color", "plan"]).exits(1).says("Inconsistent dependency lock file");
        stack.run(&["apply", "plan"]).success();
        assert_eq!(removals(&cloud), NOTHING, "{name}");
        assert!(addresses(&stack).iter().any(|address| address.contains("new")));
    }
}

#[test]
fn an_encrypted_plan_keeps_the_grants_in_its_first_line() {
    let cloud = account(8);
    let stack = declared(Cli::Tofu, &cloud, &fixture("keep.tf"));
    stack.write("encryption.tf", &fixture("encryption.tf"));
    stack.apply().success();
    stack.run(&["plan", "-out=plan", "-var=holder=new"]).success();
    let plan = stack.read("plan");
    stack.write("plan", &(fixture("encrypted.first-line.txt") + plan.lines().last().unwrap()));
    stack.run(&["apply", "-no-color", "plan"]).success().says("6 added, 0 changed, 6 destroyed");
    assert_eq!((removals(&cloud), grants(&cloud).len()), (vec![], 5));
}

#[test]
fn a_plan_removes_the_strays_in_its_note_and_no_others() {
    let cloud = account(9);
    cloud.iam("CreateUser", &[("UserName", "Ci")]);
    cloud.iam("CreateGroup", &[("GroupName", "Dev")]);
    let stack = declared(Cli::Terraform, &cloud, &fixture("strays.tf"));
    // The strays come after the plan, so that nothing but the note names them.
    save_with_note(&stack, "-lock=true", fixture("strays.note.json"), false);
    cloud.iam("AddUserToGroup", &[("UserName", "Ci"), ("GroupName", "Dev")]);
    put_inline(&cloud, "User", "Ci", "Stray");
    attach(&cloud, "User", "Ci", ADMIN);
    attach(&cloud, "User", "Ci", S3_READ);
    stack.run(&["apply", "plan"]).success();
    assert_eq!(grants(&cloud), ["Ci has AmazonS3ReadOnlyAccess"]);
}

/// A note that was written for the server at `address`, as it would be for `minio`.
///
/// Each digest in it is of the address and one of `subjects`, which are the release's words.
fn minio_note(name: &str, address: &str, subjects: &[&str], minio: &Minio) -> String {
    subjects.iter().fold(fixture(name), |note, subject| {
        let [stored, here] = [address, &minio.address].map(|server| digest(&format!("{server}\n{subject}")));
        assert!(note.contains(&stored), "{subject} is not in {name}");
        note.replace(&stored, &here)
    })
}

#[test]
fn a_guarded_plan_keeps_the_minio_grants_in_its_note() {
    let minio = Minio::start();
    let stack = under_run(Cli::Tofu, &minio, &fixture("keep-minio.tf"));
    stack.apply().success();
    // The gate comes between the destroys and the creates. Here its provisioner copies the server's folder.
    let copy = format!("cp -r {} between", minio.path("data/.minio.sys").display());
    let provisioner =
        format!("resource \"terraform_data\" \"gate\" {{\n provisioner \"local-exec\" {{ command = {copy:?} }}\n}}\n");
    stack.write("gate_override.tf", &provisioner);
    let stored = |folder: &Path| {
        let files = [
            "config/iam/policydb/users/App.json",
            "config/iam/policydb/groups/Dev.json",
            "config/iam/groups/Dev/members.json",
            "config/iam/policies/Canned/policy.json",
            "buckets/logs/.metadata.bin",
        ];
        files.map(|file| fs::read(folder.join(file).join("xl.meta")).ok())
    };
    let before = stored(&minio.path("data/.minio.sys"));
    assert!(before.iter().all(Option::is_some));
    let kept = [
        r#"the policy "readonly" of MinIO user "App""#,
        r#"the policy "readonly" of MinIO group "Dev""#,
        r#"the member "App" of MinIO group "Dev""#,
        r#"the MinIO policy "Canned""#,
        r#"the policy of MinIO bucket "logs""#,
    ];
    let note = minio_note("keep-minio.note.json", "127.0.0.1:45471", &kept, &minio);
    save_with_note(&stack, "-var=holder=new", note, true);
    stack.run(&["apply", "plan"]).success();
    let between = stored(&stack.folder().join("between"));
    assert_eq!(Vec::from_iter(before.iter().zip(&between).map(|(before, between)| before == between)), [true; 5]);
}

#[test]
fn a_plan_deletes_the_disabled_minio_user_in_its_note() {
    let minio = Minio::start();
    let stack = under_run(Cli::Terraform, &minio, &fixture("doomed.tf"));
    stack.apply().success();
    minio.admin("PUT", "set-user-status?accessKey=App&status=disabled", "");
    let note = minio_note("doomed.note.json", "127.0.0.1:43335", &[r#"MinIO user "App""#], &minio);
    save_with_note(&stack, "-destroy", note, false);
    stack.run(&["apply", "plan"]).success();
    assert_eq!(minio.status(Some(Minio::ROOT), "GET", "/minio/admin/v3/user-info?accessKey=App"), 404);
}
