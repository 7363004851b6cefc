//! What differs from one service's policy to the next.

use async_trait::async_trait;
use steadyiam_converge::StoredPolicy;
use steadyiam_policy::Arn;
use steadyiam_terraform::{Attribute, Declaration, Identity, Object, Plan, Result};

use crate::call::{ApiResult, Reply, Request, RetryRule, Service, When};
use crate::fields::{self, REGION};

/// Where one object is.
pub(super) struct Location {
    /// As the catalog names it.
    pub(super) name: String,
    pub(super) region: String,
    /// The account that owns the object, if that is known.
    pub(super) account: Option<String>,
    pub(super) partition: String,
    /// The resource that the calls are for, without its policy. Empty if there is none.
    pub(super) resource: Object,
}

/// Makes a read about one object.
#[async_trait]
pub(super) trait Ask: Sync {
    async fn ask(&self, request: Request) -> ApiResult<Reply>;
}

/// One service's requests and replies for the policy of one kind of object.
#[async_trait]
pub(super) trait Api: Send + Sync {
    fn service(&self) -> Service;

    /// The whole-policy type's declaration. The policy attribute can be left out, since the catalog describes it.
    fn declaration(&self) -> Declaration;

    /// Amends the declaration of the statement type.
    fn for_statements(&self, _declaration: &mut Declaration) {}

    /// Whether the object of this name is this service's, where several share a kind.
    fn has(&self, _name: &str) -> bool {
        true
    }

    /// The arguments that an import id gives.
    fn parse_id(&self, id: &str) -> Option<Object>;

    /// `id`, and the computed attributes that follow from the names.
    fn attributes(&self, location: &Location) -> Object {
        Object::default().with(fields::ID, &location.name)
    }

    fn plan(&self, _plan: &mut Plan) {}

    fn get(&self, location: &Location) -> Request;

    /// `revision` is the one that the policy was just read at, if any.
    fn put(&self, location: &Location, text: &str, revision: Option<&str>) -> Request;

    /// Never called if there is a default policy.
    fn delete(&self, location: &Location, revision: Option<&str>) -> Request {
        self.put(location, "", revision)
    }

    /// The policy in a reply. `None` if the reply does not have the service's form.
    fn stored(&self, reply: &Reply) -> Option<StoredPolicy>;

    /// The errors that say that the object is gone, each with a part of its message.
    fn gone(&self) -> &'static [(&'static str, &'static str)];

    /// The error code that says that the object has no policy.
    fn no_policy(&self) -> Option<&'static str> {
        None
    }

    fn retry_rules(&self) -> &'static [RetryRule];

    /// Whether a refresh counts the object as gone, though it still has a policy.
    async fn is_being_deleted(&self, _place: &Location, _service: &dyn Ask) -> bool {
        false
    }

    async fn default_policy(&self, _place: &Location, _service: &dyn Ask) -> Result<Option<String>> {
        Ok(None)
    }
}

/// The attributes that all these types have, and `own`.
pub(super) fn attributes(id: &str, own: impl IntoIterator<Item = Attribute>) -> Vec<Attribute> {
    let region = REGION.optional_computed("The object's region. Default: the provider's.").replaces();
    [fields::id(id), region].into_iter().chain(own).collect()
}

/// The identity of an object that is named within an account and a region.
pub(super) fn regional(name: &'static str) -> Option<Identity> {
    Some(Identity { optional: vec![REGION.name], ..fields::in_account(&[name]) })
}

/// The identity of an object whose name is unique everywhere.
pub(super) fn global(name: &'static str) -> Option<Identity> {
    Some(Identity { attributes: vec![name], ..Identity::default() })
}

pub(super) fn is_arn_of(service: Service, name: &str) -> bool {
    Arn::parse(name).is_some_and(|arn| arn.service == service.name())
}

pub(super) fn text_of(value: &serde_json::Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The refusal of a write that names a principal which IAM has not told the service of yet.
pub(super) const fn new_principal(code: &'static str, message: &'static str) -> RetryRule {
    let awaited = "the service to know every principal in the policy";
    RetryRule { operations: &["put_", "set_"], code, message, awaited, when: When::Always }
}

/// The refusal of a write to an object that may have just been created.
pub(super) const fn new_object(code: &'static str, when: When) -> RetryRule {
    RetryRule { operations: &["put_", "set_"], code, message: "", awaited: "the service to know the object", when }
}
