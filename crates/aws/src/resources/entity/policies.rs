//! `inline_policy` and `managed_policy_arns`. Set, even to empty, they own the entity's policies.
//!
//! Unset, a user's and a group's are null and cost no call. A role's then mirror the service, as in stock.

use steadyiam_catalog::{Members, Ownership, ownerships};
use steadyiam_converge::PolicyText;
use steadyiam_converge::driver;
use steadyiam_converge::inventory::OWNED_NOTE;
use steadyiam_policy::Service;
use steadyiam_terraform::{Apply, Attribute, Diagnostic, Object, Plan, Refresh, Result, StringSet, Value};

use crate::Client;
use crate::arn::must_be_arn;
use crate::fields::{INLINE_POLICY, MANAGED_POLICY_ARNS, NAME, POLICY};
use crate::iam::{Holding, Kind};
use crate::names::name_rule;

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
        return vec![inline.mirrored_by(NAME).validated(distinct).never_generated(), arns.never_generated()];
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

fn owned_sets(kind: Kind) -> &'static [Ownership] {
    ownerships(&format!("aws_iam_{}", kind.word()))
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
    for ownership in owned_sets(kind).iter().filter(|ownership| !ownership.is_set_in(&plan.config)) {
        let attribute = ownership.attribute();
        let staying: String = ownership.members(prior).keys().map(|name| format!("- {name}\n")).collect();
        if staying.is_empty() || (kind == Kind::Role && !noted.contains(attribute)) {
            continue;
        }
        let empty = if kind == Kind::Role && attribute == INLINE_POLICY.name { " {}" } else { " = []" };
        plan.diagnostics.push(Diagnostic::warning(
            format!("{attribute} of {entity} is no longer owned"),
            format!("These stay in place unless another resource removes them, and this one no longer watches them:\n{staying}\nTo remove them, write {attribute}{empty}. A dynamic block with no elements counts as not set."),
        ));
        // Only an update can drop the note, and so end the warning.
        if kind == Kind::Role {
            plan.planned.set_value(attribute, Value::Unknown);
        }
    }
}

/// Adds the two attributes to the result of a read. `None` if the entity has gone meanwhile.
pub(super) async fn read(client: &Client, kind: Kind, refresh: &Refresh, mut result: Object) -> Result<Option<Object>> {
    let holder = refresh.prior.get(NAME);
    for attribute in
        BOTH.into_iter().filter(|attribute| kind == Kind::Role || !refresh.prior.value(attribute).is_null())
    {
        let Some(names) = driver::members(client, refresh, attribute).await? else { return Ok(None) };
        if attribute == MANAGED_POLICY_ARNS.name {
            result.set(MANAGED_POLICY_ARNS, names);
            continue;
        }
        let mut inline = Members::new();
        for name in names {
            inline.extend(client.iam()?.inline_policy(kind, &holder, &name).await?.map(|document| (name, document)));
        }
        result.set(INLINE_POLICY, blocks(inline));
    }
    Ok(Some(result))
}

pub(super) async fn write(client: &Client, apply: &mut Apply) -> Result<()> {
    apply.fill(MANAGED_POLICY_ARNS, apply.prior().get(MANAGED_POLICY_ARNS));
    apply.fill(INLINE_POLICY, apply.prior().get(INLINE_POLICY));
    driver::write(client, apply).await
}

/// Whether a plan that destroys `state` shows this policy.
pub(super) fn lists(client: &Client, kind: Kind, state: &Object, holding: &Holding) -> bool {
    let link = kind.named(&state.get(NAME)).link(holding);
    let mut listed =
        owned_sets(kind).iter().flat_map(|ownership| ownership.grants(state, client.connection.site()).into_keys());
    listed.any(|grant| Some(grant.link) == link)
}
