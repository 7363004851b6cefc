//! Reads the files that commands are given: in UTF-8 or UTF-16, and with a policy bare or inside another tool's output.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::value::RawValue;
use steadyiam_policy::{MAX_BYTES, ParseError, Policy};

/// Room for a policy at its limit, in UTF-16, inside a command's output.
const MAX_FILE: u64 = 4 * MAX_BYTES as u64;

/// The keys under which the AWS CLI and `mc` print a policy, or an object that holds one.
const WRAPPERS: [&str; 9] = [
    "PolicyVersion",
    "Document",
    "Role",
    "AssumeRolePolicyDocument",
    "PolicyDocument",
    "policyInfo",
    "Policy",
    "policyText",
    "ResourcePolicy",
];

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn is_account(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn name_of(path: &Path) -> String {
    if is_stdin(path) { "standard input".to_owned() } else { format!("{path:?}") }
}

/// The bytes of a file or of standard input, or `None` if there are more than `limit`. A file whose size is over the
/// limit is not read.
pub(crate) fn read_at_most(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let read = || -> io::Result<_> {
        let source: Box<dyn Read> = match (!is_stdin(path)).then(|| File::open(path)).transpose()? {
            Some(file) if file.metadata()?.len() > limit => return Ok(None),
            Some(file) => Box::new(file),
            None => Box::new(io::stdin()),
        };
        let mut bytes = Vec::new();
        source.take(limit + 1).read_to_end(&mut bytes)?;
        Ok((bytes.len() as u64 <= limit).then_some(bytes))
    };
    read().with_context(|| format!("cannot read {}", name_of(path)))
}

/// Decodes `bytes` as UTF-8, or as their byte order mark says.
pub(crate) fn decode<'a>(bytes: &'a [u8], name: &str) -> Result<std::borrow::Cow<'a, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // Two different bad bytes would decode alike, and so hide a difference.
    ensure!(!malformed, "{name} is not UTF-8 text, nor UTF-16 with a byte order mark. Save it as UTF-8.");
    ensure!(
        !text.contains('\0'),
        "{name} has NUL bytes, so it is binary, or UTF-16 without a byte order mark. If it is text, save it as UTF-8."
    );
    Ok(text)
}

/// The text of the policy in a file, whether it parses or not.
pub(crate) fn read_policy_text(path: &Path) -> Result<String> {
    let bytes = read_at_most(path, MAX_FILE)?.ok_or_else(|| not_a_policy(path, &ParseError::TooLarge))?;
    let mut text = decode(&bytes, &name_of(path))?.into_owned();
    // No command's output wraps a policy in more than two objects.
    for _ in 0..2 {
        text = unwrapped(&text).unwrap_or(text);
    }
    Ok(text)
}

fn unwrapped(text: &str) -> Option<String> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let is_policy = members.keys().any(|key| key.eq_ignore_ascii_case("Statement"));
    let inner = WRAPPERS.iter().find_map(|key| members.get(*key)).filter(|_| !is_policy)?.get();
    let Ok(quoted) = serde_json::from_str::<String>(inner) else { return Some(inner.to_owned()) };
    // IAM's own API gives a policy percent-encoded.
    Some(if quoted.starts_with('%') {
        percent_encoding::percent_decode_str(&quoted).decode_utf8().ok()?.into_owned()
    } else {
        quoted
    })
}

pub(crate) fn not_a_policy(path: &Path, error: &ParseError) -> anyhow::Error {
    anyhow!("{} is not a policy: {error}. Give one policy document, as JSON.", name_of(path))
}

pub(crate) fn read_policy(path: &Path) -> Result<Policy> {
    Policy::parse(&read_policy_text(path)?).map_err(|error| not_a_policy(path, &error))
}
