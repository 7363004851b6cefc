//! `inline_policy` and `managed_policy_arns`. Set, even to empty, they own the entity's policies.
//!
//! Unset, a user's and a group's are null and cost no call. A role's then mirror the service, as in stock.

use steadyiam_converge::PolicyText;
use steadyiam_converge::ownership::{Members, Task, named, reconcile, spelled_like};
use steadyiam_plugin::{Apply, Attribute, Diagnostic, Object, Plan, Refresh, Result, StringSet, Value};
use steadyiam_policy::Service;

use crate::Client;
use crate::arn::must_be_arn;
use crate::fields::{INLINE_POLICY, MANAGED_POLICY_ARNS, NAME, POLICY};
use crate::iam::{Holding, Iam, Kind};
use crate::names::name_rule;
use crate::ownership::{OWNED_NOTE, Relation, inline_members};

const BOTH: [&str; 2] = [INLINE_POLICY.name, MANAGED_POLICY_ARNS.name];

pub(super) fn attributes(kind: Kind) -> Vec<Attribute> {
    let block = vec![
        NAME.optional("The policy's name.").each_text(name_rule(128)),
        POLICY.optional("The policy document.").means(PolicyText::on(Service::Identity).within(kind.inline_quota())),
    ];
    let arns = MANAGED_POLICY_ARNS
        .optional_computed("If set, all other attached policies are detached.")
        .each_text(must_be_arn);
    if kind == Kind::Role {
        let inline = INLINE_POLICY
            .set_of(block, "If any block is given, all other inline policies are removed. An empty block means none.");
        return vec![inline.mirrored_by(NAME).validated(distinct), arns];
    }
    let inline = INLINE_POLICY
        .list_of(block, "If set, as blocks or as a list, all other inline policies are removed. [] means none.");
    [inline.mirrored_by(NAME).validated(distinct), arns].map(|attribute| attribute.managed_if_set().extra()).to_vec()
}

fn distinct(blocks: &Value) -> Option<String> {
    let mut names = StringSet::new();
    let mut named = blocks.items().iter().filter_map(|block| block.member(NAME.name).as_str());
    named
        .find(|name| !name.is_empty() && !names.insert(name.to_lowercase()))
        .map(|name| format!("has two blocks named {name:?}"))
}

fn is_set(kind: Kind, config: &Object, attribute: &str) -> bool {
    let no_blocks = kind == Kind::Role && attribute == INLINE_POLICY.name && config.value(attribute).is_empty();
    !config.value(attribute).is_null() && !no_blocks
}

fn members(object: &Object, attribute: &str) -> Members {
    if attribute == INLINE_POLICY.name { inline_members(object) } else { named(object.get(MANAGED_POLICY_ARNS)) }
}

fn relation(kind: Kind, attribute: &str) -> Relation {
    if attribute == INLINE_POLICY.name { Relation::InlinePolicies(kind) } else { Relation::AttachedPolicies(kind) }
}

/// Whether `attribute` is a role's, and is not known to be configured.
pub(in crate::resources) fn is_mirror(refresh: &Refresh, attribute: &str) -> bool {
    let owned: StringSet = refresh.private.get(OWNED_NOTE).unwrap_or_default();
    refresh.type_name == "aws_iam_role" && BOTH.contains(&attribute) && !owned.contains(attribute)
}

fn blocks(members: Members) -> Vec<Object> {
    members.into_iter().map(|(name, document)| Object::default().with(NAME, name).with(POLICY, document)).collect()
}

pub(super) fn plan(kind: Kind, plan: &mut Plan) {
    let entity = kind.named(&plan.planned.get(NAME)).to_string();
    // Stock passes over such a block in silence, so existing configurations can have one.
    let is_half = |block: &Object| block.value(NAME.name).is_empty() != block.value(POLICY.name).is_empty();
    if plan.config.get(INLINE_POLICY).iter().any(is_half) {
        let warning = Diagnostic::warning(
            format!("An inline_policy of {entity} has no effect"),
            "Give the block both name and policy.",
        );
        plan.diagnostics.push(warning.at(INLINE_POLICY.name));
    }
    let Some(prior) = &plan.prior else { return };
    let noted: StringSet = plan.private.get(OWNED_NOTE).unwrap_or_default();
    for attribute in BOTH.into_iter().filter(|attribute| !is_set(kind, &plan.config, attribute)) {
        let staying: String = members(prior, attribute).keys().map(|name| format!("- {name}\n")).collect();
        if staying.is_empty() || (kind == Kind::Role && !noted.contains(attribute)) {
            continue;
        }
        let empty = if kind == Kind::Role && attribute == INLINE_POLICY.name { " {}" } else { " = []" };
        plan.diagnostics.push(Diagnostic::warning(
            format!("{attribute} of {entity} is no longer owned"),
            format!("These stay in place, and nothing here watches them any more:\n{staying}\nTo remove them, write {attribute}{empty}. A dynamic block with no elements counts as not set."),
        ));
        // Only an update can drop the note, and so end the warning.
        if kind == Kind::Role {
            plan.planned.set_value(attribute, Value::Unknown);
        }
    }
}

/// Adds the two attributes to the result of a read. `None` if the entity has gone meanwhile.
pub(super) async fn read(iam: &Iam, kind: Kind, prior: &Object, mut result: Object) -> Result<Option<Object>> {
    let holder = prior.get(NAME);
    for attribute in BOTH.into_iter().filter(|attribute| kind == Kind::Role || !prior.value(attribute).is_null()) {
        let Some(names) = relation(kind, attribute).list(iam, &holder).await? else { return Ok(None) };
        let names = spelled_like(names, &members(prior, attribute).into_keys().collect());
        if attribute == MANAGED_POLICY_ARNS.name {
            result.set(MANAGED_POLICY_ARNS, names);
            continue;
        }
        let mut inline = Members::new();
        for name in names {
            inline.extend(iam.inline_policy(kind, &holder, &name).await?.map(|document| (name, document)));
        }
        result.set(INLINE_POLICY, blocks(inline));
    }
    Ok(Some(result))
}

pub(super) async fn write(client: &Client, kind: Kind, apply: &mut Apply) -> Result<()> {
    let (holder, is_new) = (apply.planned().get(NAME), apply.prior().given(NAME).is_none());
    apply.fill(MANAGED_POLICY_ARNS, apply.prior().get(MANAGED_POLICY_ARNS));
    apply.fill(INLINE_POLICY, apply.prior().get(INLINE_POLICY));
    let owned: Vec<&str> = BOTH.into_iter().filter(|attribute| is_set(kind, apply.config(), attribute)).collect();
    match &owned[..] {
        [_, ..] if kind == Kind::Role => apply.private.set(OWNED_NOTE, &owned),
        _ => apply.private.remove(OWNED_NOTE),
    }
    let sets = BOTH.map(|attribute| relation(kind, attribute).of(&holder, client, apply));
    let mut tasks = Vec::new();
    for (attribute, set) in BOTH.into_iter().zip(&sets) {
        let (mut held, wanted) = (members(apply.prior(), attribute), members(apply.planned(), attribute));
        if !owned.contains(&attribute) {
            set.leave(held.into_keys().filter(|_| kind != Kind::Role)).await?;
            continue;
        }
        if !is_new && kind != Kind::Role && apply.prior().value(attribute).is_null() {
            held = set.starting_point(&wanted, &mut apply.warnings).await?;
            passed(apply, attribute, held.clone());
        }
        tasks.push(Task { set, held, wanted });
    }
    let result = reconcile(&mut tasks, &mut apply.warnings).await;
    for (attribute, Task { held, .. }) in owned.into_iter().zip(tasks) {
        passed(apply, attribute, held);
    }
    result
}

fn passed(apply: &mut Apply, attribute: &str, held: Members) {
    if attribute == INLINE_POLICY.name {
        apply.passed(INLINE_POLICY, blocks(held));
    } else {
        apply.passed(MANAGED_POLICY_ARNS, held.into_keys().collect());
    }
}

/// Whether a plan that destroys `state` shows this policy.
pub(super) fn lists(state: &Object, holding: &Holding) -> bool {
    match holding {
        Holding::Inline(name) => inline_members(state).contains_key(name),
        Holding::Attached(arn) => state.get(MANAGED_POLICY_ARNS).iter().any(|listed| listed.eq_ignore_ascii_case(arn)),
        _ => false,
    }
}
