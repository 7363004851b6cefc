//! A role's `inline_policy` and `managed_policy_arns`. Set, they own the role's policies; unset, they only mirror them.

use steadyiam_converge::ownership::{Members, Refusal, Set, reconcile, reconcile_names, spelled_like};
use steadyiam_converge::{PolicyText, for_sending};
use steadyiam_plugin::{Apply, Attribute, Diagnostic, Field, Object, Plan, Result, StringSet, Value, async_trait};
use steadyiam_policy::Service;

use crate::arn::must_be_arn;
use crate::fields::{NAME, POLICY};
use crate::iam::{Holding, Iam, Kind, Tolerant};
use crate::names::name_rule;
use crate::resources::sets::{Grants, Relation};

const INLINE_POLICY: Field<Vec<Object>> = Field::new("inline_policy");
const MANAGED_POLICY_ARNS: Field<StringSet> = Field::new("managed_policy_arns");

pub(super) fn attributes() -> Vec<Attribute> {
    let block = vec![
        NAME.optional("The policy's name.").each_text(name_rule(128)),
        POLICY
            .optional("The policy document.")
            .means(PolicyText::on(Service::Identity).within(Kind::Role.inline_quota())),
    ];
    vec![
        INLINE_POLICY
            .set_of(block, "If any block is given, all other inline policies are removed. An empty block means none.")
            .mirrored_by(NAME)
            .validated(distinct),
        MANAGED_POLICY_ARNS
            .optional_computed("If set, all other attached policies are detached.")
            .each_text(must_be_arn),
    ]
}

fn distinct(blocks: &Value) -> Option<String> {
    let mut names = StringSet::new();
    let mut named = blocks.items().iter().filter_map(|block| block.member(NAME.name).as_str());
    named
        .find(|name| !name.is_empty() && !names.insert((*name).to_owned()))
        .map(|name| format!("has two blocks named {name:?}"))
}

/// Stock passes over such a block in silence, so existing configurations can have one.
pub(super) fn warn_of_half_blocks(kind: Kind, plan: &mut Plan) {
    let is_half = |block: &Object| block.value(NAME.name).is_empty() != block.value(POLICY.name).is_empty();
    if plan.config.get(INLINE_POLICY).iter().any(is_half) {
        let summary = format!("An inline_policy of {} has no effect", kind.named(&plan.planned.get(NAME)));
        plan.diagnostics
            .push(Diagnostic::warning(summary, "Give the block both name and policy.").at(INLINE_POLICY.name));
    }
}

fn members(object: &Object) -> Members {
    object.get(INLINE_POLICY).iter().filter_map(|block| block.given(NAME).zip(block.given(POLICY))).collect()
}

fn blocks(members: Members) -> Vec<Object> {
    members.into_iter().map(|(name, document)| Object::default().with(NAME, name).with(POLICY, document)).collect()
}

/// Adds the two attributes to the result of a read. `None` if the holder has gone meanwhile.
pub(super) async fn read(iam: &Iam, kind: Kind, prior: &Object, result: Object) -> Result<Option<Object>> {
    let holder = prior.get(NAME);
    let (Some(names), Some(arns)) =
        (iam.inline_names(kind, &holder).await.found()?, iam.attached(kind, &holder).await.found()?)
    else {
        return Ok(None);
    };
    let mut inline = Members::new();
    for name in names {
        inline.extend(iam.inline_policy(kind, &holder, &name).await?.map(|document| (name, document)));
    }
    Ok(Some(
        result
            .with(INLINE_POLICY, blocks(inline))
            .with(MANAGED_POLICY_ARNS, spelled_like(arns, &prior.get(MANAGED_POLICY_ARNS))),
    ))
}

pub(super) async fn write(iam: &Iam, kind: Kind, apply: &mut Apply) -> Result<()> {
    let holder = apply.planned().get(NAME);
    apply.fill(MANAGED_POLICY_ARNS, StringSet::new());
    apply.passed(MANAGED_POLICY_ARNS, apply.prior().get(MANAGED_POLICY_ARNS));
    let mut held = members(apply.prior());
    let inline =
        AsConfigured { grants: Relation::InlinePolicies(kind).of(&holder, iam), documents: members(apply.config()) };
    let result = reconcile(&inline, &mut held, &members(apply.planned())).await;
    apply.passed(INLINE_POLICY, blocks(held));
    result?;
    reconcile_names(&Relation::AttachedPolicies(kind).of(&holder, iam), apply, MANAGED_POLICY_ARNS).await
}

/// Whether a plan that destroys `state` shows this policy.
pub(super) fn lists(state: &Object, holding: &Holding) -> bool {
    match holding {
        Holding::Inline(name) => members(state).contains_key(name),
        Holding::Attached(arn) => state.get(MANAGED_POLICY_ARNS).iter().any(|listed| listed.eq_ignore_ascii_case(arn)),
        _ => false,
    }
}

/// Sends each document as the user wrote it, not as the plan re-spelled it.
struct AsConfigured<'a> {
    grants: Grants<'a>,
    documents: Members,
}

#[async_trait]
impl Set for AsConfigured<'_> {
    async fn put(&self, name: &str, planned: &str) -> std::result::Result<(), Refusal> {
        self.grants.put(name, &for_sending(self.documents.get(name).map_or(planned, String::as_str))).await
    }

    async fn remove(&self, name: &str) -> Result<()> {
        self.grants.remove(name).await
    }
}
