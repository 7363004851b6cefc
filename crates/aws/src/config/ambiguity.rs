//! The lines of a shared file that the Rust SDK accepts, and that stock's SDK for Go reads otherwise.
//!
//! This module only finds such lines. Looking up a setting that rests on one fails, and all other settings are used as
//! usual.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use aws_runtime::env_config::file::EnvConfigFileKind;
use steadyiam_terraform::{Cause, Diagnostic, Result};

/// Stock takes these from the first file that has the profile, and the Rust SDK from the last that sets them.
const NOT_MERGED: [&str; 3] = ["endpoint_url", "services", "ignore_configured_endpoint_urls"];
const INDENTED: &str = "It is indented, which some of AWS's tools take as more of the line before. Remove the indent.";

/// Such as `profile default` or `sso-session company`.
type Section = String;

#[derive(Default)]
pub(super) struct Ambiguities {
    /// By section and key. An empty key stands for the whole section.
    found: BTreeMap<(Section, String), Diagnostic>,
    /// For each section, its headers in the files so far.
    headers: BTreeMap<Section, BTreeSet<String>>,
}

/// For the fuzzer: whether some line of `text` is ambiguous, as a config file or as a credentials file.
pub fn is_ambiguous(text: &str) -> bool {
    let mut ambiguities = Ambiguities::default();
    for kind in [EnvConfigFileKind::Config, EnvConfigFileKind::Credentials] {
        ambiguities.scan(kind, Path::new("file"), text, None);
    }
    !ambiguities.found.is_empty()
}

/// The place in a file, as each SDK sees it.
#[derive(Default)]
struct Position<'a> {
    header: &'a str,
    section: Section,
    /// The last key that is not indented. The Rust SDK adds each indented line to its value.
    key: String,
    /// An indented header starts a section for stock alone.
    stocks_section: Section,
    /// Stock's last key has no value, so both take indented lines as nested in it.
    is_nested: bool,
}

impl Ambiguities {
    pub(super) fn check(&self, section: &str, key: &str) -> Result<()> {
        let find = |key: &str| self.found.get(&(section.to_owned(), key.to_owned()));
        find(key).or(find("")).map_or(Ok(()), |error| Err(error.clone().because(Cause::Unsupported)))
    }

    /// `problem` is given if stock would not read this file at all.
    pub(super) fn scan(&mut self, kind: EnvConfigFileKind, path: &Path, text: &str, problem: Option<&str>) {
        let earlier = self.headers.clone();
        let mut at = Position::default();
        let mut headers_of_keys = BTreeMap::new();
        for (index, line) in text.lines().enumerate() {
            let mut doubt = |section: &str, key: &str, why: &str| {
                let summary = format!("Line {} of {path:?} can be read in two ways", index + 1);
                self.found.entry((section.to_owned(), key.to_owned())).or_insert(Diagnostic::error(summary, why));
            };
            let is_indented = line.starts_with([' ', '\t']);
            let line = line.trim();
            if let Some(header) = header_in(line) {
                at.stocks_section = section_of(kind, header);
                at.is_nested = false;
                if is_indented {
                    doubt(&at.section, &at.key, INDENTED);
                    doubt(&at.stocks_section, "", INDENTED);
                    continue;
                }
                at = Position { header, section: at.stocks_section.clone(), key: String::new(), ..at };
                if let Some(why) = problem.or_else(|| problem_with_header(kind, header, earlier.get(&at.section))) {
                    doubt(&at.section, "", why);
                }
                self.headers.entry(at.section.clone()).or_default().insert(header.trim().to_owned());
            } else if line.starts_with(['#', ';']) {
                // The shell that runs a credential_process passes over it too.
                if is_indented && !at.is_nested && !(at.key == "credential_process" && line.starts_with('#')) {
                    doubt(&at.section, &at.key, INDENTED);
                }
            } else if let Some((key, value)) = line.split_once(['=', ':']) {
                let has_colon = line[key.len()..].starts_with(':');
                let key = key.trim().to_ascii_lowercase();
                let value = without_comment(value);
                let odd = if has_colon {
                    Some("It has a colon after its key. Write = instead.")
                } else {
                    has_quotes(&key, value)
                        .then_some("Its value is in quotes, which only some of AWS's tools remove. Remove them.")
                };
                if is_indented && at.is_nested {
                    let why = odd.or((!at.section.starts_with("services ")).then_some(INDENTED));
                    why.into_iter().for_each(|why| doubt(&at.section, &at.key, why));
                    continue;
                }
                at.is_nested = value.is_empty();
                if is_indented {
                    doubt(&at.section, &at.key, INDENTED);
                    doubt(&at.stocks_section, &key, INDENTED);
                    continue;
                }
                let other_header = headers_of_keys.insert((at.section.clone(), key.clone()), at.header);
                let words = |header: &str| header.split_whitespace().count();
                if let Some(why) = odd {
                    doubt(&at.section, &key, why);
                } else if at.section != at.stocks_section {
                    doubt(&at.section, &key, "It follows an indented header. Remove that indent.");
                } else if NOT_MERGED.contains(&key.as_str()) && earlier.contains_key(&at.section) {
                    doubt(&at.section, &key, "An earlier file has this profile too. Move the line there.");
                } else if other_header.is_some_and(|other| other != at.header && words(other) == words(at.header)) {
                    doubt(&at.section, &key, "Its section is there twice, spaced differently. Merge the two.");
                }
                at.key = key;
            }
        }
    }
}

/// What stands between the brackets.
fn header_in(line: &str) -> Option<&str> {
    line.split(['#', ';']).next()?.trim_end().strip_prefix('[')?.strip_suffix(']')
}

fn section_of(kind: EnvConfigFileKind, header: &str) -> Section {
    match header.trim().split_once([' ', '\t']) {
        Some((prefix, name)) if matches!(kind, EnvConfigFileKind::Config) => format!("{prefix} {}", name.trim()),
        None if matches!(kind, EnvConfigFileKind::Config) && header.trim() != "default" => header.to_owned(),
        _ => format!("profile {}", header.trim()),
    }
}

/// `earlier` has the headers under which earlier files have the same section.
fn problem_with_header(
    kind: EnvConfigFileKind,
    header: &str,
    earlier: Option<&BTreeSet<String>>,
) -> Option<&'static str> {
    let section = section_of(kind, header);
    let name = section.split_once(' ').map_or("", |(_, name)| name);
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-/.%@:+".contains(c)) {
        return Some("Its name has a space or another character that only some of AWS's tools accept. Rename it.");
    }
    let is_renamed = earlier.is_some_and(|headers| !headers.contains(header.trim()));
    (matches!(kind, EnvConfigFileKind::Config) && name == "default" && is_renamed)
        .then_some("One config file has [default], and another [profile default]. Use the same header in both.")
}

fn without_comment(value: &str) -> &str {
    [" #", " ;", "\t#", "\t;"].iter().fold(value, |value, start| value.split(start).next().unwrap_or(value)).trim()
}

fn has_quotes(key: &str, value: &str) -> bool {
    let inner = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    // The shell removes the quotes from a command of one word.
    inner.is_some_and(|inner| key != "credential_process" || inner.contains(char::is_whitespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_that_rest_on_an_odd_line_are_in_doubt() {
        let keys = ["region", "role_arn", "credential_process", "endpoint_url"];
        for (config, credentials, doubtful) in [
            ("[profile a]\r\nREGION = x ; why\r\n# a: b\r\nrole_arn = arn:x#y\r\n", "", ""),
            ("[profile a]\ns3 =\n  region = x\n  # why = so\nrole_arn = x\n", "", ""),
            ("[profile b]\noutput = json\n  role_arn = x\nregion = 'x'\n[profile a]\n", "", ""),
            ("[profile a]\noutput = json\n  # why\n  more\nregion = x\n", "", ""),
            ("[profile a]\ncredential_process = \"tool\"\n  # why\n", "", ""),
            ("[a]\nregion = \"x\"\n", "[profile a]\nregion = \"x\"\n", ""),
            ("[profile a]\noutput = json\n\trole_arn = x\n", "", "role_arn"),
            ("[profile a]\nregion = x\n  role_arn: x\n", "", "region role_arn"),
            ("[profile a]\nregion = x\n  ; why\n", "", "region"),
            ("[profile a]\nregion = 'x' # why\n", "", "region"),
            ("[profile a]\ncredential_process = \"tool run\"\n", "", "credential_process"),
            ("[profile a]\nrole_arn: x=y\n", "", "role_arn"),
            ("[profile a]\noutput = json\n [profile b]\nregion = x\n", "", "region"),
            ("[profile b]\noutput = json\n [profile a]\n", "", "region role_arn credential_process endpoint_url"),
            ("[profile a]\nregion = x\n[profile  a]\nregion = y\nrole_arn = x\n", "", "region"),
            ("[profile a]\n", "[a]\nendpoint_url = x\nregion = x\n", "endpoint_url"),
            ("", "[a]\nendpoint_url = x\n", ""),
        ] {
            let mut found = Ambiguities::default();
            found.scan(EnvConfigFileKind::Config, Path::new("config"), config, None);
            found.scan(EnvConfigFileKind::Credentials, Path::new("credentials"), credentials, None);
            let in_doubt = Vec::from_iter(keys.into_iter().filter(|key| found.check("profile a", key).is_err()));
            assert_eq!(in_doubt.join(" "), doubtful, "{config:?} {credentials:?}");
        }
    }
}
