//! A bucket's `acl`, which stands for its one policy.
//!
//! `acl = "private"` beside a policy resource is common and must stay quiet. So another policy is drift only if it opens
//! the bucket and is provably nobody's. Any other is a warning, and a bucket that somebody has closed is never opened again.

use steadyiam_catalog::canned_access::{CUSTOM, document, is_open, level_of, stands_for};
use steadyiam_converge::driver::{Authority, authority};
use steadyiam_plugin::Change;
use steadyiam_terraform::{Diagnostic, Field, Object, Refresh, Result};

use crate::Client;
use crate::fields::{ARN, BUCKET};
use crate::server::Tolerant;

pub(super) const ACL: Field<String> = Field::new("acl");
const PRIVATE: &str = "private";

pub(super) async fn read(client: &Client, refresh: &mut Refresh, result: &mut Object) -> Result<()> {
    let bucket = refresh.prior.get(BUCKET);
    let is_import = refresh.prior.given(ARN).is_none();
    let mut level = refresh.prior.given(ACL).unwrap_or_else(|| PRIVATE.to_owned());
    // `custom` only records that an earlier refresh found another policy, so look afresh.
    if level == CUSTOM {
        PRIVATE.clone_into(&mut level);
        result.set(ACL, PRIVATE);
    }
    let authority = authority(&client.connection, refresh);
    if authority == Authority::Ceded && !is_import {
        return Ok(());
    }
    let policy = match client.server()?.bucket_policy(&bucket).await.unless(&["NotImplemented"]) {
        Ok(policy) => policy.flatten(),
        Err(error) if is_import => return Err(error.into()),
        // Stock's refresh needs no such permission.
        Err(error) => {
            let summary = format!("Cannot tell whether bucket {bucket:?} is as its acl says");
            refresh.warnings.push(Diagnostic::warning(summary, Diagnostic::from(error).to_string()));
            return Ok(());
        }
    };
    let found = policy.as_ref().and_then(|policy| level_of(policy, &bucket));
    if is_import {
        found.unwrap_or(PRIVATE).clone_into(&mut level);
        result.set(ACL, &level);
    }
    let agrees = policy.as_ref().map_or(document(&level, &bucket).is_none(), |text| stands_for(text, &level, &bucket));
    if agrees || authority == Authority::Ceded {
        return Ok(());
    }
    let is_open = policy.as_deref().is_some_and(is_open);
    let facts = match (&policy, is_open) {
        (None, _) => "It has no policy.",
        (Some(_), true) => "Its policy opens it to anyone.",
        (Some(_), false) => "It has another policy.",
    };
    let outcome = match authority {
        Authority::Sole if is_open => {
            result.set(ACL, found.unwrap_or(CUSTOM));
            "No resource in the state holds that, so the apply goes back to acl. To keep the policy, leave acl out, and import it as a minio_s3_bucket_policy."
        }
        _ if policy.is_none() => {
            "The apply does not open it again. Set acl to private, or add a minio_s3_bucket_anonymous_access."
        }
        Authority::NoState => {
            "The apply leaves it. That is as it should be if another resource holds the policy, which only `steadyiam run` can tell."
        }
        _ => {
            "The apply leaves it. Remove it by hand, import it as a minio_s3_bucket_policy, or put acl in ignore_changes."
        }
    };
    let summary = format!("Bucket {bucket:?} is not as its acl says");
    refresh.warnings.push(Diagnostic::warning(summary, format!("{facts} {outcome}")).at(ACL.name));
    Ok(())
}

/// A change of `acl` replaces the bucket's one policy, whoever wrote that.
pub(super) async fn warn_if_acl_overwrites(client: &Client, change: Change<'_>) -> Option<Diagnostic> {
    let (prior, _) =
        change.prior.zip(change.planned).filter(|(prior, planned)| prior.value(ACL.name) != planned.value(ACL.name))?;
    // For `custom`, the refresh has warned already.
    let level = Some(prior.get(ACL)).filter(|level| level != CUSTOM)?;
    let bucket = prior.get(BUCKET);
    let policy = client.server().ok()?.bucket_policy(&bucket).await.ok()??;
    let detail = "The bucket's policy is not the one that the old acl stands for, and the new acl replaces or deletes it. Leave acl as it was.";
    (!stands_for(&policy, &level, &bucket))
        .then(|| Diagnostic::warning(format!("{} will overwrite its policy", change.subject), detail))
}
