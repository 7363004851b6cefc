//! The policy of a CodeArtifact domain or repository. Of these services, only this one can tie a write to a revision.

use http::Method;
use serde_json::json;
use steadyiam_converge::StoredPolicy;
use steadyiam_policy::Arn;
use steadyiam_terraform::{Declaration, Field, Object};

use super::api::{Api, Location, attributes, global, new_object, text_of};
use crate::call::{Reply, Request, RetryRule, Service, When};
use crate::fields::{ID, POLICY_REVISION};

const DOMAIN: Field<String> = Field::new("domain");
const OWNER: Field<String> = Field::new("domain_owner");
const REPOSITORY: Field<String> = Field::new("repository");
const DOCUMENT: Field<String> = Field::new("policy_document");
const RESOURCE_ARN: Field<String> = Field::new("resource_arn");
const OF_DOMAIN: &str = "/v1/domain/permissions/policy";
const OF_REPOSITORY: &str = "/v1/repository/permissions/policy";
/// This error does not say whether the object or only its policy is missing.
const MISSING: &str = "ResourceNotFoundException";

const RULES: &[RetryRule] = &[
    new_object(MISSING, When::Briefly),
    RetryRule {
        operations: &["put_"],
        code: "ValidationException",
        message: "rincipal",
        awaited: "the service to know every principal in the policy",
        when: When::Briefly,
    },
    RetryRule {
        operations: &[],
        code: "ConflictException",
        message: "",
        awaited: "other writers of the policy to finish",
        when: When::AtAnotherRevision,
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Permissions {
    Domain,
    Repository,
}

/// The domain, and the repository if there is one.
fn names(location: &Location) -> (&str, Option<&str>) {
    location.name.split_once(" in ").map_or((&location.name, None), |(repository, domain)| (domain, Some(repository)))
}

fn by_query(request: Request, location: &Location) -> Request {
    let ((domain, repository), owner) = (names(location), location.account.as_deref());
    request.query("domain", Some(domain)).query("domain-owner", owner).query("repository", repository)
}

fn of_arn(text: &str) -> Object {
    let owner = Arn::parse(text).map_or("", |arn| arn.account);
    Object::default().with(ID, text).with(RESOURCE_ARN, text).with(OWNER, owner)
}

impl Api for Permissions {
    fn service(&self) -> Service {
        Service::CodeArtifact
    }

    fn declaration(&self) -> Declaration {
        let mut own = vec![
            DOMAIN.required("The domain's name.").replaces(),
            OWNER.optional_computed("The domain's account. Default: the provider's.").replaces(),
            POLICY_REVISION.optional_computed(
                "The policy's revision. An update fails if somebody has made another since the refresh.",
            ),
            RESOURCE_ARN.computed("The ARN of what has the policy."),
        ];
        let (name, description) = if *self == Self::Domain {
            own.push(DOCUMENT.optional_computed("The policy document. A create needs one."));
            ("aws_codeartifact_domain_permissions_policy", "A CodeArtifact domain's whole policy.")
        } else {
            own.push(REPOSITORY.required("The repository's name.").replaces());
            ("aws_codeartifact_repository_permissions_policy", "A CodeArtifact repository's whole policy.")
        };
        Declaration::new(name, description, attributes("The ARN of what has the policy.", own))
            .named_by(&[DOMAIN.name, REPOSITORY.name])
            .imported_by("ARN")
            .identified_by(global(RESOURCE_ARN.name))
    }

    /// A statement resource does not read the revision back, since each write by another owner makes a new one.
    fn for_statements(&self, declaration: &mut Declaration) {
        for attribute in declaration.block.attributes.iter_mut().filter(|one| one.name == POLICY_REVISION.name) {
            let description =
                "Write only if the policy is at this revision. Default: the one that was read just before.";
            *attribute = POLICY_REVISION.optional(description).not_read_back("Every owner's write changes it.");
        }
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        match (self, &Vec::from_iter(Arn::parse(id)?.resource.split('/'))[..]) {
            (Self::Domain, ["domain", domain]) => Some(of_arn(id).with(DOMAIN, *domain)),
            (Self::Repository, ["repository", domain, repository]) => {
                Some(of_arn(id).with(DOMAIN, *domain).with(REPOSITORY, *repository))
            }
            _ => None,
        }
    }

    fn attributes(&self, location: &Location) -> Object {
        let Location { partition, region, account, .. } = location;
        let resource = match names(location) {
            (domain, Some(repository)) => format!("repository/{domain}/{repository}"),
            (domain, None) => format!("domain/{domain}"),
        };
        of_arn(&format!("arn:{partition}:codeartifact:{region}:{}:{resource}", account.as_deref().unwrap_or_default()))
    }

    fn get(&self, location: &Location) -> Request {
        let (operation, path) = match self {
            Self::Domain => ("get_domain_permissions_policy", OF_DOMAIN),
            Self::Repository => ("get_repository_permissions_policy", OF_REPOSITORY),
        };
        by_query(Request::rest(operation, Method::GET, path), location)
    }

    fn put(&self, location: &Location, text: &str, revision: Option<&str>) -> Request {
        let revision = location.resource.given(POLICY_REVISION).or(revision.map(str::to_owned));
        let mut body = json!({"policyDocument": text, "policyRevision": revision});
        let request = if *self == Self::Domain {
            (body["domain"], body["domainOwner"]) = (names(location).0.into(), location.account.as_deref().into());
            Request::rest("put_domain_permissions_policy", Method::PUT, OF_DOMAIN)
        } else {
            by_query(Request::rest("put_repository_permissions_policy", Method::PUT, OF_REPOSITORY), location)
        };
        request.json_body("application/json", body)
    }

    fn delete(&self, location: &Location, revision: Option<&str>) -> Request {
        let (operation, path) = match self {
            Self::Domain => ("delete_domain_permissions_policy", OF_DOMAIN),
            Self::Repository => ("delete_repository_permissions_policy", "/v1/repository/permissions/policies"),
        };
        by_query(Request::rest(operation, Method::DELETE, path), location).query("policy-revision", revision)
    }

    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        let policy = &reply.json()?["policy"];
        let revision = text_of(&policy["revision"]);
        let attributes = text_of(&policy["resourceArn"]).map(|arn| of_arn(&arn)).unwrap_or_default();
        let attributes = attributes.with(POLICY_REVISION, revision.clone().unwrap_or_default());
        Some(StoredPolicy { text: text_of(&policy["document"]), revision, attributes })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn no_policy(&self) -> Option<&'static str> {
        Some(MISSING)
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }
}
