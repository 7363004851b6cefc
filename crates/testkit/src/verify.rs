//! Checks our assumptions about how IAM re-spells and lags, on an account. No other module of this crate can reach real
//! AWS.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use steadyiam_aws::AwsProvider;
use steadyiam_converge::settle::{WINDOW_VARIABLE, window};
use steadyiam_plugin::Instance;
use steadyiam_policy::{Policy, Service, same};

use crate::{Driver, Outcome, State, block_on};

const BETWEEN_READS: Duration = Duration::from_millis(250);
/// Reads can go back in time, so one fresh answer is not enough.
const FRESH_IN_A_ROW: usize = 5;
/// How much longer than the window a write is waited for, to tell lag from a rewrite.
const GRACE: Duration = Duration::from_secs(15);

/// One line of the report.
pub struct Finding {
    pub holds: bool,
    pub text: String,
}

struct Probe {
    type_name: &'static str,
    attribute: &'static str,
    service: Service,
    /// The policies to write, one after another, each with the assumption that it tests.
    documents: Vec<(&'static str, String)>,
}

/// The policies to try. They grant no permissions: the identity policies only deny, and the role with the trust
/// policies has no other policy.
fn probes(account: &str, partition: &str, secret: &str) -> [Probe; 2] {
    let document = |statements: Value| json!({"Version": "2012-10-17", "Statement": statements}).to_string();
    let deny = |action: Value, condition: Value| json!({"Effect": "Deny", "Action": action, "Resource": format!("arn:{partition}:s3:::{secret}/a+b%20é"), "Condition": condition});
    let tls = json!({"Bool": {"aws:SecureTransport": "false"}});
    let typed = json!({
        "Bool": {"AWS:securetransport": false}, "NumericLessThan": {"s3:max-keys": [10, "010", 1.50]}, "IpAddress": {"aws:SourceIp": ["192.0.2.1", "192.0.2.7/24"]},
        "DateLessThan": {"aws:CurrentTime": "2030-01-01T02:00:00.5+02:00"},
    });
    let identity = vec![
        ("A plain policy, with escapes", document(json!([deny(json!("s3:GetObject"), tls.clone())]))),
        (
            "Repeats, and the case of actions",
            document(json!([deny(json!(["S3:putobject", "s3:List*", "s3:List*"]), tls)])),
        ),
        ("Booleans, numbers, addresses and dates", document(json!([deny(json!(["s3:ListBucket"]), typed)]))),
    ];
    let trust = |sid: &str, principal: Value| json!({"Sid": sid, "Effect": "Allow", "Action": ["sts:AssumeRole"], "Principal": principal, "Condition": {"StringEquals": {"sts:ExternalId": [secret]}}});
    let services = json!({"Service": ["lambda.amazonaws.com", "ec2.amazonaws.com", "ecs.amazonaws.com"]});
    let trusts = vec![
        // This comes first, since moto takes a policy without a Version only on create.
        ("No Version", json!({"Statement": [trust("Unversioned", json!({"AWS": account}))]}).to_string()),
        ("An account id as a principal", document(json!([trust("", json!({"AWS": [account]}))]))),
        (
            "Several services, and a Sid",
            document(json!([trust("Services", services), trust("Own", json!({"AWS": account}))])),
        ),
    ];
    [
        Probe { type_name: "aws_iam_policy", attribute: "policy", service: Service::Identity, documents: identity },
        Probe {
            type_name: "aws_iam_role",
            attribute: "assume_role_policy",
            service: Service::Trust,
            documents: trusts,
        },
    ]
}

fn checked(outcome: Outcome) -> Result<State, String> {
    if outcome.errors.is_empty() { Ok(outcome.state) } else { Err(outcome.errors.join("\n")) }
}

struct Verifier<'a> {
    driver: Driver,
    provider: Arc<Instance<AwsProvider>>,
    window: Duration,
    interrupted: &'a AtomicBool,
}

impl Verifier<'_> {
    /// Reads a written policy back until it is fresh, and reports the lag. It reads through the data source, which
    /// gives the text as it is stored.
    fn watch(&self, probe: &Probe, state: &State, (assumption, written): &(&str, String)) -> Finding {
        let key = if probe.service == Service::Trust { "name" } else { "arn" };
        let (began, mut lag, mut fresh, mut last) = (Instant::now(), Duration::ZERO, 0, String::new());
        while fresh < FRESH_IN_A_ROW && lag < self.window + GRACE && !self.interrupted.load(Ordering::Relaxed) {
            let read = checked(self.driver.read_data(probe.type_name, &json!({key: state.value[key]})));
            last = read.map_or_else(|error| error, |read| read.text(probe.attribute).to_owned());
            let both = Policy::parse(written).ok().zip(Policy::parse(&last).ok());
            let is_fresh = both.is_some_and(|(written, read)| same(&written, &read, probe.service));
            fresh = if is_fresh { fresh + 1 } else { 0 };
            // The lag includes the first fresh read, since a read itself waits for an object that was just created.
            lag = if fresh <= 1 { began.elapsed() } else { lag };
            std::thread::sleep(BETWEEN_READS);
        }
        let found = match fresh {
            FRESH_IN_A_ROW if lag <= self.window => format!("read back as the same policy, within {lag:.1?}"),
            FRESH_IN_A_ROW => {
                format!("reads lagged for {lag:.1?}, past the window of {:?}. Raise {WINDOW_VARIABLE}", self.window)
            }
            _ => format!(
                "not read back as the same policy, so plans would not be empty.\n  Written: {written}\n  Read:    {last:?}"
            ),
        };
        Finding {
            holds: fresh == FRESH_IN_A_ROW && lag <= self.window,
            text: format!("{assumption} ({}): {found}", probe.type_name),
        }
    }

    fn probe(&self, probe: &Probe, name: &str, report: &mut dyn FnMut(Finding)) {
        let mut state = State::none(probe.type_name);
        for document in probe.documents.iter().take_while(|_| !self.interrupted.load(Ordering::Relaxed)) {
            let outcome = self.driver.apply(&state, &json!({"name": name, probe.attribute: document.1}));
            state = outcome.state.clone();
            report(match checked(outcome) {
                Ok(state) => self.watch(probe, &state, document),
                Err(error) => Finding { holds: false, text: format!("{} ({}): {error}", document.0, probe.type_name) },
            });
        }
        self.remove(&state, name, report);
    }

    fn remove(&self, state: &State, name: &str, report: &mut dyn FnMut(Finding)) {
        if let Err(error) = checked(self.driver.destroy(state)) {
            report(Finding { holds: false, text: format!("{} {name}* remains; delete it. {error}", state.type_name) });
        }
    }

    /// Gives a user, a group and a role one of everything, and compares the snapshot of them with single reads.
    fn bulk(&self, name: &str, [policy, trust]: [String; 2], made: &mut Vec<State>) -> Result<(), String> {
        let mut make = |type_name: &str, config: Value| {
            let outcome = self.driver.create(type_name, &config);
            made.push(outcome.state.clone());
            checked(outcome)
        };
        let arn = make("aws_iam_policy", json!({"name": name, "policy": policy}))?.value["arn"].clone();
        let mut config =
            json!({"name": name, "managed_policy_arns": [arn], "inline_policy": [{"name": "own", "policy": policy}]});
        make("aws_iam_group", config.clone())?;
        (config["permissions_boundary"], config["tags"]) = (arn, json!({"purpose": "trial"}));
        make("aws_iam_user", config.clone())?;
        (config["assume_role_policy"], config["description"], config["max_session_duration"]) =
            (trust.into(), "A trial".into(), 4000.into());
        make("aws_iam_role", config)?;
        make("aws_iam_user_group_membership", json!({"user": name, "groups": [name]}))?;
        let (client, began) = (self.provider.configured().ok_or("the provider is not configured")?, Instant::now());
        loop {
            let gaps = block_on(client.snapshot_differences(name)).map_err(|error| error.to_string())?;
            if gaps.is_empty() {
                return Ok(());
            }
            if began.elapsed() > self.window || self.interrupted.load(Ordering::Relaxed) {
                return Err(format!(
                    "it differs in {}, so it could hide drift. Set STEADYIAM_SNAPSHOT=off",
                    gaps.join(", ")
                ));
            }
            std::thread::sleep(BETWEEN_READS * 4);
        }
    }
}

/// Writes nothing unless the credentials in `environment` belong to `account`. It cleans up even when it is interrupted.
pub fn verify(
    environment: Vec<(String, String)>,
    account: &str,
    interrupted: &AtomicBool,
    report: &mut dyn FnMut(Finding),
) -> Result<(), String> {
    if account.len() != 12 || !account.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{account:?} is not an account id. Give the 12 digits of a sandbox account."));
    }
    let setting = environment.iter().rfind(|(name, _)| name == WINDOW_VARIABLE).filter(|(_, text)| !text.is_empty());
    let window = window(setting.map(|(_, text)| text.as_str())).map_err(|error| error.to_string())?;
    // Writes and the clean-up keep the default window, however short the window under test is.
    let environment = environment.into_iter().filter(|(name, _)| name != WINDOW_VARIABLE);
    let provider = Arc::new(Instance::new(AwsProvider::new(environment.collect(), Default::default())));
    let driver = Driver::sharing(provider.clone());
    checked(driver.configure(json!({"allowed_account_ids": [account]})))?;
    let partition = checked(driver.read_data("aws_partition", &json!({})))?;
    let (verifier, name) =
        (Verifier { driver, provider, window, interrupted }, format!("steadyiam-verify-{:016x}", fastrand::u64(..)));
    let probes = probes(account, partition.text("partition"), &name);
    probes.iter().for_each(|probe| verifier.probe(probe, &name, report));
    if !interrupted.load(Ordering::Relaxed) {
        let mut made = Vec::new();
        let gaps = verifier.bulk(&format!("{name}-bulk"), probes.map(|probe| probe.documents[0].1.clone()), &mut made);
        let found = gaps.as_ref().map_or_else(String::as_str, |()| "it agrees with single reads");
        report(Finding { holds: gaps.is_ok(), text: format!("The snapshot: {found}") });
        made.iter().rev().for_each(|state| verifier.remove(state, &name, report));
    }
    Ok(())
}
