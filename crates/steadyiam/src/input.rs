//! Reading the policy files that commands are given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use steadyiam_policy::{MAX_BYTES, ParseError, Policy};

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn read_policy(path: &Path) -> Result<Policy> {
    let name = if is_stdin(path) { "standard input".to_owned() } else { format!("{path:?}") };
    let not_a_policy =
        |error: ParseError| anyhow!("{name} is not a policy: {error}. Give one policy document, as JSON.");
    let bytes = read_at_most(path, MAX_BYTES + 1).with_context(|| format!("cannot read {name}"))?;
    if bytes.len() > MAX_BYTES {
        return Err(not_a_policy(ParseError::TooLarge));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    // Two different bad bytes would decode alike, and so hide a difference.
    anyhow::ensure!(!malformed, "{name} is not a policy: it is not UTF-8 text. Save it as UTF-8.");
    Policy::parse(&text).map_err(not_a_policy)
}

fn read_at_most(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
