//! Works a case out into configurations, commands and expectations. Nothing here runs anything.

use std::collections::BTreeSet;
use std::fmt;

use super::case::{Apply, Case, Change, Pick, Step};
use super::config::{Config, Holder, Way};
use super::grant::{Document, Fact, Grant, Platform, Set};
use super::hcl::{ACCOUNTS, Resource, Writer};
use super::oracle::{Expected, History};
use super::{edit, rules};

/// The file that the provisioner of a failing or killed apply creates when its turn has come.
pub(super) const GATE_REACHED: &str = "gate-reached";

#[derive(Clone, PartialEq)]
pub(super) struct Script(pub(super) Vec<Stage>);

#[derive(Clone, PartialEq)]
pub(super) struct Stage {
    /// What was edited, in each account.
    pub(super) changes: [Vec<Change>; 2],
    pub(super) blocks: Vec<String>,
    pub(super) apply: Apply,
    pub(super) targets: BTreeSet<String>,
    /// The addresses for `-replace`.
    pub(super) replaced: Vec<String>,
    /// A targeted apply can leave two resources at odds, or miss a holder that blocks a delete. It may then refuse.
    pub(super) may_refuse: bool,
    /// The grants to make by hand after the apply, each with the index of its account.
    pub(super) by_hand: Vec<(usize, Fact)>,
    /// What the accounts must hold after a full apply. Whatever is not listed must be absent.
    pub(super) expectations: Vec<Expectation>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Expectation {
    pub(super) account: usize,
    pub(super) fact: Fact,
    /// `None` for an object or its path.
    pub(super) grant: Option<Grant>,
    pub(super) expected: Expected,
    /// Whether a shared set would show the fact as drift, if it is present and not wanted.
    pub(super) is_watched: bool,
}

impl Script {
    pub(super) fn of(case: &Case, platform: Platform) -> Self {
        let mut histories = ACCOUNTS.map(|_| History::new(platform));
        let mut stages = Vec::new();
        for (number, step) in case.steps.iter().enumerate() {
            let apply = possible_apply(step.apply, &histories);
            let [(a, in_a), (b, in_b)] = [0, 1].map(|account| edited(step, account, &histories[account], apply));
            let configs = [a, b];
            let mut stage =
                Stage { changes: [in_a, in_b], ..Stage::new(number, &configs, &histories, apply, step.reach) };
            for (account, (config, history)) in configs.into_iter().zip(&mut histories).enumerate() {
                if number == 0 {
                    for grant in case.by_hand.iter().filter_map(|&pick| unowned_grant(&config, pick)) {
                        let document = grant.has_document(platform).then_some(Document::ByHand);
                        if history.strays.insert(grant, Expected::Present(document)).is_none() {
                            stage.by_hand.push((account, config.fact(grant)));
                        }
                    }
                }
                if apply.is_full() {
                    stage.expectations.extend(expectations(account, &config, history));
                }
                history.record(config, apply);
            }
            stages.push(stage);
        }
        Self(stages)
    }

    pub(super) fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }
}

/// `apply`, or another in its place where the platform or an unfinished edit rules it out.
fn possible_apply(apply: Apply, histories: &[History; 2]) -> Apply {
    // MinIO has no fault proxy that could deny a call.
    let is_minio = histories[0].latest().platform == Platform::Minio;
    let apply = if is_minio && apply == Apply::Denied { Apply::Failing } else { apply };
    if histories.iter().all(|history| rules::allow(&unedited(history), history, apply)) { apply } else { Apply::Full }
}

fn unedited(history: &History) -> Config {
    let mut config = history.latest().clone();
    config.replaced.clear();
    rules::complete(&mut config, history);
    config
}

/// One account's configuration after the step's edits, and the changes that found a subject.
fn edited(step: &Step, account: usize, history: &History, apply: Apply) -> (Config, Vec<Change>) {
    let (mut config, mut changes) = (unedited(history), Vec::new());
    for &edit in step.edits.iter().filter(|edit| edit.accounts.contains(&account)) {
        if let Some(edited) = edit::make(edit, &config, history, apply) {
            config = edited;
            changes.push(edit.change);
        }
    }
    (config, changes)
}

fn unowned_grant(config: &Config, pick: Pick) -> Option<Grant> {
    let suits = |&grant: &Grant| {
        let has_a_say =
            |holder: &Holder| holder.is_whole_set() || holder.way == Way::Shared || holder.grants.contains(&grant);
        !matches!(grant, Grant::CustomPolicy | Grant::BucketPolicy { .. } | Grant::InProfile { .. })
            && !grant.attaches_custom_policy()
            && config.declares_entities_of(grant)
            && !config.holders_around(grant).any(has_a_say)
    };
    config.possible_grants().into_iter().filter(suits).min_by_key(|grant| pick.rank(grant))
}

fn expectations(account: usize, config: &Config, history: &History) -> Vec<Expectation> {
    let grants = &history.grants() | &config.wanted();
    let grants = grants.into_iter().filter(|&grant| config.declares_entities_of(grant)).map(|grant| Expectation {
        account,
        fact: config.fact(grant),
        grant: Some(grant),
        expected: history.expected(config, grant),
        is_watched: config.holders_around(grant).any(|holder| holder.way == Way::Shared),
    });
    let mut expectations: Vec<Expectation> = grants.collect();

    let has_shared_set = config.holders.iter().any(|holder| holder.way == Way::Shared);
    let mut expect = |fact, expected| {
        if expectations.iter().all(|other| other.fact != fact) {
            expectations.push(Expectation { account, fact, grant: None, expected, is_watched: has_shared_set });
        }
    };
    for name in config.names() {
        expect(Fact::Exists(name), Expected::Present(None));
    }
    for name in history.configs.iter().flat_map(Config::names) {
        expect(Fact::Exists(name), if history.killed { Expected::AbsentOrNamed } else { Expected::Absent });
    }
    for entity in config.entities.values() {
        if let Some(path) = entity.path.clone() {
            expect(Fact::Path { of: entity.name.clone(), path }, Expected::Present(None));
        }
    }
    expectations
}

impl Stage {
    fn new(number: usize, configs: &[Config; 2], histories: &[History; 2], apply: Apply, reach: Pick) -> Self {
        let mut gate = matches!(apply, Apply::Failing | Apply::Killed).then(|| gate(number, apply));
        let (mut blocks, mut targets, mut may_refuse) = (Vec::new(), BTreeSet::new(), false);
        let mut replaced = Vec::new();
        for (account, (config, history)) in configs.iter().zip(histories).enumerate() {
            let writer = Writer { config, account };
            let mut resources = writer.entities();
            if let Some(gate) = &mut gate {
                gate.depends_on.extend(resources.iter().map(|entity| entity.address.clone()));
            }
            for (holder, mut resource) in writer.holders() {
                match &mut gate {
                    Some(gate) if is_held_back(holder, config, reach) => {
                        resource.depends_on.push(gate.address.clone());
                    }
                    Some(gate) if !refers_to_a_holder(holder) => gate.depends_on.push(resource.address.clone()),
                    _ => {}
                }
                resources.push(resource);
            }
            blocks.extend(resources.iter().map(Resource::text));
            blocks.extend(
                writer.moves().iter().map(|[from, to]| format!("moved {{\n  from = {from}\n  to = {to}\n}}\n")),
            );
            replaced.extend(writer.replaced());
            if apply == Apply::Targeted {
                targets.extend(writer.replaced());
                may_refuse |= !history.may_delete(config).is_empty();
                targets.extend(some_changes(&writer, history, reach));
                may_refuse |= history.configs.iter().any(|earlier| may_be_at_odds(config, earlier));
            }
        }
        blocks.extend(gate.map(|gate| gate.text()));
        if apply == Apply::Targeted && targets.is_empty() {
            // Without a target the apply would be a full one.
            targets.insert("terraform_data.nothing".to_owned());
        }
        Self {
            changes: Default::default(),
            blocks,
            apply,
            targets,
            replaced,
            may_refuse,
            by_hand: Vec::new(),
            expectations: Vec::new(),
        }
    }

    /// The arguments of the CLI, for each command.
    pub(super) fn commands(&self) -> Vec<Vec<String>> {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let with_options = |line| {
            let targets = self.targets.iter().map(|target| format!("-target={target}"));
            let replaced = self.replaced.iter().map(|address| format!("-replace={address}"));
            words(line).into_iter().chain(targets).chain(replaced).collect()
        };
        match self.apply {
            Apply::FromSavedPlan => {
                vec![with_options("plan -no-color -out=saved.tfplan"), words("apply -no-color saved.tfplan")]
            }
            // With `-parallelism=1`, the CLI cannot be writing the state file while the provisioner runs.
            Apply::Killed => vec![with_options("apply -no-color -auto-approve -parallelism=1")],
            _ => vec![with_options("apply -no-color -auto-approve")],
        }
    }
}

/// The resource at which an apply fails, or waits to be killed.
fn gate(number: usize, apply: Apply) -> Resource {
    let then = if apply == Apply::Killed { "sleep 600" } else { "exit 1" };
    let provisioner = format!("provisioner \"local-exec\" {{ command = \"touch {GATE_REACHED}; {then}\" }}");
    Resource { address: format!("terraform_data.gate{number}"), lines: vec![provisioner], depends_on: Vec::new() }
}

/// Whether the apply is to end before it creates or updates `holder`.
fn is_held_back(holder: &Holder, config: &Config, reach: Pick) -> bool {
    // An AWS policy cannot wait for the gate: an entity's `managed_policy_arns` can refer to it, and the gate waits for
    // the entities.
    let is_aws_policy = (config.platform, holder.set) == (Platform::Aws, Set::CustomPolicy);
    !is_aws_policy && reach.takes((holder.set, holder.way))
}

/// Whether `holder` refers to another holder. If so the gate cannot wait for it, since the other may wait for the gate.
fn refers_to_a_holder(holder: &Holder) -> bool {
    holder.only_lists() || holder.grants.iter().any(|grant| grant.attaches_custom_policy())
}

/// The addresses for `-target`: about half of the resources that are new, edited or dropped, and both ends of each
/// `moved` block, as the CLI requires.
fn some_changes(writer: &Writer<'_>, history: &History, reach: Pick) -> Vec<String> {
    let resources = |writer: &Writer<'_>| {
        let entities = writer.config.entities.keys().map(|id| reach.takes(id)).zip(writer.entities());
        let holders = writer.holders().into_iter();
        let holders = holders.map(|(holder, resource)| (reach.takes((holder.set, holder.way, holder.id)), resource));
        entities.chain(holders).collect::<Vec<_>>()
    };
    let (before, now) = (resources(&Writer { config: &history.configs[0], ..*writer }), resources(writer));
    let changed = before.iter().chain(&now).filter(|resource| !(before.contains(resource) && now.contains(resource)));
    let taken = changed.filter(|(is_taken, _)| *is_taken).map(|(_, resource)| resource.address.clone());
    taken.chain(writer.moves().into_iter().flatten()).collect()
}

fn may_be_at_odds(config: &Config, earlier: &Config) -> bool {
    let owners = |config: &Config| {
        let holders = config.holders.iter();
        holders
            .filter(|holder| holder.is_whole_set() || matches!(holder.set, Set::PolicyOf(_)))
            .cloned()
            .collect::<Vec<_>>()
    };
    owners(config) != owners(earlier) || config.documents != earlier.documents
}

/// Each configuration as its difference from the one before, and the commands.
impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut before: &[String] = &[];
        for (number, stage) in self.0.iter().enumerate() {
            let [in_a, in_b] = &stage.changes;
            writeln!(f, "# Step {number}: {:?}, after {in_a:?} in a and {in_b:?} in b", stage.apply)?;
            for (sign, these, those) in [('-', before, &stage.blocks[..]), ('+', &stage.blocks[..], before)] {
                for line in these.iter().filter(|block| !those.contains(block)).flat_map(|block| block.lines()) {
                    writeln!(f, "{sign} {line}")?;
                }
            }
            for command in stage.commands() {
                writeln!(f, "$ {}", command.join(" "))?;
            }
            for (account, fact) in &stage.by_hand {
                writeln!(f, "By hand, in {}: {fact:?}", ACCOUNTS[*account])?;
            }
            before = &stage.blocks;
        }
        Ok(())
    }
}
