//! Functions that encode, decode and hash.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::Md5;
use sha2::{Digest, Sha256};

use super::table::{Function, known};
use super::yaml;
use crate::evaluate::data::{Arrangement, Datum, JsonTypes, Text, from_json, is_symbol, to_json};
use crate::evaluate::outcome::{Outcome, invalid, unknown};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("jsonencode", 1..=1, |given| Ok(to_json(&given[0])?.into())),
    Function::new("jsondecode", 1..=1, jsondecode),
    Function::new("yamldecode", 1..=1, |given| yaml::decode(&given[0].text()?)),
    Function::new("base64encode", 1..=1, |given| Datum::string(&STANDARD.encode(known(&given[0])?))),
    Function::new("base64decode", 1..=1, |given| {
        // Go ignores line breaks and stray bits, so a text that fails here may not fail in the CLI.
        let decoded = STANDARD.decode(known(&given[0])?).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        decoded.map_or_else(|| unknown("the text is not plain base64 of UTF-8"), |text| Ok(Text::plain(&text)?.into()))
    }),
    Function::new("md5", 1..=1, |given| Datum::string(&hex::encode(Md5::digest(known(&given[0])?)))),
    Function::new("sha256", 1..=1, |given| Datum::string(&hex::encode(Sha256::digest(known(&given[0])?)))),
];

fn jsondecode(given: &[Datum]) -> Outcome<Datum> {
    let text = given[0].text()?;
    let json = match serde_json::from_str::<serde_json::Value>(text.with_symbols()) {
        Ok(json) => json,
        // Go accepts a lone surrogate and any depth, and stops at a stray closing bracket.
        Err(error)
            if text.has_symbols()
                || ["escape", "recursion", "trailing characters"]
                    .iter()
                    .any(|word| error.to_string().contains(word)) =>
        {
            return unknown("the text may not be JSON");
        }
        Err(_) => return invalid("the text is not JSON"),
    };
    let has_surrogates = text.with_symbols().to_ascii_lowercase().contains("\\ud");
    if has_surrogates && json.to_string().contains(is_symbol) {
        return unknown("it has a character from Unicode's unassigned or private planes");
    }
    from_json(&json, JsonTypes::Decoded(if text.is_loose() { Arrangement::Uncounted } else { Arrangement::Exact }))
}
