//! What the apply of a saved plan needs to know of the run that made it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use steadyiam_plugin::locked;

use super::{Grant, Ledger, mark};

/// A stored format. It holds only digests, since it can stand beside an encrypted plan.
#[derive(Default, Serialize, Deserialize)]
pub struct Memo {
    /// The grants that the plan's creates and updates will hold.
    keep: BTreeSet<String>,
    /// The grants that no resource holds, and that the plan said it would remove.
    strays: BTreeSet<String>,
    /// The owners that the plan deletes.
    doomed: BTreeSet<String>,
}

impl Memo {
    /// For a plan that was made without us, which does not say which account each grant is in.
    pub fn keeping(grants: &[Grant]) -> Self {
        Self { keep: grants.iter().map(|grant| mark(grant, None)).collect(), ..Self::default() }
    }

    pub fn names_strays(&self) -> bool {
        !self.strays.is_empty()
    }
}

impl Ledger {
    pub fn memo(&self) -> Memo {
        let book = locked(&self.0);
        let [keep, strays, doomed] =
            [&book.kept, &book.announced, &book.doomed].map(|marks| marks.iter().cloned().collect());
        Memo { keep, strays, doomed }
    }

    /// Whether the plan is safe only if we apply it.
    pub fn is_relied_on(&self) -> bool {
        locked(&self.0).is_relied_on()
    }

    pub fn recall(&self, memo: Memo) {
        let mut book = locked(&self.0);
        book.kept.extend(memo.keep);
        book.announced.extend(memo.strays);
        book.doomed.extend(memo.doomed);
        book.applying_saved_plan = true;
    }
}
