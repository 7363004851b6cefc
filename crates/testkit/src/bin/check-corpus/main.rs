//! `cargo xtask corpus FILE`: checks JSON lines of real policies, gzipped or not, in pairs `a` and `b`.
//!
//! Where a row has `b_grants_new_access`, that is the expected answer. Otherwise the pair is two versions of an
//! identity policy. A row with a `request` is instead an answer of AWS's policy simulator, which must be ours unless it
//! is `disputed`.

mod answers;
mod pairs;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use answers::check_answers;
use flate2::read::GzDecoder;
use pairs::check_pairs;
use serde_json::Value;

fn main() {
    let path = std::env::args().nth(1).expect("the path of the corpus");
    let file = File::open(&path).expect("the corpus");
    let source: Box<dyn Read> = if path.ends_with(".gz") { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    let lines = BufReader::new(source).lines();
    let rows: Vec<Value> = lines.map(|line| serde_json::from_str(&line.expect("a line")).expect("a row")).collect();
    if rows.first().expect("a row")["request"].is_object() { check_answers(&rows) } else { check_pairs(&rows) }
}
