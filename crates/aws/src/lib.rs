//! The AWS provider: IAM's users, groups, roles and policies, and the policies of buckets, keys and the like, with
//! the types, arguments and state of hashicorp/aws.

mod arn;
mod backend;
mod call;
mod client;
mod config;
mod data;
mod fields;
mod functions;
mod iam;
mod names;
mod plan_checks;
mod policy_reader;
mod provider;
mod provisional;
mod regions;
mod resource_policy;
mod resources;
mod same_account;
mod stock_waits;
mod tags;
mod unique_ids;

pub use call::RefreshHints;
pub use client::Client;
pub use config::{Environment, is_ambiguous};
pub use data::policy_document::policy_document;
pub use iam::SNAPSHOT_VARIABLE;
pub use policy_reader::PolicyReader;
pub use provider::{AwsProvider, call_function};
pub use same_account::accounts_in;
