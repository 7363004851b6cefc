//! Random small estates against every request, judged by a second, naive evaluator. A failure prints its seed.

use std::collections::BTreeMap;

use fastrand::Rng;
use steadyiam_access::{Decision, Entry, Estate, Finding, Inventory, Kind, Moment, Planned, PolicyFiles, Question};
use steadyiam_policy::access::Request;
use steadyiam_terraform::Object;

use super::*;

const KEY: &str = "arn:aws:kms:eu-west-1:111122223333:key/k";
const BUCKET: &str = "arn:aws:s3:::b";
const MFA: &str = "aws:MultiFactorAuthPresent";
const CALLERS: [&str; 3] =
    ["arn:aws:iam::111122223333:user/u", "arn:aws:iam::111122223333:role/r", "arn:aws:iam::444455556666:role/x"];
const REQUESTS: [(&str, &str); 7] = [
    ("s3:GetObject", "arn:aws:s3:::b/x"),
    ("s3:GetObject", "arn:aws:s3:::b/y"),
    ("s3:PutObject", "arn:aws:s3:::b/x"),
    ("s3:GetObject", "arn:aws:s3:::c/x"),
    ("s3:DeleteObject", "arn:aws:s3:::b/y"),
    ("kms:Decrypt", KEY),
    ("sts:AssumeRole", CALLERS[1]),
];
/// The policies of an estate: each caller's own, the group's, the first two callers' boundaries, one control policy, and the resources'.
const PARTS: [&str; 10] = ["u", "r", "x", "group", "u boundary", "r boundary", "control", "bucket", "key", "trust"];

type World = BTreeMap<&'static str, Vec<Value>>;

fn statements(random: &mut Rng, part: &str) -> Vec<Value> {
    let is_resource = ["bucket", "key", "trust"].contains(&part);
    let count = random.usize(usize::from(["key", "trust"].contains(&part))..3);
    let statement = |_| {
        let (actions, resources): (&[&str], &[&str]) = match part {
            "bucket" => (&["s3:*", "s3:GetObject", "s3:Put*"], &["arn:aws:s3:::b/*", "arn:aws:s3:::b/x"]),
            "key" => (&["kms:*", "kms:Decrypt"], &["*"]),
            "trust" => (&["sts:AssumeRole"], &["*"]),
            _ => (
                &["*", "s3:*", "s3:GetObject", "kms:Decrypt", "sts:AssumeRole"],
                &["*", "*", "arn:aws:s3:::b/*", "arn:aws:s3:::b/x"],
            ),
        };
        let effect = if random.u8(..4) == 0 || part == "control" { may_not } else { may };
        let mut statement = effect(random.choice(actions).unwrap(), random.choice(resources).unwrap());
        if is_resource {
            statement["Principal"] =
                json!({"AWS": random.choice([OWN, OWN, OTHER, "*", CALLERS[0], CALLERS[1], CALLERS[2]])});
        }
        if random.u8(..5) == 0 { when(statement, "Bool", MFA, "true") } else { statement }
    };
    (0..count).map(statement).collect()
}

fn fits(pattern: &Value, text: &str) -> bool {
    let (pattern, text) = (pattern.as_str().unwrap().to_lowercase(), text.to_lowercase());
    pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
}

/// Whether the request is allowed, by the IAM guide's flow chart. A caller that is not in `world` is taken to have an
/// identity policy that allows it.
fn allowed(world: &World, caller: &str, action: &str, resource: &str, has_mfa: bool) -> bool {
    let account = caller.split(':').nth(4).unwrap_or("");
    let any = |parts: &[&str], effect: &str, names: &[&str]| {
        parts.iter().filter_map(|part| world.get(part)).flatten().any(|one| {
            let is_named =
                one.get("Principal").is_none_or(|principal| names.iter().any(|name| principal["AWS"] == *name));
            one["Effect"] == effect
                && is_named
                && fits(&one["Action"], action)
                && fits(&one["Resource"], resource)
                && (has_mfa || one.get("Condition").is_none())
        })
    };
    let action_is = |start: &str| action.to_lowercase().starts_with(start);
    let governing = match () {
        () if resource.starts_with(&format!("{BUCKET}/")) && action_is("s3:") => "bucket",
        () if resource == KEY && action_is("kms:") => "key",
        () if resource == CALLERS[1] && action_is("sts:assumerole") => "trust",
        () => "",
    };
    let (own, boundary): (&[&str], &str) = match CALLERS.iter().position(|known| *known == caller) {
        Some(0) => (&["u", "group"], "u boundary"),
        Some(1) => (&["r"], "r boundary"),
        Some(_) => (&["x"], ""),
        None => (&[], ""),
    };
    let control = if account == OWN && !own.is_empty() { "control" } else { "" };
    let names = [caller, account, "*"];
    let within = world.get(boundary).is_none_or(Vec::is_empty) || any(&[boundary], "Allow", &[]);
    let by_identity = (own.is_empty() || any(own, "Allow", &[])) && within;
    let by_resource = |names: &[&str]| any(&[governing], "Allow", names);
    let is_granted = match governing {
        "" => by_identity,
        _ if account != OWN => by_identity && by_resource(&names),
        _ => {
            let directly = by_resource(&["*"]) || (by_resource(&[caller]) && (within || caller.contains(":user/")));
            directly || (by_identity && (governing == "bucket" || by_resource(&names)))
        }
    };
    is_granted && !any(&[own, &[boundary, control, governing]].concat(), "Deny", &names)
}

/// Each resource's type, account and values.
fn resources(world: &World) -> Vec<(&'static str, &'static str, Value)> {
    let text = |part: &str| document(json!(world[part]));
    let unless_empty = |part: &str, values: Value| if world[part].is_empty() { NONE } else { values };
    let boundary = |part: &str| unless_empty(part, json!(iam(&format!("policy/{part}"))));
    let own = |kind: &str, holder: &str, part: &str| {
        unless_empty(part, json!({kind: holder, "name": "own", "policy": text(part)}))
    };
    vec![
        ("aws_iam_user", OWN, and(&named("user", "u"), json!({"permissions_boundary": boundary("u boundary")}))),
        (
            "aws_iam_role",
            OWN,
            and(
                &named("role", "r"),
                json!({"permissions_boundary": boundary("r boundary"), "assume_role_policy": text("trust")}),
            ),
        ),
        ("aws_iam_role", OTHER, json!({"name": "x", "arn": CALLERS[2]})),
        ("aws_iam_group", OWN, named("group", "g")),
        ("aws_iam_user_group_membership", OWN, json!({"user": "u", "groups": ["g"]})),
        ("aws_iam_user_policy", OWN, own("user", "u", "u")),
        ("aws_iam_role_policy", OWN, own("role", "r", "r")),
        ("aws_iam_role_policy", OTHER, own("role", "x", "x")),
        ("aws_iam_group_policy", OWN, own("group", "g", "group")),
        (
            "aws_iam_policy",
            OWN,
            unless_empty(
                "u boundary",
                and(&policy("u boundary", json!(world["u boundary"])), json!({"attachment_count": 0})),
            ),
        ),
        (
            "aws_iam_policy",
            OWN,
            unless_empty(
                "r boundary",
                and(&policy("r boundary", json!(world["r boundary"])), json!({"attachment_count": 0})),
            ),
        ),
        ("aws_organizations_policy", OTHER, json!({"id": "p-1", "name": "c", "content": text("control")})),
        ("aws_organizations_policy_attachment", OTHER, json!({"policy_id": "p-1", "target_id": OWN})),
        ("aws_s3_bucket", OWN, json!({"bucket": "b"})),
        ("aws_s3_bucket_policy", OWN, unless_empty("bucket", json!({"bucket": "b", "policy": text("bucket")}))),
        ("aws_kms_key", OWN, json!({"id": "k", "arn": KEY, "policy": text("key")})),
    ]
}

fn estates(worlds: &[World; 2]) -> [Estate; 2] {
    let mut inventory = Inventory::default();
    let object = |values: &Value| Object::from_value(values.clone().into());
    for (at, ((type_name, account, old), (.., new))) in
        resources(&worlds[0]).into_iter().zip(resources(&worlds[1])).enumerate()
    {
        let planned = match object(&new) {
            _ if old == new => Planned::Kept,
            None => Planned::Deleted,
            Some(new) if old.is_null() => Planned::Created(new),
            Some(new) => Planned::Updated(new),
        };
        let (address, no) = (format!("{type_name}.r{at}"), |_: &str| false);
        let (partition, region, now) = ("aws", "eu-west-1", object(&old));
        let is_data = false;
        inventory.add(&Entry {
            address: &address,
            type_name,
            is_data,
            account,
            partition,
            region,
            now,
            stored: None,
            planned,
            is_by_steadyiam: false,
            is_imported: false,
            is_configured: &no,
            is_sensitive: &no,
        });
    }
    [Moment::Before, Moment::After].map(|moment| Estate::at(moment, &inventory))
}

/// Whether the finding is about the caller, the resource, or the caller's account.
fn covers(finding: &Finding, caller: &str, resource: &str) -> bool {
    let is_about = |about: &String| resource.starts_with(about.as_str()) || (about == OWN && caller.contains(OWN));
    finding.principals.iter().any(|principal| principal == caller) || finding.resources.iter().any(is_about)
}

#[test]
fn findings_and_can_agree_with_every_request() {
    let (mut changes, mut examples) = ([0; 2], 0);
    for seed in (0..200).chain([798]) {
        let random = &mut Rng::with_seed(seed);
        let old = World::from_iter(PARTS.map(|part| (part, statements(random, part))));
        let mut new = old.clone();
        for part in random.choose_multiple(PARTS, 1 + seed as usize % 3) {
            new.insert(part, statements(random, part));
        }
        let worlds = [old, new];
        let estates = estates(&worlds);
        let findings = steadyiam_access::review(
            &estates[0],
            &estates[1],
            Moment::After,
            &Default::default(),
            &steadyiam_access::OutlineCache::at(0),
        );
        let said =
            Vec::from_iter(findings.iter().map(|one| format!("{} {:?}", one.summary(Moment::After), one.example)));
        let context = || format!("seed {seed}: {said:#?}\n{}", json!(worlds));
        assert!(findings.iter().all(|one| one.kind != Kind::Unknown), "{}", context());
        for (caller, (action, resource), has_mfa) in (0..42).map(|n| (CALLERS[n % 3], REQUESTS[n / 3 % 7], n >= 21)) {
            let given = BTreeMap::from_iter(has_mfa.then(|| (MFA.to_owned(), vec!["true".to_owned()])));
            let question = Question {
                action: action.to_owned(),
                resource: resource.to_owned(),
                context: given,
                is_exact: true,
                owner: None,
            };
            let [before, after] = [0, 1].map(|at| {
                let expected = allowed(&worlds[at], caller, action, resource, has_mfa);
                let found = PolicyFiles::default().can(Some(&estates[at]), caller, &question).unwrap().decision;
                assert_eq!(
                    (found == Decision::Allowed, found == Decision::Depends),
                    (expected, false),
                    "{caller} {action} {resource} {has_mfa} at {at}, {}",
                    context()
                );
                expected
            });
            if before != after {
                let is_told = |one: &Finding| {
                    covers(one, caller, resource) && matches!(one.kind, Kind::Loss | Kind::Lockout) == before
                };
                assert!(
                    findings.iter().any(is_told),
                    "{caller} {action} {resource} {has_mfa} was {before}, {}",
                    context()
                );
                changes[usize::from(before)] += 1;
            }
        }
        for (finding, request) in findings.iter().filter_map(|one| Some((one, one.example.as_ref()?))) {
            // The example for a control policy, or for a policy that nobody holds, has no caller.
            let Request { principal: Some(caller), action, resource, context: keys } = request else { continue };
            let has_mfa = keys.get(MFA).is_some_and(|value| value.values() == ["true"]);
            // A caller in our account that is not in view may have any identity policy, so its example cannot be
            // checked.
            if CALLERS.contains(&caller.as_str()) || !caller.contains(OWN) {
                let is_loss = matches!(finding.kind, Kind::Loss | Kind::Lockout);
                let found = [0, 1].map(|at| allowed(&worlds[at], caller, action, resource, has_mfa));
                assert_eq!(found, [is_loss, !is_loss], "{request:?}, {}", context());
                examples += 1;
            }
        }
    }
    assert!(changes.iter().all(|count| *count > 150) && examples > 150, "{changes:?} {examples}");
}
