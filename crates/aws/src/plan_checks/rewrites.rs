//! What a service rewrites in a policy in a way that the text alone does not show.
//!
//! A rewrite is spelling only where the object proves it. Any other stays a diff, with a warning that says what to write.

use std::sync::Arc;

use steadyiam_catalog::{PolicySlot, TypeSpec, spec};
use steadyiam_converge::{ApiPolicy, PolicyText};
use steadyiam_plugin::Change;
use steadyiam_plugin::stand_in::Text;
use steadyiam_policy::{Arn, Policy, Service};
use steadyiam_terraform::{Diagnostic, Object};

use crate::Client;
use crate::fields::REGION;

const SHORTHAND: &str = "execute-api:/";

/// The execution ARN of the REST API whose policy `slot` is. `None` unless every part of it is known.
fn execution_arn(client: &Client, slot: &PolicySlot, stored: &Object) -> Option<String> {
    let id = stored.value(slot.api_id?).as_str().filter(|id| !id.is_empty())?;
    let region = stored.given(REGION).or_else(|| client.region().ok().map(str::to_owned))?;
    Some(format!("arn:{}:execute-api:{region}:{}:{id}", client.partition()?, client.account()?))
}

/// If `text` is the policy of the API in `stored`, makes `execute-api:` count as a spelling of that API's ARN.
pub(crate) fn fit_to_api(client: &Client, type_name: &str, stored: &Object, text: &mut Text) {
    let slots = spec(type_name).into_iter().flat_map(|spec| &spec.policies);
    for slot in slots.filter(|slot| slot.attribute == text.attribute) {
        if let Some(execution_arn) = execution_arn(client, slot, stored) {
            text.meaning = Arc::new(ApiPolicy { text: PolicyText::of(slot), execution_arn });
        }
    }
}

/// A warning for each planned change that may be a rewrite, and would then come back after every apply.
pub(super) fn explain(client: &Client, spec: &TypeSpec, change: Change<'_>) -> Vec<Diagnostic> {
    let Some((prior, planned)) = change.prior.zip(change.planned) else { return Vec::new() };
    let mut found = Vec::new();
    for slot in spec.policies.iter().filter(|slot| prior.value(slot.attribute) != planned.value(slot.attribute)) {
        let parse = |object: &Object| Policy::parse(object.value(slot.attribute).as_str()?).ok();
        let Some((stored, wanted)) = parse(prior).zip(parse(planned)) else { continue };
        let is_unproved_api = slot.api_id.is_some() && execution_arn(client, slot, prior).is_none();
        let causes = [
            expanded_api(&stored, &wanted).filter(|_| is_unproved_api),
            canonical_user(&stored, &wanted).filter(|_| slot.service == Service::S3),
            typed_star(&stored, &wanted),
        ];
        for (cause, value) in causes.into_iter().flatten() {
            let summary = format!("{} of {} may change in every plan", slot.attribute, change.subject);
            let detail = value.map_or_else(|| cause.to_owned(), |value| format!("{cause} The service has {value:?}."));
            found.push(Diagnostic::warning(summary, detail).or_without_values(cause.to_owned()).at(slot.attribute));
        }
    }
    found
}

/// What happens and what to write, and the stored value that shows it.
type Explanation<'a> = Option<(&'static str, Option<&'a str>)>;

fn expanded_api<'a>(stored: &'a Policy, wanted: &Policy) -> Explanation<'a> {
    let (has, wants) = (stored.resources(), wanted.resources());
    let is_expansion = |full: &&str| {
        let path =
            Arn::parse(full).filter(|arn| arn.service == "execute-api").and_then(|arn| arn.resource.split_once('/'));
        !wants.contains(full) && path.is_some_and(|(_, path)| wants.contains(format!("{SHORTHAND}{path}").as_str()))
    };
    let cause = "API Gateway stores execute-api: as the API's full ARN, and without the account's id steadyiam cannot tell that the two are the same. Write the full ARN, in an aws_api_gateway_rest_api_policy.";
    has.into_iter().find(is_expansion).map(|full| (cause, Some(full)))
}

fn canonical_user<'a>(stored: &'a Policy, wanted: &Policy) -> Explanation<'a> {
    let wants = wanted.principals("AWS");
    let is_rewritten = |principal: &&str| {
        !wants.contains(principal)
            && Arn::parse(principal).is_some_and(|arn| arn.account == "cloudfront" || arn.resource == "root")
    };
    let is_lost = !wanted.principals("CanonicalUser").is_subset(&stored.principals("CanonicalUser"));
    let cause = "S3 stores a CanonicalUser as the ARN of its CloudFront identity or its account, and the text does not show whether the two are the same. If they are, write that ARN as an AWS principal: an origin access identity has it in iam_arn.";
    stored.principals("AWS").into_iter().find(is_rewritten).filter(|_| is_lost).map(|arn| (cause, Some(arn)))
}

/// For a principal of type `*`, which a service may store as a bare `*`. On S3 the two are the same policy, and so
/// never get here.
fn typed_star<'a>(stored: &'a Policy, wanted: &Policy) -> Explanation<'a> {
    let is_lost = wanted.principals("*").contains("*") && stored.principals("*").is_empty();
    let cause = "The service may store the principal {\"*\": \"*\"} as \"*\". If the change comes back, write Principal = \"*\".";
    (is_lost && stored.for_sending().contains(r#""Principal":"*""#)).then_some((cause, None))
}
