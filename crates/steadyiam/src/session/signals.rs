//! Letting the CLI get each signal exactly once.
//!
//! Ctrl-C reaches the whole process group, and passing it on would look like a second one, at which the CLI quits
//! without saving its state. A signal sent to us alone does have to be passed on. An idle process in our group tells
//! the two apart: it dies of the first kind only.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::future::select_all;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::timeout;

const PASSED_ON: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];
const TIME_TO_DIE: Duration = Duration::from_millis(300);

/// From its creation on, these signals no longer end this process.
pub(crate) struct Signals(Vec<unix::Signal>);

fn witness() -> io::Result<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "ulimit -c 0; read -r line", "steadyiam-signals"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn()
}

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        PASSED_ON
            .iter()
            .map(|signal| unix::signal(SignalKind::from_raw(signal.as_raw())))
            .collect::<io::Result<_>>()
            .map(Self)
    }

    async fn next(&mut self) -> Signal {
        PASSED_ON[select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await.1]
    }

    /// Runs the CLI to its end.
    pub(crate) async fn run(mut self, command: std::process::Command) -> io::Result<ExitStatus> {
        let mut watching = witness()?;
        // `wait` would close it.
        let mut _input = watching.stdin.take();
        let mut cli = Command::from(command).spawn()?;
        let status = loop {
            let signal = tokio::select! {
                status = cli.wait() => break status,
                signal = self.next() => signal,
            };
            if timeout(TIME_TO_DIE, watching.wait()).await.is_ok() {
                // Without a new witness, later signals count as the group's.
                if let Ok(next) = witness() {
                    watching = next;
                    _input = watching.stdin.take();
                }
            } else if let Some(id) = cli.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
                let _ = kill_process(id, signal);
            }
        };
        let _ = watching.kill().await;
        status
    }
}

/// As a shell would report it.
pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}
