//! The calls for one object's policy, on any service.

use async_trait::async_trait;
use steadyiam_catalog::{Entity, Home, ObjectId};
use steadyiam_converge::settle::{Class, Failure, GaveUp, Settle, Wait};
use steadyiam_converge::{PolicyStore, PolicyText, StoredPolicy, Write};
use steadyiam_policy::Arn;
use steadyiam_terraform::{Diagnostic, Object, Result};

use super::PolicyType;
use super::api::{Api, Ask, Location};
use crate::call::{ApiError, ApiResult, Call, Calls, Reply, Request, Transport, When};
use crate::fields::{POLICY_REVISION, REGION};
use crate::{Client, regions};

pub(crate) struct Store<'a> {
    api: &'static dyn Api,
    meaning: PolicyText,
    entity: Entity,
    location: Location,
    calls: Calls,
    transport: &'a Transport,
}

/// The object's region: from its ARN or scope, or else the `region` argument, a queue's URL, or the provider. The ARN
/// comes first, since an unset argument holds the provider's region.
fn region_of(client: &Client, object: &ObjectId, resource: &Object) -> Result<String> {
    let name = object.entity.name.as_str();
    let certain =
        Arn::parse(name).map(|arn| arn.region).or(object.scope.region.as_deref()).filter(|one| !one.is_empty());
    let host = name.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let in_url = || host?.split('.').find(|label| regions::is_plausible(label)).map(str::to_owned);
    let region = certain.map(str::to_owned).or_else(|| resource.given(REGION)).or_else(in_url);
    region.map_or_else(|| client.region().map(str::to_owned), Ok)
}

impl<'a> Store<'a> {
    pub(super) fn new(client: &'a Client, kind: PolicyType, object: &ObjectId, resource: &Object) -> Result<Self> {
        let session = client.session()?;
        let owner = if let Home::Account(account) = &object.scope.home { Some(account.clone()) } else { None };
        let location = Location {
            name: object.entity.name.as_str().to_owned(),
            region: region_of(client, object, resource)?,
            account: owner.or_else(|| session.account.clone()),
            partition: session.partition.clone(),
            resource: kind.spec.without_policies(resource),
        };
        let calls = session.iam.calls().at_pace(session.transport.pace(kind.api.service(), &location.region));
        let meaning = PolicyText::of(&kind.spec.policies[0]);
        Ok(Self {
            api: kind.api,
            meaning,
            entity: object.entity.clone(),
            location,
            calls,
            transport: &session.transport,
        })
    }

    pub(super) fn attributes(&self) -> Object {
        self.api.attributes(&self.location)
    }

    pub(super) async fn is_being_deleted(&self) -> bool {
        self.api.is_being_deleted(&self.location, self).await
    }

    fn call<'c>(&'c self, operation: &'static str, names: &'c [&'c str]) -> Call<'c> {
        let about = (&self.entity as _, self.location.name.as_str());
        Call { service: self.api.service().name(), operation, about, names, request: &String::new }
    }

    fn request(&self, write: Write<'_>, revision: Option<&str>) -> Request {
        write.text().map_or_else(
            || self.api.delete(&self.location, revision),
            |text| self.api.put(&self.location, text, revision),
        )
    }

    fn is_gone(&self, failure: &Failure) -> bool {
        self.api.gone().iter().any(|(code, words)| failure.code == *code && failure.message.contains(words))
    }

    fn has_no_policy(&self, failure: &Failure) -> bool {
        self.api.no_policy() == Some(&failure.code)
    }

    async fn attempt(&self, request: &Request) -> std::result::Result<Reply, Failure> {
        self.transport.send(self.api.service(), &self.location.region, request).await
    }

    async fn fetch<T: Clone + Send + Sync + 'static>(
        &self,
        request: &Request,
        parse: impl Fn(Reply) -> Option<T> + Sync,
    ) -> ApiResult<T> {
        let describe = || format!("{:?} {} {request:?}", self.api.service(), self.location.region);
        let call = Call { request: &describe, ..self.call(request.operation, &[]) };
        let garbled = || {
            let message = "it is not in the service's format. Check the endpoint".to_owned();
            Failure::new(Class::Refused, "unreadable reply", message)
        };
        let attempt = async || parse(self.attempt(request).await?).ok_or_else(garbled);
        let retry_rule = |failure: &Failure| self.calls.wait_for(self.api.retry_rules(), call, failure);
        self.calls.send(call, &retry_rule, &|| Box::pin(attempt()), &|| Box::pin(async { None })).await
    }
}

#[async_trait]
impl Ask for Store<'_> {
    async fn ask(&self, request: Request) -> ApiResult<Reply> {
        self.fetch(&request, Some).await
    }
}

#[async_trait]
impl PolicyStore for Store<'_> {
    fn meaning(&self) -> PolicyText {
        self.meaning
    }

    fn realm(&self) -> Option<&str> {
        Some(&self.location.partition)
    }

    fn settle(&self) -> &Settle {
        &self.calls.settle
    }

    fn lags(&self) -> bool {
        true
    }

    fn options(&self) -> String {
        format!("{} {:?}", self.location.region, self.api.put(&self.location, "", None))
    }

    async fn read(&self) -> Result<Option<StoredPolicy>> {
        match self.fetch(&self.api.get(&self.location), |reply| self.api.stored(&reply)).await {
            Err(error) if self.is_gone(error.failure()) => Ok(None),
            Err(error) if self.has_no_policy(error.failure()) => Ok(Some(StoredPolicy::default())),
            result => Ok(Some(result?)),
        }
    }

    async fn default_policy(&self) -> Result<Option<String>> {
        self.api.default_policy(&self.location, self).await
    }

    async fn send(&self, write: Write<'_>, revision: Option<&str>) -> std::result::Result<Object, Failure> {
        let request = self.request(write, revision);
        self.calls.stop_caching();
        tracing::debug!("{} for {}", request.operation, self.entity);
        match (self.attempt(&request).await, write) {
            (Ok(reply), _) => Ok(self.api.stored(&reply).unwrap_or_default().attributes),
            (Err(failure), Write::Reset(_)) if self.is_gone(&failure) || self.has_no_policy(&failure) => {
                Ok(Object::default())
            }
            (Err(failure), _) => Err(failure),
        }
    }

    fn retry_rule(&self, write: Write<'_>, failure: &Failure) -> Option<Wait> {
        let names = [write.text().unwrap_or_default()];
        // A revision that the resource gives stays the same, and one that was read is read again.
        let has_own_revision = self.location.resource.given(POLICY_REVISION).is_some();
        let is_pinned = has_own_revision && matches!(write, Write::Put(_));
        let rules = self.api.retry_rules().iter().filter(|rule| rule.when != When::AtAnotherRevision || !is_pinned);
        self.calls.wait_for(rules, self.call(self.request(write, None).operation, &names), failure)
    }

    fn explain(&self, write: Write<'_>, gave_up: GaveUp) -> Diagnostic {
        ApiError::new(self.call(self.request(write, None).operation, &[]), gave_up).into()
    }
}
