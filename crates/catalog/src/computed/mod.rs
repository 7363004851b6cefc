//! What the providers will compute during an apply, as far as that follows from the arguments. This is the evaluator's
//! [`Providers`].

mod attributes;
mod documents;
mod sites;

use steadyiam_terraform::evaluate::{Datum, Instance, Outcome, Providers, Text};
use steadyiam_terraform::plan::Plan;
use steadyiam_terraform::{Object, Value};

use crate::spec;
use crate::type_names::{Provider, policy_document_of};
use sites::Sites;
pub use sites::{is_anybodys_account, is_stand_in_account, stand_in_account};

/// The providers' own pure code, which this crate cannot depend on.
#[derive(Clone, Copy)]
pub struct ProviderCode {
    /// The `json` and `minified_json` that a policy document gives for these arguments.
    pub policy_document: fn(Provider, &Object) -> Option<[String; 2]>,
    /// Calls a function of the AWS provider by its name.
    pub function: fn(&str, &[Value]) -> Option<Value>,
}

pub struct Computed<'p> {
    sites: Sites<'p>,
    code: ProviderCode,
}

impl<'p> Computed<'p> {
    pub fn new(plan: &'p Plan, code: ProviderCode) -> Self {
        Self { sites: Sites::new(plan), code }
    }

    /// The account of the resource at `address`, or the number that stands for it in the shapes of ARNs.
    pub fn account_of(&self, address: &str) -> String {
        self.sites.of(address).account_or_stand_in()
    }

    /// The provider block of the resource at `address`, as the plan names it. A resource that is no longer configured
    /// has none.
    pub fn provider_of(&self, address: &str) -> Option<&str> {
        self.sites.of(address).provider
    }
}

impl Providers for Computed<'_> {
    fn is_block(&self, type_name: &str, name: &str) -> bool {
        let holds_policy =
            || spec(type_name).is_some_and(|spec| spec.policies.iter().any(|slot| slot.block == Some(name)));
        (policy_document_of(type_name).is_some() && documents::BLOCKS.contains(&name)) || holds_policy()
    }

    fn is_name(&self, type_name: &str, argument: &str) -> bool {
        attributes::is_name(type_name, argument)
    }

    fn computed(&self, instance: &mut Instance<'_, '_>, attribute: &str) -> Outcome<Option<Datum>> {
        match policy_document_of(instance.type_name) {
            Some(provider) => {
                documents::rendered(instance, attribute, |given| (self.code.policy_document)(provider, given))
            }
            None => attributes::computed(instance, attribute, &self.sites),
        }
    }

    fn once_created(&self, type_name: &str, attribute: &str, planned: Datum) -> Outcome<Datum> {
        // IAM gives an identity provider's URL back without its scheme. From stock's source; seen only on moto.
        if (type_name, attribute) != ("aws_iam_openid_connect_provider", "url") {
            return Ok(planned);
        }
        let url = planned.text()?;
        match url.with_symbols().strip_prefix("https://") {
            Some(rest) => Ok(Datum::from(Text::assembled(rest, url.is_loose())?).marked_if(planned.is_sensitive())),
            None => url.known().map(|_| planned),
        }
    }

    fn call(&self, provider: &str, function: &str, arguments: &[Value], are_exact: bool) -> Option<Value> {
        let is_evaluated = match function {
            "policy_document" | "policy_merge" => true,
            "arn_build" | "arn_parse" | "trim_iam_role_path" => are_exact,
            _ => false,
        };
        (provider == "aws" && is_evaluated).then(|| (self.code.function)(function, arguments))?
    }
}
