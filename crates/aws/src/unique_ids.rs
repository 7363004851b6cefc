//! A principal that a policy shows as a unique id, such as `AROA...`, where we wrote an ARN.
//!
//! AWS stores a principal as its id. It shows that id for good once the principal is deleted, and is reported to show
//! it for a moment after the principal is created. Only the live principal's own id tells the two cases apart.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use steadyiam_catalog::spec;
use steadyiam_plugin::{Read, ReadOutcome};
use steadyiam_terraform::Diagnostic;

use crate::Client;
use crate::fields::{NAME, UNIQUE_ID};
use crate::iam::Kind;

const BETWEEN_READS: Duration = Duration::from_secs(1);

/// The quoted strings that match `pattern` in `text`, and are not in `other`.
fn only_in<'a>(pattern: &Regex, text: &'a str, other: &str) -> BTreeSet<&'a str> {
    pattern
        .find_iter(text)
        .map(|found| found.as_str())
        .filter(|found| !other.contains(found))
        .map(|found| found.trim_matches('"'))
        .collect()
}

/// Warns of each unique id that has taken an ARN's place. If the principal is only new, asks for another read until the
/// window ends.
pub(crate) async fn explain_unique_ids(
    client: &Client,
    Read { type_name, prior, found, since }: Read<'_>,
) -> ReadOutcome {
    static ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(AROA|AIDA)[A-Z0-9]{12,}""#).expect("a valid pattern"));
    static ARN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""arn:[a-z-]+:iam::\d{12}:(role|user)/[^"]+""#).expect("a valid pattern"));
    let mut warnings = Vec::new();
    let Some((spec, found)) = spec(type_name).zip(found) else { return ReadOutcome::Accept(warnings) };
    for attribute in spec.policies.iter().filter(|slot| slot.block.is_none()).map(|slot| slot.attribute) {
        let [had, has] =
            [prior, found].map(|object| object.value(attribute).as_str().unwrap_or_default().replace("\\/", "/"));
        let ids = if has.contains("AROA") || has.contains("AIDA") { only_in(&ID, &has, &had) } else { continue };
        let missing = only_in(&ARN, &had, &has);
        for id in ids.into_iter().filter(|_| !missing.is_empty()) {
            let owner = live_owner(client, id, &missing).await;
            if let (Some(_), Ok(iam)) = (owner, client.iam())
                && since.elapsed() < iam.settle().window()
                && iam.settle().sleep(BETWEEN_READS).await
            {
                iam.calls().stop_caching();
                return ReadOutcome::ReadAgain;
            }
            let detail = |arn: &str| match owner {
                Some(_) => format!(
                    "That is the id of {arn}, which is too new for the service to name. Plan again in a moment."
                ),
                None => format!(
                    "AWS does that when a principal has been deleted. It stands where {arn} stood, and a new one of the same name is another identity, which gets nothing from it. The apply writes the ARN again, and so trusts whoever has it by then. Check who that is."
                ),
            };
            let arns = owner.map_or_else(|| Vec::from_iter(missing.iter().copied()).join(" or "), str::to_owned);
            let warning =
                Diagnostic::warning(format!("{attribute} of {type_name} names a principal as {id}"), detail(&arns));
            warnings.push(warning.at(attribute).or_without_values(detail("a role or user")));
        }
    }
    ReadOutcome::Accept(warnings)
}

/// A warning if a user, group or role no longer has both the name and the unique id that the state gives it.
pub(crate) fn explain_identity(Read { type_name, prior, found, .. }: Read<'_>) -> Option<Diagnostic> {
    let kind = spec(type_name)?.object?.kind;
    let [had, has] = [prior, found?].map(|state| state.given(UNIQUE_ID).map(|id| (kind.named(&state.get(NAME)), id)));
    let ((old_name, old_id), (name, id)) = had.zip(has)?;
    if old_id != id {
        let detail = format!(
            "It has been deleted and created again, by somebody else or by an apply that was cut off: its unique id was {old_id}, and is {id}. A policy that named the old one does not apply to it, and this stack's grants will. Check who made it before you apply."
        );
        return Some(Diagnostic::warning(format!("{name} is another identity than the state had"), detail));
    }
    let detail = "It has the same unique id, and has kept its grants and credentials. A resource that gives the old name no longer finds its own, and leaves the state. Check for any that nothing holds now.";
    (old_name != name)
        .then(|| Diagnostic::warning(format!("{old_name} has been renamed to {:?}", name.name.as_str()), detail))
}

/// Which of `arns` has the unique id `id` now. One in another account, or one that cannot be read, has not.
async fn live_owner<'a>(client: &Client, id: &str, arns: &BTreeSet<&'a str>) -> Option<&'a str> {
    for arn in arns {
        let kind = if arn.contains(":role/") { Kind::Role } else { Kind::User };
        let found = client.iam().ok()?.entity(kind, arn.rsplit('/').next()?).await.ok().flatten();
        if found.is_some_and(|found| found.unique_id == id) {
            return Some(arn);
        }
    }
    None
}
