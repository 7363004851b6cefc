//! The provider's hooks, for its own types and for those that hashicorp/aws serves.

use steadyiam_converge::explain::Explainer;
use steadyiam_converge::run::RunState;
use steadyiam_converge::{driver, policy_texts};
use steadyiam_plugin::stand_in::{Permit, StandsIn, Text};
use steadyiam_plugin::{
    Applied, CHECKS_VARIABLE, Change, DataSource, Function, Provider, Read, ReadOutcome, Resource, Stock, Stop,
    async_trait,
};
use steadyiam_terraform::{Block, Diagnostic, Object, Private, Result, Value};

use crate::call::{Accounts, RefreshHints};
use crate::config::{self, Environment, RunContext};
use crate::unique_ids::{explain_identity, explain_unique_ids};
use crate::{Client, data, functions, plan_checks, resources, same_account, stock_waits};

/// Clones share what belongs to the run.
#[derive(Clone)]
pub struct AwsProvider {
    context: RunContext,
    explainer: Option<Explainer>,
}

impl AwsProvider {
    pub fn new(environment: Environment, run: RunState) -> Self {
        let context = RunContext { environment, run, accounts: Accounts::default(), hints: RefreshHints::default() };
        Self { context, explainer: None }
    }

    /// With an explainer, plans warn of each policy that grants more.
    pub fn explaining(self, explainer: Option<Explainer>) -> Self {
        Self { explainer, ..self }
    }

    pub fn hints(&self) -> &RefreshHints {
        &self.context.hints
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
        all_functions()
    }

    async fn configure(&self, config: &Object, stop: Stop, warnings: &mut Vec<Diagnostic>) -> Result<Client> {
        let client = config::configure(&self.context, config, stop, warnings).await?;
        warnings.extend(client.connection.take_notice());
        Ok(client)
    }

    fn realm<'a>(&self, client: &'a Client) -> Option<&'a str> {
        client.partition()
    }

    fn scope<'a>(&self, client: &'a Client) -> Option<&'a str> {
        client.account()
    }

    fn checks_only_warn(&self) -> bool {
        self.context.environment.get(&[CHECKS_VARIABLE]).is_some_and(|level| level == "warn")
    }

    fn check_stored(&self, client: &Client, type_name: &str, state: &Object, identity: &Object) -> Result<()> {
        same_account::check_stored(client, type_name, state, identity)
    }

    fn on_validate(&self, client: &Client, type_name: &str, config: &Object) {
        driver::on_validate(&client.connection, type_name, config);
    }

    fn before_read(&self, client: &Client, type_name: &str, prior: &Object, private: &mut Private) {
        driver::before_read(&client.connection, type_name, prior, private);
    }

    async fn after_read(&self, client: &Client, read: Read<'_>) -> ReadOutcome {
        let mut outcome = explain_unique_ids(client, read).await;
        if let ReadOutcome::Accept(warnings) = &mut outcome {
            warnings.extend(explain_identity(read));
            driver::after_read(&client.connection, read);
        }
        outcome
    }

    async fn on_plan(&self, client: &Client, change: Change<'_>) -> Vec<Diagnostic> {
        let mut found = driver::on_plan(client, change).await;
        found.extend(plan_checks::on_plan(client, change).await);
        found.extend(self.explainer.iter().flat_map(|explainer| explainer.explain(change)));
        found
    }

    fn before_apply(&self, client: &Client, change: Change<'_>) {
        self.hints().stop_caching();
        driver::before_apply(&client.connection, change);
    }

    fn after_apply(&self, client: &Client, applied: Applied<'_>, private: &mut Private) {
        driver::after_apply(&client.connection, applied, private);
    }
}

#[async_trait]
impl StandsIn for AwsProvider {
    fn policy_texts(&self, type_name: &str, object: &Object) -> Vec<Text> {
        policy_texts(type_name, object)
    }

    fn fit_text(&self, client: &Client, type_name: &str, stored: &Object, text: &mut Text) {
        plan_checks::fit_to_api(client, type_name, stored, text);
    }

    fn offline_client(&self, reason: &Diagnostic) -> Option<Client> {
        Some(Client::unconnected(reason.clone(), &RunState::default()))
    }

    async fn check_stock(&self, client: &Client, stock: &Stock) -> Result<()> {
        same_account::check_stock(client, stock).await
    }

    async fn read_instead_of_stock(
        &self,
        client: &Client,
        type_name: &str,
        prior: &Object,
    ) -> Result<Option<(Object, Diagnostic)>> {
        stock_waits::read_instead_of_stock(client, type_name, prior).await
    }

    fn after_stock_read(&self, client: &Client, read: Read<'_>) -> Result<()> {
        same_account::check_read_by_stock(client, read.type_name, read.prior, read.found)
    }

    async fn before_stock_apply(&self, client: &Client, change: Change<'_>) -> Result<Permit> {
        let mut permit = driver::before_stock_apply(client, change).await?;
        stock_waits::before_apply(client, change, &mut permit).await?;
        Ok(permit)
    }
}

fn all_functions() -> Vec<Box<dyn Function>> {
    let documents: [Box<dyn Function>; 2] =
        [Box::new(data::policy_document::functions::Document), Box::new(data::policy_document::functions::Merge)];
    let of_policies = steadyiam_converge::functions::all(steadyiam_policy::Service::guess);
    functions::all().into_iter().chain(documents).chain(of_policies).collect()
}

/// Calls one of our functions for the reviewer, where a plan has deferred the call. `None` if it would fail.
pub fn call_function(name: &str, arguments: &[Value]) -> Option<Value> {
    let function = all_functions().into_iter().find(|function| function.signature().name == name)?;
    let is_callable = function.signature().parameters.len() == arguments.len() && !arguments.iter().any(Value::is_null);
    is_callable.then(|| function.call(arguments).ok())?
}
