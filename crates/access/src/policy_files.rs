//! Answers `can` from policies that are given as files, with or without an estate.

use std::rc::Rc;

use steadyiam_policy::Service;

use crate::decision::{Caller, Case, Question, Ruling};
use crate::document::{DocumentPool, HeldPolicy, Origin};
use crate::estate::{Estate, Level, Principal, ResourceKind};
use crate::queries::stranger;
use crate::rules::{Target, is_service_linked};

/// Each file's name and text.
pub type Files = Vec<(String, String)>;

/// Policy files, by the part that each plays in the decision.
#[derive(Default)]
pub struct PolicyFiles {
    pub identity: Files,
    pub boundary: Files,
    pub resource_policy: Files,
    /// One list of files for each level of the organisation.
    pub service_controls: Vec<Files>,
    pub resource_controls: Vec<Files>,
}

impl PolicyFiles {
    /// Decides `question` for the caller `name`: an ARN, a service, `anonymous`, or a name in the estate. If the name
    /// fits no principal or several, the error lists the ARNs of those that it fits.
    ///
    /// Without an estate these are all the policies that there are. With one, they come on top of its identity and
    /// control policies, and in place of its boundary and resource policy.
    pub fn can(&self, estate: Option<&Estate>, name: &str, question: &Question) -> Result<Ruling, Vec<String>> {
        let pool = DocumentPool::default();
        let held = |files: &Files, service: Service| {
            let one = |(name, text): &(String, String)| {
                HeldPolicy::new(pool.document(text, service), name.as_str(), Vec::new())
            };
            Vec::from_iter(files.iter().map(one))
        };
        let level = |(at, files): (usize, &Files)| Level {
            label: format!("level {}", at + 1),
            service_controls: held(files, Service::Resource),
            ..Level::default()
        };
        let levels = Vec::from_iter(self.service_controls.iter().enumerate().map(level));
        let resource_controls = held(&self.resource_controls.concat(), Service::Resource);
        let above_resource = Level { resource_controls, ..Level::default() };
        let nothing = Estate::default();
        let view = estate.unwrap_or(&nothing);

        let (known, arn) = view.caller(name)?;
        let described = Rc::new(Origin { address: "".into(), attribute: "", is_planned: false, has_drifted: false });
        let is_described = estate.is_none() || !self.identity.is_empty();
        let unknown = || stranger(&arn).map(|one| Principal { origin: is_described.then(|| described.clone()), ..one });
        let mut principal = known.cloned().or_else(unknown);
        if let Some(principal) = &mut principal {
            let service = if principal.is_minio() { Service::MinioIdentity } else { Service::Identity };
            principal.identity.extend(held(&self.identity, service));
            if !self.boundary.is_empty() {
                principal.boundary = held(&self.boundary, service);
            }
        }

        let (mut resource, mut note) = view.resource_for(principal.as_ref(), question);
        if estate.is_none() || !self.resource_policy.is_empty() {
            let service = match resource.kind {
                ResourceKind::Role => Service::Trust,
                ResourceKind::Key => Service::Kms,
                ResourceKind::Bucket => Service::S3,
                ResourceKind::MinioBucket => Service::MinioBucket,
                ResourceKind::Filter | ResourceKind::Other => Service::Resource,
            };
            (resource.policies, note) = (held(&self.resource_policy, service), None);
        }
        let mut target = Target::of(&resource, view);
        target
            .levels
            .extend(principal.as_ref().is_none_or(|one| !is_service_linked(&one.arn)).then_some(&above_resource));
        let caller = principal.as_ref().map_or(Caller::Unsigned(&arn), |principal| {
            Caller::Signed(
                principal,
                view.organisation.binding(principal.account()).into_iter().chain(&levels).collect(),
            )
        });
        let target = principal.as_ref().is_none_or(|one| !one.is_minio()).then_some(target);
        let mut ruling = Case { caller, target, question }.rule(&arn);
        ruling.notes.extend(note);
        Ok(ruling)
    }
}
