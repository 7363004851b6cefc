//! Letting the CLI get each signal exactly once.
//!
//! Ctrl-C reaches the whole process group, and passing it on would look like a second one, at which the CLI quits
//! without saving its state. A signal sent to us alone does have to be passed on. An idle process in our group, the
//! sentinel, tells the two apart: it dies of the first kind only.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::future::select_all;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::timeout;

/// The CLI handles or disregards each of these, whereas they would end us.
const PASSED_ON: [Signal; 7] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::ALARM];
const TIME_TO_DIE: Duration = Duration::from_millis(300);

/// From its creation on, these signals no longer end this process.
struct Signals(Vec<(Signal, unix::Signal)>);

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "steadyiam-signals"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    command
}

fn start_sentinel() -> io::Result<Child> {
    shell("ulimit -c 0; read -r line").spawn()
}

/// Whether SIGHUP is ignored, as under `nohup`. Asking the kernel takes unsafe code, so a child, which inherits the
/// setting, sends itself one to see whether it survives.
pub(crate) async fn is_hangup_ignored() -> io::Result<bool> {
    Ok(shell("kill -s HUP $$").status().await?.success())
}

impl Signals {
    fn catch(signals: impl Iterator<Item = Signal>) -> io::Result<Self> {
        let catch = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        signals.map(catch).collect::<io::Result<_>>().map(Self)
    }

    async fn next(&mut self) -> Signal {
        let index = select_all(self.0.iter_mut().map(|(_, stream)| Box::pin(stream.recv()))).await.1;
        self.0[index].0
    }
}

/// Runs the CLI to its end.
pub(crate) async fn run_cli(command: std::process::Command) -> io::Result<ExitStatus> {
    // The CLI leaves an ignored SIGHUP ignored, for its providers too. It handles the other signals regardless.
    let keeps_hangup_ignored = is_hangup_ignored().await?;
    // The CLI starts before our handlers are set, so that it inherits the signal settings that we inherited.
    let mut cli = Command::from(command).spawn()?;
    let mut signals =
        Signals::catch(PASSED_ON.into_iter().filter(|signal| *signal != Signal::HUP || !keeps_hangup_ignored))?;
    let mut sentinel = start_sentinel()?;
    // Hold the sentinel's input open. `wait` would close it, and so end the sentinel.
    let mut _input = sentinel.stdin.take();
    let status = loop {
        let signal = tokio::select! {
            status = cli.wait() => break status,
            signal = signals.next() => signal,
        };
        if timeout(TIME_TO_DIE, sentinel.wait()).await.is_ok() {
            // The whole group got the signal. If no new sentinel starts, later signals count as the group's too.
            if let Ok(next) = start_sentinel() {
                sentinel = next;
                _input = sentinel.stdin.take();
            }
        } else if let Some(id) = cli.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process(id, signal);
        }
    };
    let _ = sentinel.kill().await;
    status
}

/// Ends this process by the signal that ended the CLI, if one did. A shell only stops its script if we die so.
pub(crate) fn end_like(status: ExitStatus) {
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// The exit code as a shell would report it: 128 plus the number for a signal.
pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}
