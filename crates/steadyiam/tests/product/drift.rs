//! Every argument of every native type, changed behind the provider's back: the plan shows it, and one apply reverts it.
//!
//! The arguments come from the declarations. Each needs another value here, a reason here why it has none, or
//! `not_read_back` in its declaration. The change is made by a second provider, whose state is then thrown away.

use serde_json::{Value, json};
use steadyiam_aws::AwsProvider;
use steadyiam_minio::MinioProvider;
use steadyiam_terraform::Declaration;
use steadyiam_testkit::reference::is_set_by_users;
use steadyiam_testkit::{Driver, Minio, State};

use crate::minio;
use crate::steps::faultless;
use crate::support::{allow, and, configured, declarations, put_inline, trust_ec2, trusting};

/// A resource, and the changes to make to it. In every text, `@` stands for a name that only this case uses, and
/// `ACCOUNT` for the account.
struct Case {
    type_name: String,
    config: Value,
    /// Another value for each argument. The key for a block's argument is `block.argument`, and its value the whole list.
    changes: Value,
    /// Each argument that cannot be changed and reverted, and why.
    exempt: Vec<(String, &'static str)>,
}

fn case(type_name: &str, config: Value, changes: Value) -> Case {
    Case { type_name: type_name.to_owned(), config, changes, exempt: Vec::new() }
}

impl Case {
    fn except(mut self, argument: &str, why: &'static str) -> Self {
        self.exempt.push((argument.to_owned(), why));
        self
    }
}

const OWNER: &str = "It only says whose set this is, and the resource cannot bring its owner back.";

fn aws_cases() -> Vec<Case> {
    let (policy, other) = (allow("s3:GetObject"), allow("s3:*"));
    let [arn, other_arn] = ["arn:aws:iam::ACCOUNT:policy/@policy1", "arn:aws:iam::ACCOUNT:policy/@policy2"];
    let block = |name: &str, policy: &str| json!([{"name": name, "policy": policy}]);
    let named = (json!({"name": "@", "path": "/a/"}), json!({"name": "@other", "path": "/b/"}));
    let generated = json!({"name_prefix": "@other"});
    let tagged = (json!({"tags": {"a": "1", "b": "1"}}), json!({"tags": {"a": "2", "c": "1"}}));
    let holding = (
        json!({"inline_policy": block("a", &policy), "managed_policy_arns": [arn]}),
        json!({
            "inline_policy.name": block("b", &policy), "inline_policy.policy": block("a", &other),
            "managed_policy_arns": [other_arn],
        }),
    );
    let bounded = (json!({"permissions_boundary": arn}), json!({"permissions_boundary": other_arn}));
    let role = (
        json!({"assume_role_policy": trust_ec2(), "description": "a", "max_session_duration": 7200}),
        json!({"assume_role_policy": trusting(json!({"AWS": "*"})), "description": "b", "max_session_duration": 9000}),
    );
    let managed = (json!({"policy": policy, "description": "a"}), json!({"policy": other, "description": "b"}));
    let profile = (json!({"role": "@role1"}), json!({"role": "@role2"}));
    let joined = |type_name: &str, parts: &[&(Value, Value)]| {
        let join =
            |all: (Value, Value), part: &&(Value, Value)| (and(&all.0, part.0.clone()), and(&all.1, part.1.clone()));
        let (config, changes) = parts.iter().fold((json!({}), json!({})), join);
        case(type_name, config, changes)
    };
    let mut all = vec![
        joined("aws_iam_user", &[&named, &tagged, &holding, &bounded]),
        joined("aws_iam_group", &[&named, &holding]),
        joined("aws_iam_role", &[&named, &tagged, &holding, &bounded, &role]),
        case("aws_iam_role", json!({"name_prefix": "@", "assume_role_policy": trust_ec2()}), generated.clone()),
        joined("aws_iam_policy", &[&(json!({"name": "@"}), json!({"name": "@other"})), &tagged, &managed])
            .except("path", "It is part of the ARN, so a policy under another path is somebody else's."),
        case("aws_iam_policy", json!({"name_prefix": "@", "policy": policy}), generated.clone()),
        joined("aws_iam_instance_profile", &[&named, &tagged, &profile]),
        case("aws_iam_instance_profile", json!({"name_prefix": "@"}), generated.clone()),
        case(
            "aws_iam_policy_attachment",
            json!({"name": "@", "policy_arn": arn, "users": ["@user1"], "groups": ["@group1"], "roles": ["@role1"]}),
            json!({"policy_arn": other_arn, "users": ["@user2"], "groups": ["@group2"], "roles": ["@role2"]}),
        ),
        case(
            "aws_iam_group_membership",
            json!({"name": "@", "group": "@group1", "users": ["@user1"]}),
            json!({"group": "@group2", "users": ["@user1", "@user2"]}),
        ),
        case(
            "aws_iam_user_group_membership",
            json!({"user": "@user1", "groups": ["@group1"]}),
            json!({"user": "@user2", "groups": ["@group2"]}),
        ),
        case(
            "aws_iam_user_group_memberships_exclusive",
            json!({"user_name": "@user1", "group_names": ["@group1"]}),
            json!({"group_names": ["@group2"]}),
        )
        .except("user_name", OWNER),
    ];
    for kind in ["user", "group", "role"] {
        let [one, two, owner] = [format!("@{kind}1"), format!("@{kind}2"), format!("{kind}_name")];
        let of_kind = |suffix: &str, config, changes| case(&format!("aws_iam_{kind}_{suffix}"), config, changes);
        all.extend([
            of_kind(
                "policy",
                json!({kind: one, "name": "a", "policy": policy}),
                json!({kind: two, "name": "b", "policy": other}),
            ),
            of_kind("policy", json!({kind: one, "name_prefix": "a", "policy": policy}), generated.clone()),
            of_kind(
                "policy_attachment",
                json!({kind: one, "policy_arn": arn}),
                json!({kind: two, "policy_arn": other_arn}),
            ),
            of_kind("policies_exclusive", json!({&owner: one, "policy_names": []}), json!({"policy_names": ["stray"]}))
                .except(&owner, OWNER),
            of_kind(
                "policy_attachments_exclusive",
                json!({&owner: one, "policy_arns": [arn]}),
                json!({"policy_arns": [other_arn]}),
            )
            .except(&owner, OWNER),
        ]);
    }
    all
}

fn minio_cases() -> Vec<Case> {
    let [policy, other] = ["s3:GetObject", "s3:*"].map(|action| minio::allow(&[action], "@bucket1/*"));
    let public = |policy: &str| policy.replace(r#""Effect""#, r#""Principal":"*","Effect""#);
    let with_sid = |policy: &str| public(policy).replace(r#""Effect""#, r#""Sid":"Own","Effect""#);
    let in_days = |days: i64| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)).strftime("%FT%TZ").to_string()
    };
    let mut all = vec![
        case("minio_iam_user", json!({"name": "@"}), json!({"name": "@other", "disable_user": true})),
        case("minio_iam_group", json!({"name": "@"}), json!({"name": "@other", "disable_group": true})),
        case("minio_iam_policy", json!({"name": "@", "policy": policy}), json!({"name": "@other", "policy": other})),
        case(
            "minio_iam_group_policy",
            json!({"group": "@group1", "name": "@", "policy": policy}),
            json!({"name": "@other", "policy": other}),
        ),
        case(
            "minio_iam_service_account",
            json!({"target_user": "@user1", "policy": policy, "name": "a", "description": "a", "expiration": in_days(1)}),
            json!({"target_user": "@user2", "policy": other, "name": "b", "description": "b", "expiration": in_days(2), "disable_user": true}),
        ),
        case(
            "minio_accesskey",
            json!({"user": "@user1", "access_key": "@key", "policy": policy, "description": "a"}),
            json!({"user": "@user2", "access_key": "@other", "policy": other, "description": "b", "status": "disabled"}),
        ),
        case(
            "minio_s3_bucket",
            json!({"bucket": "@", "quota": 4096, "tags": {"a": "1"}}),
            json!({"bucket": "@other", "quota": 8192, "tags": {"b": "1"}}),
        )
        .except("acl", "It is drift only under `run`, which `minio::reading_back` tests.")
        .except("object_locking", "Only a new bucket could revert it. `minio::reading_back` tests the warning."),
        case(
            "minio_s3_bucket_policy",
            json!({"bucket": "@bucket1", "policy": public(&policy.replace("@bucket1", "@bucket*"))}),
            json!({"bucket": "@bucket2", "policy": public(&other)}),
        ),
        case(
            "minio_s3_bucket_policy_statement",
            json!({"bucket": "@bucket1", "policy": with_sid(&policy.replace("@bucket1", "@bucket*"))}),
            json!({"bucket": "@bucket2", "policy": with_sid(&other)}),
        ),
        case(
            "minio_s3_bucket_anonymous_access",
            json!({"bucket": "@bucket1", "access_type": "public-read"}),
            json!({"bucket": "@bucket2", "access_type": "public"}),
        ),
        case(
            "minio_s3_bucket_anonymous_access",
            json!({"bucket": "@bucket1", "policy": public(&policy)}),
            json!({"policy": public(&other)}),
        ),
        case(
            "minio_iam_group_user_attachment",
            json!({"group_name": "@group1", "user_name": "@user1"}),
            json!({"group_name": "@group2", "user_name": "@user2"}),
        ),
        case(
            "minio_iam_group_membership",
            json!({"name": "@", "group": "@group1", "users": ["@user1"]}),
            json!({"group": "@group2", "users": ["@user2"]}),
        ),
        case(
            "minio_iam_user_group_membership",
            json!({"user": "@user1", "groups": ["@group1"]}),
            json!({"user": "@user2", "groups": ["@group2"]}),
        ),
    ];
    for kind in ["user", "group"] {
        let [one, two, owner] = [format!("@{kind}1"), format!("@{kind}2"), format!("{kind}_name")];
        all.extend([
            case(
                &format!("minio_iam_{kind}_policy_attachment"),
                json!({&owner: one, "policy_name": "readonly"}),
                json!({&owner: two, "policy_name": "readwrite"}),
            ),
            case(
                &format!("minio_iam_{kind}_policy_attachments_exclusive"),
                json!({&owner: one, "policy_names": ["readonly"]}),
                json!({"policy_names": ["readwrite"]}),
            )
            .except(&owner, OWNER),
        ]);
    }
    all
}

/// The arguments that have neither a change nor a reason.
fn uncovered(declarations: &[Declaration], cases: &[Case]) -> Vec<String> {
    let mut missing = Vec::new();
    for Declaration { name, block, .. } in declarations {
        for argument in block.attributes.iter().filter(|one| is_set_by_users(one) && one.why_not_read_back.is_none()) {
            let paths = match argument.nested() {
                Some(inner) => inner.attributes.iter().map(|one| format!("{}.{}", argument.name, one.name)).collect(),
                None => vec![argument.name.to_owned()],
            };
            let is_covered = |path: &String| {
                let mut of_type = cases.iter().filter(|case| case.type_name == *name);
                of_type.any(|case| case.changes.get(path).is_some() || case.exempt.iter().any(|(one, _)| one == path))
            };
            missing.extend(paths.iter().filter(|path| !is_covered(path)).map(|path| format!("{name}.{path}")));
        }
    }
    missing
}

#[test]
fn every_argument_has_a_change_or_a_reason() {
    let (aws, policies): (Vec<_>, Vec<_>) =
        declarations(&AwsProvider::new(std::iter::empty().collect(), Default::default()))
            .into_iter()
            .partition(|one| steadyiam_catalog::type_names::is_iam(&one.name));
    assert_eq!(uncovered(&aws, &aws_cases()), [""; 0]);
    // The tests in `resource_policies` change each of these types' policy. Any other argument only says whose policy it
    // is.
    for one in &policies {
        let arguments =
            one.block.attributes.iter().filter(|one| is_set_by_users(one) && one.why_not_read_back.is_none());
        let mut others = arguments.filter(|one| !one.replaces && one.name != "key_id");
        assert!(others.all(|one| one.name.starts_with("policy")), "{}", one.name);
    }
    assert_eq!(uncovered(&declarations(&MinioProvider::new([], Default::default())), &minio_cases()), [""; 0]);

    let mut with_one_more = aws[0].clone();
    with_one_more.block.attributes.push(steadyiam_terraform::Field::<String>::new("new").optional(""));
    assert_eq!(uncovered(&[with_one_more], &aws_cases()), [format!("{}.new", aws[0].name)]);
}

struct Service<'a> {
    declarations: Vec<Declaration>,
    account: &'a str,
    /// A new provider, as each command of the CLI has.
    provider: &'a dyn Fn() -> Driver,
    /// Makes an object that a case refers to, from its kind and name.
    make: &'a dyn Fn(&str, &str),
    /// Makes the inline policies that a changed configuration lists but cannot create.
    prepare: &'a dyn Fn(&Value),
}

impl Service<'_> {
    fn run(&self, cases: &[Case]) {
        let referred = regex::Regex::new(r"case\d+(user|group|role|policy|bucket)\d").unwrap();
        let mut failures = Vec::new();
        for (index, Case { type_name, config, changes, .. }) in cases.iter().enumerate() {
            let text = json!([config, changes])
                .to_string()
                .replace('@', &format!("case{index}"))
                .replace("ACCOUNT", self.account);
            for (name, [kind]) in
                std::collections::BTreeSet::from_iter(referred.captures_iter(&text).map(|one| one.extract()))
            {
                (self.make)(kind, name);
            }
            let [config, changes]: [Value; 2] = serde_json::from_str(&text).unwrap();
            let mut state = (self.provider)().create(type_name, &config).ok();
            let edits = changes
                .as_object()
                .unwrap()
                .iter()
                .map(|(path, value)| (path.split('.').next().unwrap(), value.clone()));
            for (argument, value) in edits.chain(self.clearable(type_name, &config).map(|name| (name, Value::Null))) {
                let changed = and(&config, json!({argument: value}));
                let problem;
                (state, problem) = self.change_and_revert(&state.an_hour_later(), &config, &changed);
                failures.extend(problem.map(|problem| format!("{type_name}, {argument} = {value}: {problem}")));
            }
        }
        assert!(failures.is_empty(), "{failures:#?}");
    }

    /// The arguments in `config` that can also be taken away. A missing value is the drift that is easiest to overlook.
    fn clearable<'a>(&'a self, type_name: &'a str, config: &'a Value) -> impl Iterator<Item = &'a str> {
        let declaration = self.declarations.iter().find(|one| one.name == type_name).unwrap();
        let optional = declaration.block.attributes.iter().filter(|one| one.optional && !one.computed && !one.replaces);
        // MinIO cannot clear a key's name or description, and `access_type` cannot be left out alone.
        let stays =
            |name: &str| type_name.starts_with("minio") && ["name", "description", "access_type"].contains(&name);
        optional.map(|one| one.name).filter(move |name| config.get(name).is_some() && !stays(name))
    }

    /// Applies `changed` behind the state's back, and then `config`. Gives the resulting state, and what went wrong.
    fn change_and_revert(&self, state: &State, config: &Value, changed: &Value) -> (State, Option<&'static str>) {
        (self.prepare)(changed);
        (self.provider)().apply(state, changed).ok();
        let driver = (self.provider)();
        let found = driver.refresh(state).ok();
        if driver.plan(&found, config).ok().value == found.value {
            return (found, Some("the plan is empty"));
        }
        let reverted = (self.provider)().apply(&found, config).ok().an_hour_later();
        let driver = (self.provider)();
        let found = driver.refresh(&reverted).ok();
        let is_quiet = driver.plan(&found, config).ok().value == found.value;
        (found, (!is_quiet).then_some("one apply does not revert it"))
    }
}

#[test]
fn on_aws_each_change_shows_and_one_apply_reverts_it() {
    let cloud = faultless();
    let capital = |kind: &str| kind[..1].to_uppercase() + &kind[1..];
    let make = |kind: &str, name: &str| {
        let documents = [("AssumeRolePolicyDocument", &*trust_ec2()), ("PolicyDocument", &allow("s3:GetObject"))];
        let kind = capital(kind);
        cloud.iam(&format!("Create{kind}"), &[&[(&*format!("{kind}Name"), name)], &documents[..]].concat());
    };
    let prepare = |config: &Value| {
        for kind in ["user", "group", "role"].into_iter().filter(|_| config.get("policy_names").is_some()) {
            config[format!("{kind}_name")].as_str().inspect(|owner| put_inline(&cloud, &capital(kind), owner, "stray"));
        }
    };
    let declarations = declarations(&AwsProvider::new(std::iter::empty().collect(), Default::default()));
    let provider =
        || configured(&cloud, json!({"skip_credentials_validation": true, "skip_requesting_account_id": true}));
    Service { declarations, account: &cloud.account, provider: &provider, make: &make, prepare: &prepare }
        .run(&aws_cases());
}

#[test]
fn on_minio_each_change_shows_and_one_apply_reverts_it() {
    let server = Minio::start();
    let provider = || minio::provider(&server);
    let make = |kind: &str, name: &str| {
        let (type_name, argument) =
            if kind == "bucket" { ("minio_s3_bucket".to_owned(), kind) } else { (format!("minio_iam_{kind}"), "name") };
        provider().create(&type_name, &json!({argument: name})).ok();
    };
    let declarations = declarations(&MinioProvider::new([], Default::default()));
    Service { declarations, account: "", provider: &provider, make: &make, prepare: &|_| () }.run(&minio_cases());
}
