//! Planning with stock and with us, and saying whether the two plans do the same.
//!
//! Nothing is written but the plans, which lie in a private folder until they are read. Nothing that is reported is a
//! value of the stack or a text of a provider. A difference is noise only where the plans themselves show that.

mod accounts;
mod command_line;
mod compare;
mod difference;
pub(crate) mod for_fuzzing;
mod handed_over;
mod items;
mod log;
mod messages;
mod pair;
mod planning;
mod report;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::Value as Json;
use steadyiam_catalog::type_names::Provider;
use steadyiam_terraform::plan::Plan;

use crate::render::escape_controls;
use crate::session::interrupt::Interrupt;
use crate::session::{NAMESPACE, Options, Session, is_served};
use crate::stack::Invocation;
use accounts::Accounts;
pub(crate) use command_line::as_plan;
use compare::{Comparison, compare};
use difference::{Difference, Kind, Reason};
use handed_over::HandedOver;
use planning::{Planned, Planner, Side, progress};
use report::Report;

pub(crate) async fn run(invocation: Invocation, options: Options) -> Result<Report> {
    let interrupt = Interrupt::catch("the trial was interrupted. Nothing was changed.").await?;
    progress("checking the installed provider");
    let started = Instant::now();
    let session = interrupt.or(Session::open(invocation, options)).await??;
    let report = try_both(&session, &interrupt, started.elapsed()).await;
    session.close().await;
    interrupt.check().and(report)
}

/// `opening` is the time spent on opening the session. `run` would spend that too, so it counts towards our plan.
async fn try_both(session: &Session, interrupt: &Interrupt, opening: Duration) -> Result<Report> {
    let invocation = &session.shared.invocation;
    interrupt.or(session.check()).await??;
    let planner = Planner::new(invocation, interrupt)?;
    progress("planning with stock, the installed provider");
    let stock = planner.plan(Side::Stock).await?;
    progress("planning with steadyiam");
    let mut ours = planner.plan(Side::Ours(&session.reattach)).await?;
    ours.figures.time += opening;
    check_comparable(session, &stock, &ours)?;

    progress("asking stock for its accounts");
    let (accounts, handed_over) =
        interrupt.or(inspect_provider_blocks(session, ours.plan.as_ref().or(stock.plan.as_ref()))).await?;
    let failed = |differences| Comparison { differences, ..Comparison::default() };
    let mut comparison = match (&stock.plan, &ours.plan) {
        (Some(stock), Some(ours)) => {
            let mut comparison = compare(stock, ours, accounts.partition());
            mark_unsteady(&mut comparison.differences, stock, &planner, accounts.partition()).await?;
            comparison
        }
        (Some(_), None) => failed(messages::only_we_fail(&ours.messages)),
        (None, _) => failed(messages::only_stock_fails(&stock.messages)),
    };
    for one in comparison.differences.iter_mut().filter(|one| one.reason.is_none()) {
        one.reason = one.address.as_ref().filter(|address| handed_over.has(address)).map(|_| Reason::HandedToStock);
    }
    comparison.differences.splice(..0, accounts.differences());
    if stock.plan.is_some() && ours.plan.is_some() {
        comparison.differences.extend(messages::announced(&ours.messages).chain(beyond_the_plan(session).await));
    }
    let warnings = messages::further_warnings(&stock.messages, &ours.messages);
    Ok(Report {
        cli: interrupt.or(cli_with_version(invocation)).await?,
        providers: invocation
            .locked_providers()?
            .iter()
            .filter(|one| is_served(one))
            .map(ToString::to_string)
            .collect(),
        places: accounts.agreed(),
        stock: stock.figures,
        ours: ours.figures,
        comparison,
        notes: notes(session, &accounts, warnings)?.into_iter().chain(handed_over.notes()).collect(),
    })
}

fn check_comparable(session: &Session, stock: &Planned, ours: &Planned) -> Result<()> {
    let cli = session.shared.invocation.name();
    if stock.plan.is_none() && ours.plan.is_none() {
        let list = |side: &str, planned: &Planned| {
            String::from_iter(
                messages::list_errors(&planned.messages)
                    .iter()
                    .map(|line| format!("  {side}: {}\n", escape_controls(line))),
            )
        };
        let errors = list("stock", stock) + &list("steadyiam", ours);
        return Err(anyhow!(
            "both plans fail, so there is nothing to compare.\n{errors}To read the errors, run `{cli} plan` with the same options."
        ));
    }
    // If we were never called, both plans are stock's, and their agreement would mean nothing.
    ensure!(
        ours.plan.is_none() || session.was_used(),
        "{cli} never called steadyiam, so there is nothing to compare. Either nothing in this plan uses hashicorp/aws or aminueza/minio, or {cli} is a wrapper that drops the environment. Give the CLI itself."
    );
    Ok(())
}

async fn inspect_provider_blocks(session: &Session, plan: Option<&Plan<Json>>) -> (Accounts, HandedOver) {
    let needs = session.shared.needs().await;
    let mut accounts = Accounts::default();
    let mut handed_over = HandedOver::default();
    for stand_in in session.aws.iter().filter_map(|one| one.stand_in(needs)) {
        accounts.add(stand_in).await;
        handed_over.add(Provider::Aws, stand_in, plan);
    }
    for stand_in in session.minio.iter().filter_map(|one| one.stand_in(needs)) {
        handed_over.add(Provider::Minio, stand_in, plan);
    }
    (accounts, handed_over)
}

/// Has stock plan again, and marks the differences that also show between stock's two plans, such as a timestamp.
async fn mark_unsteady(
    differences: &mut [Difference],
    stock: &Plan<Json>,
    planner: &Planner<'_>,
    partition: Option<&str>,
) -> Result<()> {
    if differences.iter().all(|one| one.reason.is_some()) {
        return Ok(());
    }
    progress("planning with stock again, to see what differs between any two plans");
    let Some(again) = planner.plan(Side::StockAgain).await?.plan else { return Ok(()) };
    let place = |one: &Difference| (one.address.clone(), one.attribute.clone());
    let unsteady = BTreeSet::from_iter(compare(stock, &again, partition).differences.iter().map(place));
    differences
        .iter_mut()
        .filter(|one| unsteady.contains(&place(one)))
        .for_each(|one| one.reason = Some(Reason::Unsteady));
    Ok(())
}

/// The ways in which our apply would differ from stock's, though the plans have the same actions.
async fn beyond_the_plan(session: &Session) -> impl Iterator<Item = Difference> {
    let apply = |stock: &str, ours: &str, reason| Difference::new(Kind::Apply, None, stock, ours).because(reason);
    let invocation = &session.shared.invocation;
    let leaves_resources = !invocation.is_destroying() || invocation.is_targeted();
    let shared = (leaves_resources && session.keeps_more_than_stock()).then(|| {
        apply(
            "its apply may remove a grant that a resource still wants",
            "its apply keeps that grant",
            Reason::SharedGrant,
        )
    });
    let leftovers = session.shared.leftovers().await.first().map(|_| {
        apply(
            "knows nothing of what an earlier apply left",
            "its apply may take that over or remove it",
            Reason::Leftovers,
        )
    });
    shared.into_iter().chain(leftovers)
}

fn notes(session: &Session, accounts: &Accounts, further_warnings: usize) -> Result<Vec<String>> {
    let invocation = &session.shared.invocation;
    let names_us = invocation.locked_providers()?.iter().any(|one| one.address.starts_with(NAMESPACE));
    let notes = [
        (
            accounts.has_unknown,
            "The account of a provider block was not compared: the block skips asking for it, or has a setting that is known only after apply.",
        ),
        (
            !session.minio.is_empty(),
            "MinIO's server was not compared, since stock does not say which it reaches. What was read from it was.",
        ),
        (names_us, "The stack also names steadyiam's own provider, which serves its resources in both plans."),
        (
            invocation.remote_backend().is_some(),
            "Both plans were made here. steadyiam has no effect unless the workspace's execution mode is local.",
        ),
        (
            further_warnings > 0,
            "steadyiam's plan has warnings that stock's lacks. To read them, plan through `steadyiam run`.",
        ),
    ];
    Ok(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).collect())
}

async fn cli_with_version(invocation: &Invocation) -> String {
    let said = invocation.ask(&["version", "-json"], &[], "").await.unwrap_or_default();
    let said: Json = serde_json::from_slice(&said).unwrap_or_default();
    said["terraform_version"].as_str().map_or(invocation.name(), |version| format!("{} {version}", invocation.name()))
}
