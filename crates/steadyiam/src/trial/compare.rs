//! Whether two plans do the same. Pure.
//!
//! Both plans come from one configuration and one state. So if only stock leaves a value unknown, the cause is a
//! resource that only stock changes. The unknown value is noise if some such change is noise, and no change that it can
//! depend on is real.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use steadyiam_terraform::address::without_keys;
use steadyiam_terraform::plan::{ActionInvocation, Plan};

use super::difference::{Cause, Difference, Kind, Noise, Reason};
use super::items::{Item, ItemKind, Items};
use super::pair::{Pair, Verdict};
use super::values::PlanContext;

#[derive(Default)]
pub(super) struct Comparison {
    pub(super) differences: Vec<Difference>,
    pub(super) noise: Vec<Noise>,
    /// How many resources either plan has.
    pub(super) resources: usize,
}

/// The resource blocks whose changes can leave other values unknown in stock's plan alone, by their verdict.
#[derive(Default)]
struct Delays {
    noisy: BTreeSet<String>,
    waiting: BTreeSet<String>,
    real: BTreeSet<String>,
}

impl Delays {
    fn of(verdicts: &[(&str, Verdict)], stock: &Items<'_>) -> Self {
        let mut delays = Self::default();
        for (address, verdict) in verdicts {
            let Some(item) = stock.all.get(*address).filter(|item| item.kind != ItemKind::Output && !item.is_idle())
            else {
                continue;
            };
            let set = match verdict {
                Verdict::Same => continue,
                Verdict::Noise(_) => &mut delays.noisy,
                Verdict::Waiting(_) => &mut delays.waiting,
                Verdict::Different(differences) if holds_back(item, differences) => &mut delays.real,
                Verdict::Different(_) => continue,
            };
            set.insert(without_keys(address));
        }
        delays
    }

    /// Whether noise can have left a value of `item` unknown, and whether a real difference can have.
    fn reach(&self, item: &Item<'_>) -> (bool, bool) {
        // The plan gives dependencies only for resources that are in the state. Any other may depend on everything.
        let reaches = |set: &BTreeSet<String>| match item.depends_on {
            Some(blocks) => blocks.iter().any(|block| set.contains(block)),
            None => !set.is_empty(),
        };
        (!self.noisy.is_empty() && (reaches(&self.noisy) || reaches(&self.waiting)), reaches(&self.real))
    }
}

/// Whether stock's side of these differences can defer a read or leave a value unknown.
fn holds_back(stock: &Item<'_>, differences: &[Difference]) -> bool {
    let has_unknowns = stock.after.iter().flat_map(|after| after.iter()).any(|(_, value)| !value.is_known());
    has_unknowns || differences.iter().any(|one| one.kind == Kind::Action)
}

/// `partition` is the AWS partition, if the whole stack is in one.
pub(super) fn compare(stock_plan: &Plan<Json>, our_plan: &Plan<Json>, partition: Option<&str>) -> Comparison {
    let stock = Items::of(stock_plan);
    let ours = Items::of(our_plan);
    let timestamps =
        stock_plan.timestamp.as_deref().zip(our_plan.timestamp.as_deref()).filter(|(from, _)| !from.is_empty());
    let mut context = PlanContext { partition, timestamps, spellings: BTreeSet::new() };
    context.spellings = spellings(&stock, &ours, &context);

    let addresses = BTreeSet::from_iter(stock.all.keys().chain(ours.all.keys()).map(String::as_str));
    let verdict = |address: &str| match (stock.all.get(address), ours.all.get(address)) {
        (Some(stock), Some(ours)) => Pair { address, stock, ours, context: &context }.verdict(),
        (stocks, our) => {
            let words = |item: Option<&Item<'_>>, side: &Items<'_>| match item {
                Some(item) if item.only("read") => "read during the apply".to_owned(),
                Some(item) => item.action_words(),
                None if side.read.contains(address) => "read now".to_owned(),
                None => "does not have it".to_owned(),
            };
            let differences =
                vec![Difference::new(Kind::Action, Some(address), words(stocks, &stock), words(our, &ours))];
            let is_deferred = stocks.is_some_and(|item| item.only("read")) && ours.read.contains(address);
            if is_deferred { Verdict::Waiting(differences) } else { Verdict::Different(differences) }
        }
    };
    let verdicts = Vec::from_iter(addresses.iter().map(|address| (*address, verdict(address))));
    let delays = Delays::of(&verdicts, &stock);

    let is_resource = |address: &&&str| {
        stock.all.get(**address).or(ours.all.get(**address)).is_some_and(|item| item.kind == ItemKind::Resource)
    };
    let mut comparison =
        Comparison { resources: addresses.iter().filter(is_resource).count(), ..Comparison::default() };
    for (address, verdict) in verdicts {
        let noise = |cause| Noise { address: address.to_owned(), cause };
        match verdict {
            Verdict::Same => {}
            Verdict::Noise(cause) => comparison.noise.push(noise(cause)),
            Verdict::Different(differences) => comparison.differences.extend(differences),
            Verdict::Waiting(differences) => match delays.reach(&stock.all[address]) {
                (true, false) => comparison.noise.push(noise(Cause::KnockOn)),
                (_, is_real) => {
                    let reason = is_real.then_some(Reason::KnockOn);
                    comparison.differences.extend(differences.into_iter().map(|one| one.because(reason)));
                }
            },
        }
    }
    comparison.differences.extend(checks(stock_plan, our_plan).chain(actions(stock_plan, our_plan)));
    comparison
}

fn spellings(stock: &Items<'_>, ours: &Items<'_>, context: &PlanContext<'_>) -> BTreeSet<(String, String)> {
    let mut found = BTreeSet::new();
    for (stock, ours) in stock.all.iter().filter_map(|(address, stock)| Some((stock, ours.all.get(address)?))) {
        let Some((spec, (stock, ours))) = ours.spec().zip(stock.after.as_ref().zip(ours.after.as_ref())) else {
            continue;
        };
        let our_policies = spec.policies_in(ours);
        for stocks in spec.policies_in(stock) {
            let our = our_policies.iter().find(|our| our.path == stocks.path).and_then(|our| our.value.as_str());
            let slot = spec.policies.iter().find(|slot| slot.top_level() == stocks.attribute);
            if let Some((slot, (stock, ours))) = slot.zip(stocks.value.as_str().zip(our))
                && stock != ours
                && context.is_same_policy(slot, stock, ours)
            {
                found.insert((stock.to_owned(), ours.to_owned()));
            }
        }
    }
    found
}

/// The `check` blocks whose results differ. A failed one does not fail the plan, so it shows nowhere else. One that
/// waits for the apply may still come out either way, and is skipped.
fn checks<'p>(stock: &'p Plan<Json>, ours: &'p Plan<Json>) -> impl Iterator<Item = Difference> + 'p {
    stock.checks.iter().filter(|stock| stock.status != "unknown").filter_map(|stock| {
        let address = &stock.address.to_display;
        let ours = ours.checks.iter().find(|ours| ours.address.to_display == *address)?;
        let words = |status: &str| format!("its conditions: {status}");
        let is_other = ours.status != stock.status
            && [ours, stock].iter().any(|one| one.status == "fail" || one.status == "error");
        is_other.then(|| Difference::new(Kind::Apply, Some(address), words(&stock.status), words(&ours.status)))
    })
}

/// The `action` blocks that the plans invoke differently. Even an update that is only noise triggers them.
fn actions<'p>(stock: &'p Plan<Json>, ours: &'p Plan<Json>) -> impl Iterator<Item = Difference> + 'p {
    let addresses = BTreeSet::from_iter(
        [stock, ours].into_iter().flat_map(|plan| &plan.action_invocations).map(|one| &one.address),
    );
    addresses.into_iter().filter_map(move |address| {
        let [stock, ours] = [stock, ours].map(|plan| {
            let text = |one: &ActionInvocation| format!("{} {}", one.lifecycle_action_trigger, one.config_values);
            let mut all =
                Vec::from_iter(plan.action_invocations.iter().filter(|one| one.address == *address).map(text));
            all.sort();
            all
        });
        let other = if stock.len() == ours.len() { ", with other values" } else { "" };
        let words = (format!("invocations: {}", stock.len()), format!("invocations: {}{other}", ours.len()));
        (stock != ours).then(|| Difference::new(Kind::Action, Some(address), words.0, words.1))
    })
}
