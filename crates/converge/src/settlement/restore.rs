//! Finishes replacements at the end of the apply: writes again the policies that name a replaced principal, and puts
//! back the grants that are still missing.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use steadyiam_catalog::{Grant, Home, PolicyPurpose, Site, TypeSpec};
use steadyiam_terraform::state::StateFile;
use steadyiam_terraform::{Object, Result};

use super::report::Report;
use super::service::Service;
use crate::driver::{PolicyGrant, put_back};
use crate::inventory::{Instance, instances_by};
use crate::principals::PolicyRef;
use crate::put_back_queue::{QueuedGrant, Rank, Restore};
use crate::run::{Book, RunState};
use crate::{Objects, policy_texts};

/// A resource in the saved state whose policy is to be written again.
pub(super) struct Rewrite {
    spec: &'static TypeSpec,
    address: String,
    state: Object,
    site: Site,
    policy_ref: PolicyRef,
}

impl Rewrite {
    pub(super) fn all(saved: &StateFile, book: &mut Book) -> Vec<Self> {
        let rewrites = book.approved().rewrites.clone();
        let recreated = &book.principals.recreated;
        let due = |Instance { spec, stored, site, .. }: Instance<'_>| {
            let places = PolicyRef::all_in(spec, &stored.attributes).into_iter();
            let due = places.filter(|(policy_ref, named)| !named.is_disjoint(recreated) && rewrites.is_due(policy_ref));
            Vec::from_iter(due.map(|(policy_ref, _)| {
                let (address, state) = (stored.address.clone(), stored.attributes.clone());
                Self { spec, address, state, site: site.clone(), policy_ref }
            }))
        };
        let evidence = book.site_evidence();
        if recreated.is_empty() { Vec::new() } else { instances_by(saved, evidence).flat_map(due).collect() }
    }

    pub(super) fn service<'a>(
        &self,
        run: &RunState,
        services: &'a [Box<dyn Service>],
    ) -> Option<(&'a dyn Service, &'a dyn Objects)> {
        let reaches = |objects: &dyn Objects| {
            let site = objects.connection().site();
            let is_elsewhere = !matches!(self.site.home, Home::Unresolved(_))
                && (!self.site.scope().may_be(&site.scope())
                    || (!self.site.region.is_empty() && self.site.region != site.region));
            !is_elsewhere && run.book().approved().rewrites.is_due_at(&self.policy_ref, site)
        };
        services
            .iter()
            .filter_map(|service| Some((&**service, service.objects()?)))
            .find(|(_, objects)| reaches(*objects))
    }

    async fn write(&self, service: &dyn Service, objects: &dyn Objects) -> Result<()> {
        let Self { spec, state, policy_ref, .. } = self;
        let is_trust = spec
            .policies
            .iter()
            .any(|slot| slot.attribute == policy_ref.attribute && slot.purpose == PolicyPurpose::Trust);
        let grants = spec.owns.iter().flat_map(|ownership| ownership.grants(state, objects.connection().site()));
        let grants = Vec::from_iter(grants.filter(|_| !is_trust));
        let mut writes = Vec::new();
        for (grant, text) in &grants {
            let policy = PolicyGrant::of(objects, grant, &spec.without_policies(state))?;
            writes.extend(policy.map(|policy| async move {
                let warnings = policy.write(Some(text)).await?.warnings.into_iter();
                // The report ends with the pending warnings.
                objects.connection().warn_later(warnings.map(|one| service.without_secrets(&spec.name, state, one)));
                Ok(())
            }));
        }
        if !writes.is_empty() {
            return join_all(writes).await.into_iter().collect();
        }
        match spec.object_id(state, objects.connection().site()).filter(|_| is_trust) {
            Some(role) => Ok(objects
                .add(&role.document(), state.value(policy_ref.attribute).as_str().unwrap_or_default())
                .await?),
            None => {
                let mut texts = policy_texts(&spec.name, state);
                texts.retain(|text| text.block.unwrap_or(text.attribute) == policy_ref.attribute);
                service.stock().await?.rewrite(&spec.name, state, texts).await
            }
        }
    }
}

/// The policies come first, since one can hold a Deny for the new principal.
pub(super) async fn restore(
    run: &RunState,
    rewrites: &[Rewrite],
    services: &[Box<dyn Service>],
    succeeded: bool,
) -> Report {
    let (mut written, mut failed) = (Vec::new(), Vec::new());
    let write = async |rewrite: &Rewrite| match rewrite.service(run, services) {
        Some((service, objects)) => rewrite.write(service, objects).await.map_err(|error| {
            service.without_secrets(&rewrite.spec.name, &rewrite.state, error).to_string().replace('\n', " ")
        }),
        None => Err("no provider block in the configuration reaches it".to_owned()),
    };
    // All at once, so that statements share a write: a service refuses a policy while any statement of it names the old
    // principal.
    for (rewrite, result) in rewrites.iter().zip(join_all(rewrites.iter().map(write)).await) {
        let what = format!("{} of {}", rewrite.policy_ref.attribute, rewrite.address);
        match result {
            Ok(()) => written.push(what),
            Err(why) => failed.push(format!("{what}: {why}")),
        }
    }
    run.book().put_back_queue.prepare_last_attempt(succeeded);
    for objects in services.iter().filter_map(|service| service.objects()) {
        put_back(objects, Rank::Runs).await;
    }
    let mut report = Report::default();
    report.list("these policies name a replaced principal, so they were written again", written, "");
    report.is_incomplete = !failed.is_empty();
    let advice = "They do not apply to the new one. The next plan shows that, and its apply writes them.";
    report.list("these policies name a replaced principal, and could not be written again", failed, advice);
    report.and(missing(&run.book()))
}

/// What is left undone when the end of the apply cannot act.
pub(super) fn abandoned(book: &mut Book) -> Report {
    let mut report = Report::default();
    let is_due = book.approved().rewrites.has_any();
    let principals =
        book.principals.recreated.iter().filter(|_| is_due).map(|one| format!("{} {:?}", one.kind, one.name));
    let advice = "The next plan shows those policies, and its apply writes them.";
    report.list("the policies that name these replaced principals were not written again", principals, advice);
    report.is_incomplete = !report.paragraphs.is_empty();
    report.and(missing(book))
}

fn missing(book: &Book) -> Report {
    let all = book.put_back_queue.missing();
    let line = |(grant, queued): (&Grant, &QueuedGrant)| {
        let absent = grant.objects().find(|end| book.is_away(end));
        let why =
            match (queued.restore, absent, &queued.error, book.put_back_queue.guardrail_before(grant, queued.rank)) {
                (Restore::ByItsResource, ..) => return None,
                (Restore::Unplanned, ..) => "its resource was not in the plan".to_owned(),
                (_, Some(end), ..) => format!("{} was not created again", end.entity),
                (Restore::IfKept, ..) => "the apply did not get to its resource".to_owned(),
                (_, _, Some(error), _) => error.replace('\n', " "),
                (.., Some(guardrail)) => format!("{guardrail} may restrict access, and has to be back first"),
                _ => "the apply ended first".to_owned(),
            };
        Some(format!("{grant}{}: {why}", grant.scope.home))
    };
    let mut report = Report::default();
    let advice = "The next full apply adds those that are still configured.";
    report.list(
        "a replacement took these away, and they are not back",
        BTreeSet::from_iter(all.iter().filter_map(line)),
        advice,
    );
    report.is_incomplete = all.values().any(|queued| queued.restore == Restore::ByUs);
    report
}
