//! The MinIO provider: users, groups, policies, keys and buckets, with the types, arguments and ids of aminueza/minio.

mod admin;
mod backend;
mod buckets;
mod client;
mod config;
mod data;
pub mod envelope;
mod fields;
mod meanings;
mod policy_store;
mod provider;
mod resources;
mod secret;
mod server;

pub use client::Client;
pub use data::policy_document;
pub use provider::MinioProvider;
