//! Logging at the level in `TF_LOG`. Core reads a plugin's standard error, and takes a line's level from its `[LEVEL]`
//! prefix.

use std::fs::File;
use std::sync::{Mutex, Weak};
use std::{env, fmt, io, panic};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use crate::locked;

/// Takes out of a log line what must not be shown.
pub(crate) trait Censor: Send + Sync {
    fn censor(&self, line: &mut String);
}

static CENSORS: Mutex<Vec<Weak<dyn Censor>>> = Mutex::new(Vec::new());

/// For as long as `censor` lives, it sees every line, stock's too.
pub(crate) fn censor_log(censor: Weak<dyn Censor>) {
    let mut all = locked(&CENSORS);
    all.retain(|other| other.strong_count() > 0);
    all.push(censor);
}

/// Logs the events of crates whose names start with `own_crates`. Libraries' events can hold keys and tokens, and are dropped.
/// They go to `file`, or else to standard error.
pub fn init_logging(own_crates: &str, file: Option<File>) {
    let setting = ["TF_LOG_PROVIDER", "TF_LOG"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|level| !level.is_empty()));
    // Core treats any other word, such as `json`, as trace.
    let level = setting.map_or(LevelFilter::OFF, |level| level.parse().unwrap_or(LevelFilter::TRACE));
    let writer = file.map_or_else(|| BoxMakeWriter::new(io::stderr), BoxMakeWriter::new);
    let lines = tracing_subscriber::fmt::layer().event_format(Prefixed).with_writer(writer);
    let _ = tracing_subscriber::registry().with(lines).with(Targets::new().with_target(own_crates, level)).try_init();
    // The usual hook prints the panic's message, which could hold a secret.
    panic::set_hook(Box::new(|panic| {
        tracing::error!("panicked at {}", panic.location().map(ToString::to_string).unwrap_or_default());
    }));
}

struct Prefixed;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Prefixed {
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        write!(line, "[{}] {}: ", event.metadata().level(), event.metadata().target())?;
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        let censors = Vec::from_iter(locked(&CENSORS).iter().filter_map(Weak::upgrade));
        censors.iter().for_each(|censor| censor.censor(&mut text));
        writeln!(line, "{text}")
    }
}
