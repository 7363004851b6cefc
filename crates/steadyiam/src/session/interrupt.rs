//! Turns a signal into an error, so that our own work ends through the code that cleans up.

use std::io;

use anyhow::{Context, Result, ensure};
use steadyiam_plugin::Stop;
use tokio::signal::unix::{SignalKind, signal};

use super::signals::is_hangup_ignored;

/// Catches the signals that would end this process.
pub(crate) struct Interrupt {
    stop: Stop,
    /// The error after a signal.
    message: &'static str,
}

impl Interrupt {
    pub(crate) async fn catch(message: &'static str) -> io::Result<Self> {
        let stop = Stop::new();
        let hangup = (!is_hangup_ignored().await?).then(SignalKind::hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit()].into_iter().chain(hangup) {
            let mut signals = signal(kind)?;
            let stop = stop.clone();
            tokio::spawn(async move { signals.recv().await.inspect(|()| stop.cancel()) });
        }
        Ok(Self { stop, message })
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.stop.is_cancelled(), self.message);
        Ok(())
    }

    /// Runs `work`, unless a signal comes first. Then `work` is dropped, and the result is an error.
    pub(crate) async fn or<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let done = self.stop.run_until_cancelled(work).await.context(self.message)?;
        // Ctrl-C also ends the programs that `work` started. Their failure must not be taken for its result.
        self.check().map(|()| done)
    }
}
