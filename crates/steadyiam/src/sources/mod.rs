//! From plans, states and an account's authorisation details to an inventory of access.

mod accounts;
mod assumptions;
mod completion;
mod damage;
pub(crate) mod evaluator;
mod files;
mod lookup;
mod plan;
mod planned;
pub(crate) mod predict;
mod references;
mod secrets;
mod state;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use steadyiam_access::{Estate, Inventory, Moment};
use steadyiam_terraform::evaluate::STACK_BYTES;

use assumptions::Assumptions;
pub(crate) use files::{SourceFile, read_source};
pub(crate) use plan::read_plan;
pub(crate) use planned::PlanView;
pub(crate) use secrets::{Secrets, SensitivePolicies};

/// What the commands that read sources have in common.
#[derive(Default, clap::Args)]
pub(crate) struct Reading {
    /// Read the attached policies that no source holds from IAM, with the environment's credentials
    #[arg(long)]
    pub(crate) lookup: bool,
    /// The CLI that reads a saved plan [default: the one that wrote the lock file]
    #[arg(long, value_name = "PROGRAM")]
    pub(crate) cli: Option<std::ffi::OsString>,
}

#[derive(Default)]
pub(crate) struct Gathered {
    pub(crate) inventory: Inventory,
    pub(crate) secrets: Secrets,
    /// Some value was taken from a reference alone, and so may be wrong.
    pub(crate) has_followed: bool,
    follows_references: bool,
}

impl Reading {
    pub(crate) fn read_all(&self, paths: &[PathBuf]) -> Result<Vec<SourceFile>> {
        paths.iter().map(|path| read_source(path, self.cli.clone())).collect()
    }
}

/// Runs `work` on a thread with a large stack, which evaluating deeply nested expressions needs.
pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.context("cannot start a thread with 256 MiB of stack; raise the limit on virtual memory")?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Gathered {
    /// Reads the sources into one inventory. Beside a plan under review, the other sources count as applied and
    /// unchanging. Call it inside [`with_deep_stack`].
    pub(crate) fn from(reviewed: Option<&PlanView<'_>>, others: &[SourceFile]) -> Result<Self> {
        Self::default().with(reviewed, others)
    }

    /// Like [`Self::from`], but where a plan lacks its source, an unknown argument with one reference is taken to have
    /// the value that it refers to. An expression can still alter that, so no gate may rest on the result.
    pub(crate) fn following_references(sources: &[SourceFile]) -> Result<Self> {
        Self { follows_references: true, ..Self::default() }.with(None, sources)
    }

    fn with(mut self, reviewed: Option<&PlanView<'_>>, others: &[SourceFile]) -> Result<Self> {
        let shown: BTreeSet<String> = others
            .iter()
            .flat_map(SourceFile::accounts)
            .chain(reviewed.into_iter().flat_map(|view| planned::accounts(view.plan)))
            .collect();
        let Self { inventory, secrets, has_followed, follows_references } = &mut self;
        let assumptions =
            Assumptions { fallback_account: accounts::only(&shown), follows_references: *follows_references };
        if let Some(view) = reviewed {
            view.add_to(inventory, secrets, Assumptions { follows_references: false, ..assumptions });
        }
        for file in others {
            let mut add = |inventory: &mut Inventory| file.add_to(inventory, secrets, assumptions);
            *has_followed |= if reviewed.is_some() { inventory.add_as_applied(add)? } else { add(inventory)? };
        }
        Ok(self)
    }

    /// The estate at each of `moments`. With `lookup`, the policies that they lack are first read from IAM.
    pub(crate) fn estates(&mut self, moments: &[Moment], lookup: bool) -> Result<Vec<Estate>> {
        let build = |inventory: &Inventory| Vec::from_iter(moments.iter().map(|moment| Estate::at(*moment, inventory)));
        let estates = build(&self.inventory);
        let missing = BTreeSet::from_iter(estates.iter().flat_map(|estate| &estate.missing_policies).cloned());
        if !lookup || missing.is_empty() {
            return Ok(estates);
        }
        drop(estates);
        for (arn, found) in lookup::look_up(missing)? {
            self.inventory.supply(&arn, found);
        }
        Ok(build(&self.inventory))
    }
}
