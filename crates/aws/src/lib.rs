//! The AWS provider: IAM's users, groups, roles and policies, with the types, arguments and state of hashicorp/aws.

mod arn;
mod backend;
mod client;
mod config;
mod data;
mod fields;
mod foresight;
mod functions;
mod iam;
mod names;
mod policy_reader;
mod provider;
mod provisional;
mod regions;
mod resources;
mod same_account;
mod tags;
mod unique_ids;

pub use client::Client;
pub use config::Environment;
pub use data::policy_document::policy_document;
pub use iam::{RefreshHints, SNAPSHOT_VARIABLE};
pub use policy_reader::PolicyReader;
pub use provider::{AwsProvider, call_function};
pub use same_account::accounts_in;
