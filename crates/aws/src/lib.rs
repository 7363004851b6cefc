//! The AWS provider: IAM's users, groups, roles and policies, with the types, arguments and state of hashicorp/aws.

mod arn;
mod client;
mod config;
mod data;
mod fields;
mod functions;
mod iam;
mod names;
mod ownership;
mod passed;
mod recovery;
mod regions;
mod resources;
mod same_account;
mod tags;

use steadyiam_converge::explain::Explainer;
use steadyiam_converge::journal::Journal;
use steadyiam_converge::ledger::Ledger;
use steadyiam_converge::settle::{Pace, Recent};
use steadyiam_plugin::{
    Block, CHECKS_VARIABLE, Change, DataSource, Diagnostic, Function, Object, Occasion, Private, Provider, Resource,
    Result, Stop, async_trait,
};
use tokio::time::Instant;

pub use client::Client;
pub use config::Environment;
pub use data::policy_document::policy_document;
pub use iam::{Outlook, SNAPSHOT_VARIABLE, snapshot_gaps};
use ownership::Configured;
pub use ownership::{Audit, added_by, audit, holders, links_in, stray_inline_policies};
pub use passed::policies_in;
pub use recovery::{Held, Swept, describe, sweep};
pub use same_account::accounts_in;

/// The types that have arguments which stock lacks, and those arguments.
pub const EXTRAS: ([&str; 2], [&str; 2]) =
    (["aws_iam_user", "aws_iam_group"], [fields::INLINE_POLICY.name, fields::MANAGED_POLICY_ARNS.name]);

/// Clones share what belongs to the whole process.
#[derive(Clone)]
pub struct AwsProvider {
    environment: Environment,
    pace: Pace,
    recent: Recent,
    outlook: Outlook,
    ledger: Ledger,
    configured: Configured,
    journal: Journal,
    explainer: Option<Explainer>,
}

impl AwsProvider {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            pace: Pace::default(),
            recent: Recent::default(),
            outlook: Outlook::default(),
            ledger: Ledger::default(),
            configured: Configured::default(),
            journal: Journal::default(),
            explainer: None,
        }
    }

    /// With one, plans warn of each policy that grants more.
    pub fn explaining(self, explainer: Option<Explainer>) -> Self {
        Self { explainer, ..self }
    }

    pub fn outlook(&self) -> &Outlook {
        &self.outlook
    }

    /// Records nothing until it is opened, which only `run` does.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Empty until it is opened, which only `run` can do. Other providers in the process may share it.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }
}

#[async_trait]
impl Provider for AwsProvider {
    type Client = Client;

    fn schema(&self) -> Block {
        config::schema::provider()
    }

    fn meta_schema(&self) -> Option<Block> {
        Some(config::schema::module_meta())
    }

    fn resources(&self) -> Vec<Box<dyn Resource<Client>>> {
        resources::all()
    }

    fn data_sources(&self) -> Vec<Box<dyn DataSource<Client>>> {
        data::all()
    }

    fn functions(&self) -> Vec<Box<dyn Function>> {
        let documents: [Box<dyn Function>; 2] =
            [Box::new(data::policy_document::functions::Document), Box::new(data::policy_document::functions::Merge)];
        functions::all()
            .into_iter()
            .chain(documents)
            .chain(steadyiam_converge::functions::all(steadyiam_policy::Service::guess))
            .collect()
    }

    async fn configure(&self, config: &Object, stop: Stop, warnings: &mut Vec<Diagnostic>) -> Result<Client> {
        config::configure(self, config, stop, warnings).await
    }

    fn realm<'a>(&self, client: &'a Client) -> Option<&'a str> {
        client.partition()
    }

    fn validating(&self, type_name: &str, config: &Object) {
        self.configured.note(type_name, config);
    }

    fn meeting(&self, client: &Client, type_name: &str, state: &Object, private: &mut Private, occasion: Occasion) {
        ownership::meet(client, type_name, state, private, occasion);
    }

    async fn second_look(
        &self,
        client: &Client,
        type_name: &str,
        prior: &Object,
        found: &Object,
        since: Instant,
    ) -> Option<Vec<Diagnostic>> {
        recovery::explain_unique_ids(client, type_name, prior, found, since).await
    }

    async fn preview(&self, client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
        let mut found = ownership::preview(client, &self.configured, change).await;
        found.extend(self.explainer.iter().flat_map(|explainer| explainer.explain(change, policies_in)));
        found
    }

    fn checks_only_warn(&self) -> bool {
        self.environment.get(&[CHECKS_VARIABLE]).is_some_and(|level| level == "warn")
    }

    fn reaches(&self, client: &Client, state: &Object, identity: &Object) -> Result<()> {
        same_account::as_state(client, state, identity)
    }

    fn scope<'a>(&self, client: &'a Client) -> Option<&'a str> {
        client.account()
    }
}
