//! One run's edits to the statements of one object. One batch is written at a time, and the edits that wait together
//! share one write.

use std::sync::Mutex;

use steadyiam_plugin::locked;
use steadyiam_terraform::{Cause, Diagnostic, Result};
use tokio::sync::oneshot;

use super::commit::{History, Request};
use super::outcome::WriteOutcome;
use super::reading::Reader;

struct Waiting {
    request: Request,
    options: String,
    answer: oneshot::Sender<Result<WriteOutcome>>,
}

#[derive(Default)]
pub(super) struct Editor {
    waiting: Mutex<Vec<Waiting>>,
    history: tokio::sync::Mutex<History>,
}

impl Editor {
    pub(super) async fn edit(&self, reader: Reader<'_>, request: Request) -> Result<WriteOutcome> {
        let options = format!("{} {}", request.connection, reader.store.options());
        let must_exist = !request.edit.puts.is_empty();
        let (answer, mut answered) = oneshot::channel();
        locked(&self.waiting).push(Waiting { request, options: options.clone(), answer });
        let mut history = self.history.lock().await;
        if let Ok(result) = answered.try_recv() {
            return result;
        }
        // The first read takes time, during which other resources' edits can join the batch.
        let first = reader.steady(&history.believed.iter().cloned().collect(), must_exist).await;
        let batch = Vec::from_iter(locked(&self.waiting).extract_if(.., |one| one.options == options));
        let together = match first {
            Ok(found) => {
                history.believed = found.map(|stored| reader.version(stored.text.as_deref()));
                history
                    .commit(reader, &Vec::from_iter(batch.iter().map(|one| &one.request)))
                    .await
                    .map_err(|error| (error, true))
            }
            Err(error) => Err((error.because(Cause::Refused), false)),
        };
        let is_shared = batch.len() > 1;
        for Waiting { request, answer, .. } in batch {
            let _ = answer.send(match &together {
                // One resource's mistake must not fail the others.
                Err((error, true)) if is_shared && error.cause == Cause::Refused => {
                    history.commit(reader, &[&request]).await
                }
                result => result.clone().map_err(|(error, _)| error),
            });
        }
        let abandoned = || {
            Diagnostic::error(
                format!("Cannot edit {}", reader.policy()),
                "Another resource's write failed. Run it again.",
            )
        };
        answered.try_recv().unwrap_or_else(|_| Err(abandoned()))
    }
}
