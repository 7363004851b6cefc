//! Checks that each provider block leads stock and us to the same account and region. Stock is started with the same
//! block, and asked.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use steadyiam_aws::{AwsProvider, Client};
use steadyiam_catalog::type_names::{CALLER_IDENTITY, REGION};
use steadyiam_plugin::stand_in::StandIn;
use steadyiam_policy::Arn;

use super::difference::{Difference, Kind};

/// Stock retries for many minutes where it cannot reach STS.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Destination {
    pub(super) account: String,
    pub(super) region: String,
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "account {}, in {}", self.account, self.region)
    }
}

#[derive(Default)]
pub(super) struct Accounts {
    /// For each block, our destination and stock's. Stock's is `None` if it did not answer.
    compared: BTreeSet<(Destination, Option<Destination>)>,
    partitions: BTreeSet<String>,
    /// Some block does not let us ask, or has a setting that is known only after apply.
    pub(super) has_unknown: bool,
}

fn our_destination(client: &Client) -> Option<Destination> {
    Some(Destination { account: client.account()?.to_owned(), region: client.region().ok()?.to_owned() })
}

/// The destination that stock reaches with this provider block, and its partition.
async fn stocks_destination(stand_in: &StandIn<AwsProvider>, block: usize) -> Option<(Destination, String)> {
    let stock = stand_in.unchecked_stock(block).await.ok()?;
    let caller = stock.read_data(CALLER_IDENTITY).await.ok()?;
    let region = stock.read_data(REGION).await.ok()?;
    // Stock calls the attribute `region` from version 6 on, and `name` before.
    let region = ["region", "name"].into_iter().find_map(|name| region.value(name).as_str())?.to_owned();
    let account = caller.value("account_id").as_str()?.to_owned();
    Some((Destination { account, region }, Arn::parse(caller.value("arn").as_str()?)?.partition.to_owned()))
}

impl Accounts {
    pub(super) async fn add(&mut self, stand_in: &StandIn<AwsProvider>) {
        for (block, configured) in stand_in.configured().into_iter().enumerate() {
            // A block that is handed over to stock is stock's in both plans.
            let Ok(instance) = configured else { continue };
            // A block that keeps us from calling STS must keep stock from it too.
            let Some(ours) = instance.configured().and_then(our_destination) else {
                self.has_unknown = true;
                continue;
            };
            let answer = tokio::time::timeout(TIME_TO_ANSWER, stocks_destination(stand_in, block)).await;
            let (stocks, partition) = answer.ok().flatten().unzip();
            self.partitions.extend(partition);
            self.compared.insert((ours, stocks));
        }
    }

    /// The one partition that the blocks are known to be in.
    pub(super) fn partition(&self) -> Option<&str> {
        self.partitions.first().filter(|_| self.partitions.len() == 1).map(String::as_str)
    }

    pub(super) fn agreed(&self) -> Vec<Destination> {
        self.compared
            .iter()
            .filter(|(ours, stock)| stock.as_ref() == Some(ours))
            .map(|(ours, _)| ours.clone())
            .collect()
    }

    pub(super) fn differences(&self) -> impl Iterator<Item = Difference> {
        self.compared.iter().filter(|(ours, stock)| stock.as_ref() != Some(ours)).map(|(ours, stock)| {
            let stock = stock.as_ref().map_or("cannot say which account it reaches".to_owned(), Destination::to_string);
            Difference::new(Kind::Account, None, stock, ours.to_string())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_account_and_region_agree() {
        let place =
            |account: &str, region: &str| Destination { account: account.to_owned(), region: region.to_owned() };
        let rows = [(Some(place("1", "a")), 0), (Some(place("2", "a")), 1), (Some(place("1", "b")), 1), (None, 1)];
        for (stock, differences) in rows {
            let accounts = Accounts { compared: [(place("1", "a"), stock)].into(), ..Accounts::default() };
            assert_eq!((accounts.differences().count(), accounts.agreed().len()), (differences, 1 - differences));
        }
    }
}
