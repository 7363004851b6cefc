//! `--lookup`: reads from IAM the attached policies whose text no source has. Nothing else in a review uses the
//! network.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use steadyiam_aws::PolicyReader;
use steadyiam_converge::digest;
use steadyiam_policy::Arn;

/// How long a cached policy is used. Only AWS's own are cached: they change a few times a year, while an account's own
/// can change at any time.
const FRESH: SignedDuration = SignedDuration::from_hours(24);
const AT_ONCE: usize = 4;

/// A policy's text with a note on its version, or why it could not be read.
type Found = Result<(String, String), String>;

#[derive(Serialize, Deserialize)]
struct Cached {
    arn: String,
    version: String,
    /// In seconds since 1970.
    read_at: i64,
    text: String,
}

fn path_of(arn: &str) -> Option<PathBuf> {
    Some(crate::cache::folder()?.join("policies").join(digest(arn) + ".json"))
}

impl Cached {
    fn fresh(arn: &str) -> Option<Self> {
        let cached: Self = serde_json::from_slice(&fs::read(path_of(arn)?).ok()?).ok()?;
        let age = Timestamp::now().as_second() - cached.read_at;
        (cached.arn == arn && (0..FRESH.as_secs()).contains(&age)).then_some(cached)
    }

    /// Writes the policy to the cache. A failure only makes the next review slower.
    fn keep(&self) -> Option<()> {
        let path = path_of(&self.arn)?;
        fs::create_dir_all(path.parent()?).ok()?;
        let file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
        serde_json::to_writer(std::io::BufWriter::new(&file), self).ok()?;
        file.persist(path).ok().map(drop)
    }

    fn found(self) -> Found {
        let day = Timestamp::from_second(self.read_at).unwrap_or_default().strftime("%Y-%m-%d");
        Ok((self.text, format!("{}, read {day}", self.version)))
    }
}

fn is_of_aws(arn: &str) -> bool {
    Arn::parse(arn).is_some_and(|arn| arn.account == "aws")
}

async fn read(reader: &PolicyReader, arn: &str) -> Found {
    let found = reader.read(arn).await.map_err(|error| error.to_string())?;
    let (version, text) = found.ok_or("these credentials find no such policy")?;
    let cached = Cached { arn: arn.to_owned(), version, read_at: Timestamp::now().as_second(), text };
    if is_of_aws(arn) {
        cached.keep();
    }
    cached.found()
}

pub(super) fn look_up(arns: BTreeSet<String>) -> Result<Vec<(String, Found)>> {
    let (mut all, mut wanted) = (Vec::new(), Vec::new());
    for arn in arns {
        match Cached::fresh(&arn) {
            Some(cached) => all.push((arn, cached.found())),
            None => wanted.push(arn),
        }
    }
    let Some(partition) = wanted.first().map(|arn| Arn::parse(arn).map_or("aws", |arn| arn.partition)) else {
        return Ok(all);
    };
    let read = crate::block_on(async {
        Ok(match PolicyReader::connect(crate::plugin::variables().collect(), partition).await {
            Ok(reader) => stream::iter(&wanted).map(|arn| read(&reader, arn)).buffered(AT_ONCE).collect().await,
            Err(error) => vec![Err(error.to_string()); wanted.len()],
        })
    })?;
    if let Some(Err(why)) = read.iter().find(|found| found.is_err()) {
        let failed = read.iter().filter(|found| found.is_err()).count();
        anstream::eprintln!(
            "steadyiam: {failed} of {} policies could not be looked up, and count as unknown. The first failure: {why}",
            read.len()
        );
    }
    Ok(all.into_iter().chain(wanted.into_iter().zip(read)).collect())
}
