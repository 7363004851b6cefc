//! What the provider blocks of one run share about each account that they reach.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use steadyiam_catalog::Home;
use steadyiam_converge::settle::{Pace, Recent};
use steadyiam_plugin::locked;

use super::Calls;

/// Clones are the same accounts.
#[derive(Clone, Default)]
pub(crate) struct Accounts {
    each: Arc<Mutex<BTreeMap<Home, (Pace, Recent)>>>,
    /// The ARNs just created in any account, since a trust policy can name a new role of another account.
    new_arns: Recent,
}

impl Calls {
    /// A copy that shares the pace and the recent writes of the account `home`, for use once a first call has told the
    /// account.
    pub(crate) fn within(&self, accounts: &Accounts, home: &Home) -> Self {
        let (pace, recent) = locked(&accounts.each).entry(home.clone()).or_default().clone();
        Self { recent, new_arns: accounts.new_arns.clone(), ..self.at_pace(pace) }
    }
}
