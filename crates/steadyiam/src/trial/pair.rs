//! What the two plans do to one resource, data source or output, taken by itself. Pure.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use steadyiam_catalog::{PolicySlot, Style};
use steadyiam_policy::{Dialect, Policy, access};
use steadyiam_terraform::{ID, Object, Value};

use super::difference::{Cause, Difference, Kind, Reason};
use super::items::{Item, ItemKind};
use super::values::{Mismatch, PlanContext, Rules};
use crate::render::verdict_words;

const TAGS: &str = "tags";
/// A resource's own tags together with the provider block's default tags.
const ALL_TAGS: &str = "tags_all";

pub(super) enum Verdict {
    Same,
    Noise(Cause),
    /// Stock leaves values unknown that come from other resources. That is noise if only noise delays them, and
    /// otherwise it is these differences.
    Waiting(Vec<Difference>),
    Different(Vec<Difference>),
}

pub(super) struct Pair<'a> {
    pub(super) address: &'a str,
    pub(super) stock: &'a Item<'a>,
    pub(super) ours: &'a Item<'a>,
    pub(super) context: &'a PlanContext<'a>,
}

/// How the two plans differ on one attribute: in the value that they read, and in the value that they plan.
struct Attribute<'a> {
    name: &'a str,
    before: Mismatch,
    after: Mismatch,
}

/// Says what kind of value this is, and nothing of its content.
fn shape(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Unknown => "a value known after apply".to_owned(),
        _ if !value.is_known() => "a value partly known after apply".to_owned(),
        Value::List(items) => format!("a list of {}", items.len()),
        Value::Map(members) => format!("a map of {}", members.len()),
        _ => "a value".to_owned(),
    }
}

impl<'a> Pair<'a> {
    pub(super) fn verdict(&self) -> Verdict {
        let attributes = self.attributes();
        let Self { stock, ours, .. } = self;
        let real =
            attributes.iter().filter(|one| one.before.real || one.after.real).map(|one| self.value_difference(one));
        let real = Vec::from_iter(real.chain(self.exposed()));
        // The attributes that only stock changes show what kind of noise there is, if any.
        let changed = attributes.iter().filter(|one| stock.changes(one.name) && !ours.changes(one.name));
        let changed = changed.fold(Mismatch::default(), |all, one| all.and(one.before).and(one.after));
        let noise = [(changed.spelling, Cause::Spelling), (changed.empty, Cause::Empty)];
        let noise = noise.into_iter().find_map(|(applies, cause)| applies.then_some(cause));
        let open = Vec::from_iter(attributes.iter().filter(|one| one.after.open && !one.after.real));
        let is_waiting = open.iter().any(|one| ours.can_refer(one.name));
        let is_only_noise = real.is_empty() && (noise.is_some() || is_waiting);

        let is_same_action = stock.actions == ours.actions;
        let is_spared = ours.is_idle() && (stock.only("update") || stock.kind == ItemKind::Output);
        let is_same_route = (stock.moved_from, stock.importing) == (ours.moved_from, ours.importing);
        let action = || Difference::new(Kind::Action, Some(self.address), stock.action_words(), ours.action_words());
        if !is_same_route || !(is_same_action || (is_spared && is_only_noise)) {
            let is_for_noise = is_only_noise && stock.replaces() && ours.is_idle();
            let reason = real.iter().find_map(|one| one.reason).or(is_for_noise.then_some(Reason::ReplacedForNoise));
            return Verdict::Different([action().because(reason)].into_iter().chain(real).collect());
        }
        if !real.is_empty() {
            return Verdict::Different(real);
        }
        let opened = open.iter().map(|one| self.value_difference(one));
        match noise {
            _ if is_waiting => Verdict::Waiting((!is_same_action).then(action).into_iter().chain(opened).collect()),
            // Stock's update leaves some computed attributes unknown, whatever its cause. Those belong to the noise.
            Some(cause) if stock.only("update") || !is_same_action => Verdict::Noise(cause),
            _ if open.is_empty() => Verdict::Same,
            _ => Verdict::Different(opened.collect()),
        }
    }

    fn slots(&self, attribute: &str) -> Vec<&'static PolicySlot> {
        let objects = || [self.stock, self.ours].into_iter().flat_map(|item| item.before.iter().chain(&item.after));
        let all = self.ours.spec().into_iter().flat_map(|spec| &spec.policies);
        all.filter(|slot| slot.top_level() == attribute && objects().all(|object| slot.applies_to(object))).collect()
    }

    fn attributes(&self) -> Vec<Attribute<'a>> {
        let Self { stock, ours, context, .. } = *self;
        let objects = [stock, ours].into_iter().flat_map(|item| item.before.iter().chain(&item.after));
        let names = BTreeSet::from_iter(objects.flat_map(Object::iter).map(|(name, _)| name));
        let attribute = |name: &'a str| {
            let slots = self.slots(name);
            let is_kept = !ours.changes(name);
            let is_local = ours.kind != ItemKind::Resource;
            let planned = Rules {
                context,
                slots: &slots,
                is_kept,
                is_local,
                is_unwritten: is_kept && (is_local || !stock.changes(name)),
                lists_grants: ours
                    .spec()
                    .is_some_and(|spec| spec.owns.iter().any(|one| one.can_mirror() && one.attribute() == name)),
            };
            let found = Rules { is_kept: true, is_unwritten: true, ..planned };
            // If only one plan has an object, the actions differ, and that is reported instead.
            let mismatch = |rules: Rules<'_>, stock: &Option<Object>, ours: &Option<Object>| match (stock, ours) {
                (Some(stock), Some(ours)) => rules.mismatch(name, stock.value(name), ours.value(name)),
                _ => Mismatch::default(),
            };
            let before = Some(mismatch(found, &stock.before, &ours.before))
                .filter(|mismatch| !(mismatch.real && self.found_same_tags(name)));
            let after = Some(mismatch(planned, &stock.after, &ours.after)).filter(|_| !self.is_beyond_stocks_sdk(name));
            let [before, after] = [before, after].map(|mismatch| mismatch.filter(|_| !self.is_made_up_id(name)));
            Attribute { name, before: before.unwrap_or_default(), after: after.unwrap_or_default() }
        };
        names.into_iter().map(attribute).collect()
    }

    /// Whether stock has "known after apply" only because its SDK cannot plan the value: an empty computed collection,
    /// or `tags_all` with an empty tag.
    fn is_beyond_stocks_sdk(&self, attribute: &str) -> bool {
        let Self { stock, ours, .. } = self;
        let is_new = stock.actions.contains(&"create") && ours.actions.contains(&"create");
        match (stock.value_after(attribute), ours.value_after(attribute), stock.value_after(TAGS)) {
            (Value::Unknown, Value::Map(all), Value::Map(own)) if attribute == ALL_TAGS && !own.is_empty() => {
                all.values().any(Value::is_empty) && own.iter().all(|(key, value)| all.get(key) == Some(value))
            }
            (Value::Unknown, Value::Map(all), own) if attribute == ALL_TAGS => {
                own.is_empty() && (all.is_empty() || all.values().any(Value::is_empty))
            }
            (Value::Unknown, Value::List(items), _) => is_new && items.is_empty(),
            _ => false,
        }
    }

    /// Whether the two ids differ only because an import made them up, from a prefix, the time and a counter.
    fn is_made_up_id(&self, attribute: &str) -> bool {
        static MADE_UP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(.*-)\d{18}[0-9a-f]{8}$").expect("a valid pattern"));
        let prefix = |item: &Item<'_>| {
            let id = item
                .value_after(attribute)
                .as_str()
                .filter(|_| item.importing.is_some() && !item.changes(attribute))?;
            Some(MADE_UP.captures(id)?[1].to_owned())
        };
        attribute == ID.name && prefix(self.stock).is_some_and(|stocks| Some(stocks) == prefix(self.ours))
    }

    /// Whether `tags` differs though `tags_all` was read the same. Stock counts a default tag whose value was edited
    /// among the resource's own tags, and we do not.
    fn found_same_tags(&self, attribute: &str) -> bool {
        let all = self.stock.value_before(ALL_TAGS);
        attribute == TAGS && !all.is_empty() && all == self.ours.value_before(ALL_TAGS)
    }

    /// A difference for each value that the CLI would hide under stock, and print under us.
    fn exposed(&self) -> impl Iterator<Item = Difference> {
        let has_value = |name: &&String| {
            [self.ours.value_before(name), self.ours.value_after(name)]
                .iter()
                .any(|value| value.is_known() && !value.is_empty())
        };
        let names = self.stock.sensitive.difference(&self.ours.sensitive).filter(has_value);
        names.map(|name| Difference::new(Kind::Value, Some(self.address), "sensitive", "not sensitive").at(name))
    }

    fn value_difference(&self, attribute: &Attribute<'_>) -> Difference {
        let name = attribute.name;
        let is_planned = attribute.after.real || !attribute.before.real;
        let verb = |item: &Item<'_>| match is_planned {
            true if item.changes(name) => "plans",
            true => "keeps",
            false => "reads",
        };
        let [stocks, our] = [self.stock, self.ours]
            .map(|item| if is_planned { item.value_after(name) } else { item.value_before(name) });
        let other = if shape(stocks) == shape(our) { ", but another" } else { "" };
        let access =
            self.access(name, stocks, our).map(|words| format!(" (against stock's: {words})")).unwrap_or_default();
        let stock = format!("{} {}", verb(self.stock), shape(stocks));
        let ours = format!("{} {}{other}{access}", verb(self.ours), shape(our));
        Difference::new(Kind::Value, Some(self.address), stock, ours).at(name).because(self.reason(attribute))
    }

    fn access(&self, attribute: &str, stock: &Value, ours: &Value) -> Option<String> {
        let slot = self.slots(attribute).into_iter().find(|slot| slot.block.is_none() && !slot.is_canned)?;
        let stock = Policy::parse(stock.as_str()?).ok()?;
        let ours = Policy::parse(ours.as_str()?).ok()?;
        Some(verdict_words(&access::compare(&stock, &ours, Dialect::new(slot.service, self.context.partition))))
    }

    fn reason(&self, attribute: &Attribute<'_>) -> Option<Reason> {
        let Self { stock, ours, .. } = self;
        let name = attribute.name;
        let spec = ours.spec()?;
        let found = stock.before.as_ref().zip(ours.before.as_ref())?;
        for ownership in spec.owns.iter().filter(|ownership| ownership.attribute() == name && ownership.can_mirror()) {
            let stocks = ownership.members(found.0);
            let our = ownership.members(found.1);
            if our.keys().any(|member| !stocks.contains_key(member)) {
                return Some(Reason::MadeByHand);
            }
            if ownership.style == Style::Shared && stocks.len() > our.len() {
                return Some(Reason::SharedGrant);
            }
        }
        if !self.slots(name).is_empty()
            && !stock.changes(name)
            && ours.changes(name)
            && ours.value_after(name).is_known()
        {
            return Some(if attribute.before.real { Reason::MadeByHand } else { Reason::HiddenEdit });
        }
        let object = spec.object.filter(|object| object.kind.can_be_renamed())?;
        let is_renamed = ours.only("update") && (ours.changes(object.name) || ours.changes("path"));
        (is_renamed && ["arn", "id"].contains(&name) && !stock.changes(name)).then_some(Reason::Renamed)
    }
}
