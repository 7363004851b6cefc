//! A bucket's policy.

use http::Method;
use steadyiam_converge::StoredPolicy;
use steadyiam_terraform::{Declaration, Field, Object};

use super::api::{Api, Location, attributes, new_object, new_principal, regional};
use crate::call::{Reply, Request, RetryRule, Service, When};

const BUCKET: Field<String> = Field::new("bucket");

const RULES: &[RetryRule] = &[
    new_principal("MalformedPolicy", "Invalid principal"),
    new_object("NoSuchBucket", When::Always),
    RetryRule {
        operations: &[],
        code: "OperationAborted",
        message: "",
        awaited: "another change to the bucket to end",
        when: When::Always,
    },
];

pub(super) struct Bucket;

fn request(operation: &'static str, method: Method, location: &Location) -> Request {
    Request::rest(operation, method, "/").on_bucket(&location.name).query("policy", Some(""))
}

impl Api for Bucket {
    fn service(&self) -> Service {
        Service::S3
    }

    fn declaration(&self) -> Declaration {
        let attributes = attributes("The bucket.", [BUCKET.required("The bucket's name.").replaces()]);
        Declaration::new("aws_s3_bucket_policy", "A bucket's whole policy.", attributes)
            .named_by(&[BUCKET.name])
            .imported_by("BUCKET")
            .identified_by(regional(BUCKET.name))
    }

    fn parse_id(&self, id: &str) -> Option<Object> {
        Some(Object::default().with(BUCKET, id))
    }

    fn get(&self, location: &Location) -> Request {
        request("get_bucket_policy", Method::GET, location)
    }

    fn put(&self, location: &Location, text: &str, _: Option<&str>) -> Request {
        let checksum = aws_smithy_types::base64::encode(crc32fast::hash(text.as_bytes()).to_be_bytes());
        request("put_bucket_policy", Method::PUT, location)
            .header("x-amz-checksum-crc32", checksum)
            .body("text/plain", text.to_owned())
    }

    fn delete(&self, location: &Location, _: Option<&str>) -> Request {
        request("delete_bucket_policy", Method::DELETE, location)
    }

    fn stored(&self, reply: &Reply) -> Option<StoredPolicy> {
        Some(StoredPolicy { text: Some(reply.0.clone()).filter(|text| !text.is_empty()), ..StoredPolicy::default() })
    }

    fn gone(&self) -> &'static [(&'static str, &'static str)] {
        &[("NoSuchBucket", "")]
    }

    fn no_policy(&self) -> Option<&'static str> {
        Some("NoSuchBucketPolicy")
    }

    fn retry_rules(&self) -> &'static [RetryRule] {
        RULES
    }
}
