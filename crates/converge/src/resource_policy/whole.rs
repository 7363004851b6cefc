//! Replacing an object's whole policy, and reading it back.

use std::collections::BTreeSet;

use steadyiam_terraform::{Diagnostic, Object, Result};
use tokio::time::Instant;

use super::outcome::WriteOutcome;
use super::reading::{Reader, Streak};
use crate::default_policy::is_default;
use crate::settle::GaveUp;
use crate::{StoredPolicy, Write, for_sending};

async fn send(reader: Reader<'_>, write: Write<'_>) -> std::result::Result<Object, GaveUp> {
    let store = reader.store;
    store.settle().call(|failure| store.retry_rule(write, failure), || store.send(write, None)).await
}

pub(super) async fn put(
    reader: Reader<'_>,
    text: &str,
    prior: Option<&str>,
    is_rewritten_again: bool,
) -> Result<WriteOutcome> {
    let (store, text) = (reader.store, &for_sending(text));
    let before = store.text().await.ok().flatten();
    let older = BTreeSet::from_iter([before.as_deref(), prior].map(|text| reader.version(text)));
    let written = match send(reader, Write::Put(text)).await {
        Ok(attributes) => attributes,
        // An attempt whose reply was lost makes the next one fail, where the write is tied to a revision.
        Err(gave_up) if gave_up.in_doubt && reader.shows(text).await => Object::default(),
        Err(gave_up) => return Err(store.explain(Write::Put(text), gave_up)),
    };
    reader.supersede(older, Some(text));
    let expected = prior.filter(|_| is_rewritten_again);
    Ok(match read_back(reader, text, expected).await {
        Ok(StoredPolicy { text: after, attributes, .. }) => {
            WriteOutcome { before, after, attributes: attributes.overlaid(&written), warnings: Vec::new() }
        }
        Err(error) => {
            let detail = format!("The service took the write, and the next plan will show what it has. {error}");
            let warning = Diagnostic::warning(format!("Cannot read back {}", reader.policy()), detail);
            WriteOutcome { before, after: None, attributes: written, warnings: vec![warning] }
        }
    })
}

impl Reader<'_> {
    async fn shows(&self, text: &str) -> bool {
        let (started, is_it) = (Instant::now(), |found: String| self.store.is_same(&found, text));
        while !self.store.text().await.ok().flatten().is_some_and(is_it) {
            if started.elapsed() >= self.steady_for() || self.pause().await.is_err() {
                return false;
            }
        }
        true
    }
}

/// Waits until reads show `sent`, the rewrite of it that is `expected`, or steadily some policy that is not an older one.
async fn read_back(reader: Reader<'_>, sent: &str, expected: Option<&str>) -> Result<StoredPolicy> {
    let (store, started, mut streak) = (reader.store, Instant::now(), Streak::default());
    loop {
        let found = store.read().await?.unwrap_or_default();
        let text = found.text.as_deref();
        let is_awaited = |text: &str| [sent].into_iter().chain(expected).any(|one| store.is_same(text, one));
        let is_written = text.is_some_and(|text| !is_default(store.meaning().service(), &reader.policy(), text));
        let version = reader.version(text);
        let is_steady = streak.extend(&version) >= reader.steady_for() && reader.doubt(&version).is_zero();
        let is_over = started.elapsed() > reader.window() + reader.steady_for();
        if text.is_some_and(is_awaited) || (is_written && (is_steady || is_over)) {
            return Ok(found);
        }
        if is_over {
            let detail = format!("Waited {} s.", started.elapsed().as_secs());
            return Err(Diagnostic::error("Reads do not show it yet", detail));
        }
        reader.pause().await?;
    }
}

/// Always sends the write, since a read that finds no policy can be stale.
pub(super) async fn reset(reader: Reader<'_>, prior: Option<&str>) -> Result<()> {
    let default = reader.store.default_policy().await?;
    let write = Write::Reset(default.as_deref());
    send(reader, write).await.map_err(|gave_up| reader.store.explain(write, gave_up))?;
    reader.supersede(prior.map(|text| reader.version(Some(text))), write.text());
    Ok(())
}
