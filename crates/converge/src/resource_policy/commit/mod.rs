//! One write to an object's statements: read, merge, write, read back.
//!
//! Each attempt reads afresh, so that a retry never sends an old merge. Without a conditional write, another writer's change
//! is lost if it lands between that read and our write, and no later read shows it.

mod read_back;
mod refusal;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use steadyiam_catalog::{Grant, Members, Relation, Statements};
use steadyiam_plugin::locked;
use steadyiam_terraform::{Cause, Diagnostic, Result};

use super::merge::{Edit, Merged, merge};
use super::outcome::WriteOutcome;
use super::reading::Reader;
use crate::settle::Failure;
use crate::{StoredPolicy, Write};
use read_back::ReadBack;

/// How often a write is made again after another writer has undone it.
const ROUNDS: usize = 6;

/// One resource's edit.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub(crate) edit: Edit,
    /// The Sids that this state does not hold, and so must not take from another writer.
    pub(crate) new_sids: BTreeSet<String>,
    /// The service is known to rewrite these statements into what it has already, so an unchanged read is no failure.
    pub(crate) is_rewritten_again: bool,
    /// The number of the connection that the edit comes through.
    pub(crate) connection: usize,
}

/// What the run's earlier commits to one object have left.
#[derive(Default)]
pub(super) struct History {
    /// Their edits, which are made again if another writer undoes them.
    done: Edit,
    /// The version that the last commit read back.
    pub(super) believed: Option<String>,
}

/// The error for a statement that is there already, and is not this state's.
pub(crate) fn taken(statement: &Grant) -> Diagnostic {
    let detail = "It says something else, and no resource in this state holds it. Choose another Sid, or import it. For a renamed resource, add a moved block.";
    Diagnostic::error(format!("Somebody else has written {statement}"), detail)
}

fn by_sid(text: Option<&str>) -> Members {
    text.and_then(Statements::parse).map(|all| all.by_sid()).unwrap_or_default()
}

impl History {
    pub(super) async fn commit(&mut self, reader: Reader<'_>, requests: &[&Request]) -> Result<WriteOutcome> {
        let own = requests.iter().fold(Edit::default(), |all, one| all.then(&one.edit));
        let commit = Commit {
            reader,
            all: self.done.clone().then(&own),
            own,
            requests,
            default: reader.store.default_policy().await.map_err(|error| error.because(Cause::Refused))?,
            progress: Mutex::new(Progress {
                believed: self.believed.take().into_iter().collect(),
                ..Progress::default()
            }),
        };
        let result = commit.run().await;
        let progress = locked(&commit.progress);
        match result.map_err(|error| error.with_warnings(&progress.warnings)) {
            Ok(outcome) => {
                (self.done, self.believed) = (commit.all.clone(), Some(reader.version(outcome.after.as_deref())));
                // If the default statement was put in, a later edit of this run takes it out again, unless the object
                // still needs it.
                let stand_in = by_sid(commit.default.as_deref().filter(|_| progress.has_added_default));
                self.done.removals.extend(stand_in.into_keys());
                Ok(outcome)
            }
            Err(error) if progress.may_have_written => Err(error.because(Cause::Other)),
            Err(error) => {
                self.believed = progress.base.as_ref().map(|base| reader.version(base.as_deref()));
                Err(error.because(Cause::Refused))
            }
        }
    }
}

/// One write of a batch, made again if need be.
struct Commit<'a> {
    reader: Reader<'a>,
    requests: &'a [&'a Request],
    /// The batch's own edit.
    own: Edit,
    /// The run's earlier edits to the object, and then `own`.
    all: Edit,
    default: Option<String>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The versions that a read may show without implying another writer.
    believed: BTreeSet<String>,
    /// The policy that the last attempt read, and what it sent. The inner `None` is no policy.
    base: Option<Option<String>>,
    sent: Option<Option<String>>,
    /// Another writer's policy, which a read showed after our write.
    rival: Option<Option<String>>,
    /// The versions that our writes have replaced, so that a read of one is stale.
    replaced: BTreeSet<String>,
    /// The last write was tied to a revision, and so cannot have replaced what we had not read.
    was_conditional: bool,
    /// The last write put the default policy, or its statement, in place of what was removed.
    has_added_default: bool,
    may_have_written: bool,
    warnings: Vec<Diagnostic>,
}

/// What an attempt came to, unless the service refused its write.
enum Attempt {
    Sent,
    /// The statements to remove are not there.
    Needless(Option<StoredPolicy>),
}

impl Commit<'_> {
    async fn run(&self) -> Result<WriteOutcome> {
        for _ in 0..ROUNDS {
            let found = match self.write().await? {
                Attempt::Needless(found) => ReadBack::InPlace(found.unwrap_or_default()),
                Attempt::Sent => self.read_back().await?,
            };
            let mut progress = locked(&self.progress);
            match found {
                ReadBack::InPlace(StoredPolicy { text: after, attributes, .. }) => {
                    let (before, warnings) = (progress.base.clone().flatten(), progress.warnings.clone());
                    return Ok(WriteOutcome { before, after, attributes, warnings });
                }
                ReadBack::Undone(rival) => (progress.rival, progress.believed) = (Some(rival), BTreeSet::new()),
            }
        }
        Err(self.not_in_place(&format!("It was written {ROUNDS} times, and did not last.")))
    }

    fn not_in_place(&self, what_happened: &str) -> Diagnostic {
        let sids = Vec::from_iter(self.own.puts.keys().chain(&self.own.removals).map(|sid| format!("{sid:?}")));
        let detail = format!(
            "{what_happened} That concerns the statements {}. Check whether something else writes the whole policy, and run again.",
            sids.join(", ")
        );
        Diagnostic::error(format!("The edit to {} is not in place", self.reader.policy()), detail)
    }

    async fn write(&self) -> Result<Attempt> {
        let attempt = self.reader.store.settle().call(|failure| self.retry_rule(failure), || self.attempt());
        let attempt = attempt.await.map_err(|gave_up| self.explain(gave_up))??;
        let mut progress = locked(&self.progress);
        if matches!(attempt, Attempt::Sent) {
            progress.may_have_written = true;
            self.reader.supersede(progress.replaced.clone(), progress.sent.clone().flatten().as_deref());
        }
        Ok(attempt)
    }

    /// The outer error is the service's answer to the write, which may pass. The inner one is final.
    async fn attempt(&self) -> std::result::Result<Result<Attempt>, Failure> {
        let (found, sent) = match self.prepare().await {
            Ok((found, None)) => return Ok(Ok(Attempt::Needless(found))),
            Ok((found, Some(sent))) => (found.unwrap_or_default(), sent),
            Err(error) => return Ok(Err(error)),
        };
        let write = match &sent {
            Merged::Policy(text) | Merged::WithDefault(text) => Write::Put(text),
            Merged::Empty => Write::Reset(self.default.as_deref()),
        };
        {
            let mut progress = locked(&self.progress);
            let versions = [found.text.as_deref(), write.text()].map(|text| self.reader.version(text));
            progress.replaced.insert(versions[0].clone());
            // If the reply is lost, the next attempt can find either.
            progress.believed = versions.into();
            progress.was_conditional = found.revision.is_some();
            progress.has_added_default = !matches!(sent, Merged::Policy(_));
            progress.sent = Some(write.text().map(str::to_owned));
        }
        self.reader.store.send(write, found.revision.as_deref()).await.map(|_| Ok(Attempt::Sent))
    }

    /// Reads the policy, and merges the edits into it. The second part is `None` if nothing need be written.
    async fn prepare(&self) -> Result<(Option<StoredPolicy>, Option<Merged>)> {
        let Self { reader, own, all, .. } = self;
        let believed = locked(&self.progress).believed.clone();
        let found = reader.steady(&believed, !own.puts.is_empty()).await?;
        let Some(StoredPolicy { text, .. }) = &found else {
            let detail = "Check its name and its region, and that the resource refers to what makes it.";
            let error = Diagnostic::error(format!("Cannot find {}", reader.object.entity), detail);
            return if own.puts.is_empty() { Ok((None, None)) } else { Err(error) };
        };
        let base = self.base_for(text.as_deref());
        let present = by_sid(base.as_deref());
        let is_first = locked(&self.progress).sent.is_none();
        if is_first && own.puts.is_empty() && own.removals.iter().all(|sid| !present.contains_key(sid)) {
            return Ok((found, None));
        }
        if is_first {
            self.refuse_to_take_over(&present)?;
        }
        let merged = merge(base.as_deref(), all, reader.store.meaning().service(), self.default.as_deref());
        let merged = merged.map_err(|why| Diagnostic::error(format!("Cannot edit {}", reader.policy()), why))?;
        Ok((found, Some(merged)))
    }

    /// The policy to merge into: `found`, or the other writer's policy if our own write has replaced that.
    fn base_for(&self, found: Option<&str>) -> Option<String> {
        let mut progress = locked(&self.progress);
        let earlier = progress.base.replace(found.map(str::to_owned)).flatten();
        let Some(rival) = progress.rival.clone().filter(|_| !progress.was_conditional) else {
            return found.map(str::to_owned);
        };
        if progress.sent.as_ref().is_some_and(|sent| self.reader.version(sent.as_deref()) == self.reader.version(found))
        {
            progress.replaced.insert(self.reader.version(rival.as_deref()));
            return rival;
        }
        // A third version has come since. It may lack the other writer's statements by its own choice or through our
        // write.
        let known: BTreeMap<_, _> = [earlier.as_deref(), found].into_iter().flat_map(by_sid).collect();
        for sid in by_sid(rival.as_deref()).into_keys().filter(|sid| !known.contains_key(sid)) {
            let detail = "Somebody else wrote it while this apply was writing the policy, and it is gone again. If it is still wanted, have its owner write it again.";
            progress
                .warnings
                .push(Diagnostic::warning(format!("This apply may have undone {}", self.statement(&sid)), detail));
        }
        found.map(str::to_owned)
    }

    fn statement(&self, sid: &str) -> Grant {
        let object = self.reader.object;
        Relation::Statements(object.entity.kind).of(object.entity.name.as_str(), object.scope.clone()).grant(sid)
    }

    fn refuse_to_take_over(&self, present: &Members) -> Result<()> {
        let (store, default) = (self.reader.store, by_sid(self.default.as_deref()));
        let is_released = |sid: &String| self.requests.iter().any(|one| one.edit.removals.contains(sid));
        for sid in self.requests.iter().flat_map(|one| &one.new_sids).filter(|sid| !is_released(sid)) {
            let mut harmless = self.own.puts.get(sid).into_iter().chain(default.get(sid));
            if present.get(sid).is_some_and(|theirs| !harmless.any(|text| store.is_same(theirs, text))) {
                return Err(taken(&self.statement(sid)));
            }
        }
        Ok(())
    }
}
