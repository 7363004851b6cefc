//! Creating an object that has a name, when an attempt of ours may already have made it.
//!
//! What exists is taken over in two cases only: our own request got no answer, and the object is that new and has our
//! content; or the journal has a dead apply creating it, and the object is that new. Anything else is the user's to import.

use steadyiam_converge::digest;
use steadyiam_converge::journal::Entry;
use steadyiam_plugin::{Apply, Attribute, Cause, Diagnostic, Object, Result};

use super::{Settled, entry};
use crate::fields::{CREATE_DATE, INLINE_POLICY, MANAGED_POLICY_ARNS, NAME, NAME_PREFIX, PATH};
use crate::iam::Kind;
use crate::{Client, names};

/// A create is retried for two minutes at most, and each attempt can take one. A later object is somebody else's.
const LONGEST_CREATE: i64 = 15 * 60;

pub(super) const NAMED_TYPES: [&str; 5] =
    ["aws_iam_user", "aws_iam_group", "aws_iam_role", "aws_iam_policy", "aws_iam_instance_profile"];

impl Settled {
    pub(super) async fn create_or_take_over(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let type_name = self.declaration.name.as_str();
        let can_generate = self.declaration.block.attributes.iter().any(|attribute| attribute.name == NAME_PREFIX.name);
        let generated_for =
            (can_generate && apply.planned().given(NAME).is_none()).then(|| digest(&format!("{:?}", apply.config())));
        if generated_for.is_none() && !NAMED_TYPES.contains(&type_name) {
            return self.inner.create(client, apply).await;
        }
        let mut ours = Entry { generated_for, ..entry(client, type_name, vec![apply.planned().get(NAME)]) };
        let is_twin = |other: &Entry| {
            if ours.generated_for.is_some() {
                other.generated_for == ours.generated_for
            } else {
                other.names == ours.names
            }
        };
        let earlier =
            client.journal.take(|other| other.account == ours.account && other.kind == ours.kind && is_twin(other));
        if let Some(name) = earlier.as_ref().and_then(|earlier| earlier.names.first()) {
            apply.fill(NAME, name);
        }
        ours.names = vec![names::choose(apply)];
        client.journal.record(ours.clone(), true)?;
        let subject = self.declaration.subject(apply.planned());
        let taken_over = || {
            Diagnostic::warning("Took over what an interrupted apply made", format!("{subject} is now in the state."))
        };

        let mut error = match self.inner.create(client, apply).await {
            // An inline policy is simply put again.
            Ok(()) if earlier.is_some() && !NAMED_TYPES.contains(&type_name) => {
                apply.warnings.push(taken_over());
                return Ok(());
            }
            Err(error) if apply.outcome(false).is_none() => error,
            result => return result,
        };
        if let Cause::Taken { in_doubt, skew } = error.cause {
            let id = self.import_id(client, apply.planned()).await?;
            let since = earlier.iter().map(|earlier| earlier.at).chain(in_doubt.then_some(ours.at)).map(|at| at + skew);
            if let Some(found) = self.made_since(client, apply.planned(), &id, &since.collect::<Vec<_>>()).await? {
                let mut adopted = apply.clone();
                adopted.take_over(&self.declaration.block, &found, client.partition());
                if self.matches(&adopted, earlier.is_some()) {
                    *apply = adopted;
                    apply.warnings.extend(earlier.map(|_| taken_over()));
                    return self.inner.update(client, apply).await;
                }
            }
            error.detail += &format!("\n\nimport {{\n  to = {type_name}.NAME\n  id = {id:?}\n}}");
        }
        if error.cause != Cause::Other && (earlier.is_none() || error.cause != Cause::Refused) {
            client.journal.void(&ours);
        }
        Err(error)
    }

    async fn import_id(&self, client: &Client, planned: &Object) -> Result<String> {
        if self.declaration.name != "aws_iam_policy" {
            return Ok(planned.get(NAME));
        }
        Ok(client.policy_arn(&planned.get(PATH), &planned.get(NAME)).await?.unwrap_or_else(|| "ARN".to_owned()))
    }

    /// The object, if it was created soon after one of `times`.
    async fn made_since(&self, client: &Client, planned: &Object, id: &str, times: &[i64]) -> Result<Option<Object>> {
        let Some(known) = self.inner.parse_import_id(id).filter(|_| !times.is_empty()) else { return Ok(None) };
        // A read leaves out the sets that its prior state does not own.
        let owned = planned.iter().filter(|(_, value)| value.is_known());
        let known: Object = owned.chain(known.iter()).map(|(name, value)| (name.to_owned(), value.clone())).collect();
        let settle = client.iam()?.settle();
        // IAM has just said that it is there.
        let stale = |found: &Option<Object>| settle.window() * u32::from(found.is_none());
        let found = settle.until_believed(|| self.look(client, &known), stale).await?;
        let created =
            |found: &Object| found.get(CREATE_DATE).parse::<jiff::Timestamp>().ok().map(|time| time.as_second());
        Ok(found.filter(|found| {
            created(found).is_some_and(|created| times.iter().any(|at| (*at..=at + LONGEST_CREATE).contains(&created)))
        }))
    }

    /// Whether what was found is what the create sends. After a crash the plan is a new one, so it is enough that an
    /// update can get there.
    fn matches(&self, adopted: &Apply, after_crash: bool) -> bool {
        let added_later = [INLINE_POLICY.name, MANAGED_POLICY_ARNS.name, Kind::Role.word()];
        let counts = |attribute: &&Attribute| {
            if after_crash {
                attribute.replaces || attribute.name == PATH.name
            } else {
                !added_later.contains(&attribute.name)
            }
        };
        let agrees =
            |attribute: &Attribute| adopted.prior().value(attribute.name) == adopted.planned().value(attribute.name);
        self.declaration.block.attributes.iter().filter(counts).all(agrees)
    }
}
