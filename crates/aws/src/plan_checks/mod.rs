//! Plan-time checks that predict how AWS will answer the apply, where that depends on more than one attribute.
//!
//! An error is only for a refusal that is certain, and what is in place already never gets one. The rules come from
//! AWS's guides and users' reports.

mod rewrites;
mod self_trust;
mod tag_limits;

use steadyiam_catalog::spec;
use steadyiam_converge::driver;
use steadyiam_plugin::Change;
use steadyiam_terraform::Diagnostic;

use crate::Client;
pub(crate) use rewrites::fit_to_api;

pub(crate) async fn on_plan(client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
    let mut found = driver::check_limits(client, change).await;
    if let Some(spec) = spec(change.type_name).filter(|_| change.planned.is_some() && change.planned != change.prior) {
        found.extend(tag_limits::check(&client.tags, spec, change));
        found.extend(self_trust::check(client, spec, change));
        found.extend(rewrites::explain(client, spec, change));
    }
    found
}
