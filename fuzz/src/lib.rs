//! What must hold for any input to the parsers and evaluators that we wrote. A target panics if it does not.

mod formats;
mod mutate;
mod policies;
mod reviews;
mod trials;
mod words;

use std::io::Write;

use tempfile::NamedTempFile;

pub use mutate::mutate;

pub type Target = fn(&[u8]);

/// Each has a folder of its name in `fuzz/cases`.
pub const TARGETS: [(&str, Target); 14] = [
    ("configuration", reviews::configuration),
    ("envelope", formats::envelope),
    ("expression", reviews::expression),
    ("journal", formats::journal),
    ("plan", reviews::plan),
    ("plan-note", formats::plan_note),
    ("policy", policies::policy),
    ("rules", reviews::rules),
    ("shared-file", words::shared_file),
    ("source", reviews::source),
    ("statements", policies::statements),
    ("trial", trials::trial),
    ("wire", formats::wire),
    ("words", words::words),
];

fn file_with(content: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("a temporary file");
    file.write_all(content).expect("room for the input");
    file
}
