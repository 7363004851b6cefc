//! Stock's own topic, queue and key wait on their policy for minutes, and can then fail. This keeps it from waiting where
//! that is safe, and otherwise says what to do.

use std::time::Duration;

use steadyiam_catalog::{Grant, Presence, spec};
use steadyiam_converge::driver::{PolicyGrant, PolicyWrite};
use steadyiam_converge::unique_ids;
use steadyiam_plugin::Change;
use steadyiam_plugin::stand_in::{Action, Permit};
use steadyiam_policy::Service;
use steadyiam_terraform::{Diagnostic, Field, Object, Result, Value};

use crate::Client;

/// For a type that makes the object and can also set its policy, such as a queue: the service, the attribute and the
/// policy.
fn own_policy(client: &Client, type_name: &str, state: &Object) -> Option<(Service, Field<String>, Option<Grant>)> {
    let spec = spec(type_name)?;
    let ownership = spec.owns.iter().find(|one| one.presence == Presence::Mirrored)?;
    let grant = ownership.set(state, client.connection.site()).map(|set| set.grant(""));
    Some((spec.slot_of(ownership)?.service, Field::new(ownership.attribute()), grant))
}

/// Stock cannot read a topic whose policy names a deleted principal. Gives its state with just the policy refreshed, and a warning.
pub(crate) async fn read_instead_of_stock(
    client: &Client,
    type_name: &str,
    prior: &Object,
) -> Result<Option<(Object, Diagnostic)>> {
    let Some((Service::Sns, attribute, Some(grant))) = own_policy(client, type_name, prior) else { return Ok(None) };
    // Whatever else is wrong, stock will say.
    let Ok(Some(policy)) = PolicyGrant::of(client, &grant, prior) else { return Ok(None) };
    let Some(text) = policy.document().await.ok().flatten().filter(|text| !unique_ids(text).is_empty()) else {
        return Ok(None);
    };
    let cause = "Its policy names a deleted principal, and hashicorp/aws would wait two minutes on that and then fail.";
    let subject = format!("{type_name} {:?}", grant.link.subject().name.as_str());
    if prior.given(attribute).is_none() {
        let detail = format!("{cause} Take the principal out of the policy, and import it then.");
        return Err(Diagnostic::error(format!("Cannot read {subject}"), detail));
    }
    let detail = format!(
        "{cause} A change by hand to its other arguments does not show until the policy has been written again."
    );
    Ok(Some((
        prior.clone().with(attribute, text),
        Diagnostic::warning(format!("Only the policy of {subject} was refreshed"), detail),
    )))
}

/// After a write, stock polls a key or a queue until it gives the same policy back, which a rewritten one never does.
pub(crate) async fn before_apply(client: &Client, change: Change<'_>, permit: &mut Permit) -> Result<()> {
    let Some(planned) = change.planned else { return Ok(()) };
    let Some((service @ (Service::Kms | Service::Sqs), attribute, grant)) =
        own_policy(client, change.type_name, planned)
    else {
        return Ok(());
    };
    let is_changed = |text: &String| change.prior.is_none_or(|prior| prior.get(attribute) != *text);
    let Some(text) = planned.given(attribute).filter(is_changed).and(change.config.given(attribute)) else {
        return Ok(());
    };
    // We write the policy only if it is the only change. It could take away the permission for any other, and a new
    // object would be without it for a while.
    let is_only_change = change.prior.is_some_and(|prior| {
        // After an import, stock fills in the defaults of the arguments that only it keeps.
        let is_unset = |value: &Value| value.is_empty() || *value == Value::Bool(false);
        let stays =
            |name: &str, value: &Value| value == prior.value(name) || (is_unset(value) && prior.value(name).is_null());
        planned.iter().all(|(name, value)| name == attribute.name || stays(name, value))
    });
    let grant = grant.filter(|_| is_only_change && !steadyiam_catalog::is_blank(&text));
    if let Some(policy) = grant.as_ref().map(|grant| PolicyGrant::of(client, grant, planned)).transpose()?.flatten() {
        let PolicyWrite { stored, warnings } = policy.write(Some(&text)).await?;
        permit.warnings.extend(warnings);
        permit
            .warnings
            .extend(stored.and_then(|stored| policy.rewritten(&text, &stored)).map(|one| one.at(attribute.name)));
        permit.action = Action::Done;
        return Ok(());
    }
    // Stock takes about 5 and 25 seconds when all is well.
    let usual = Duration::from_secs(if service == Service::Kms { 15 } else { 35 });
    let detail = "hashicorp/aws waits until the service gives the policy back as it was sent. If the service has rewritten a value, that never happens, and it fails after some minutes. Move the policy to a resource of its own, which steadyiam writes without that wait and which names the value.";
    permit.if_slow =
        Some((usual, Diagnostic::warning(format!("{} is taking longer than usual", change.type_name), detail)));
    Ok(())
}
