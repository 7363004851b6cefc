//! A bucket's `object_locking`, which only a new bucket can change.
//!
//! An edit is an error. A bucket that turns out to differ only gets a warning: stock stores an edit without applying it,
//! and such a stack must still plan.

use steadyiam_terraform::{Diagnostic, Field, Object, Plan, Refresh, Result};

use crate::Client;
use crate::fields::{ARN, BUCKET};

pub(super) const OBJECT_LOCKING: Field<bool> = Field::new("object_locking");
/// `true` once a refresh has found the bucket otherwise than its state said.
const DRIFT_NOTE: &str = "steadyiam.locking_drifted";

pub(super) async fn read(client: &Client, refresh: &mut Refresh, result: &mut Object) -> Result<()> {
    let bucket = refresh.prior.get(BUCKET);
    let is_import = refresh.prior.given(ARN).is_none();
    // Another implementation of S3 may not say.
    if client.compatible && !is_import {
        return Ok(());
    }
    match client.server()?.has_object_locking(&bucket).await {
        Ok(found) => {
            if !is_import && found != refresh.prior.get(OBJECT_LOCKING) {
                refresh.private.set(DRIFT_NOTE, &true);
            }
            result.set(OBJECT_LOCKING, found);
        }
        Err(error) if is_import => return Err(error.into()),
        // Stock's refresh needs no such permission. A bucket that is not meant to lock loses no protection unseen.
        Err(error) => refresh.warnings.extend(refresh.prior.get(OBJECT_LOCKING).then(|| {
            let summary = format!("Cannot tell whether bucket {bucket:?} has object locking");
            Diagnostic::warning(summary, Diagnostic::from(error).to_string())
        })),
    }
    Ok(())
}

/// Checks a change of `object_locking` on a bucket that is not replaced.
pub(super) fn plan(plan: &mut Plan) {
    let Some(prior) = &plan.prior else { return };
    let has = prior.get(OBJECT_LOCKING);
    if plan.planned.present(OBJECT_LOCKING).is_none_or(|wanted| wanted == has) {
        return;
    }
    let finding = if plan.private.get(DRIFT_NOTE) == Some(true) {
        plan.planned.set_value(OBJECT_LOCKING.name, prior.value(OBJECT_LOCKING.name).clone());
        let summary = format!("Bucket {:?} has {}object locking", prior.get(BUCKET), if has { "" } else { "no " });
        let detail =
            format!("No apply can change that. Set object_locking = {has}, or move the objects to a new bucket.");
        Diagnostic::warning(summary, detail)
    } else {
        let detail = "It is fixed when the bucket is created. Undo the edit, or move the objects to a new bucket.";
        Diagnostic::error("Cannot change object_locking", detail)
    };
    plan.diagnostics.push(finding.at(OBJECT_LOCKING.name));
}
