//! Moves the times in `steadyiam.written` notes, so that a test need not wait for the settle window to end.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

const KEY: &str = "steadyiam.written";

/// Gives a new time for an old one, in Unix milliseconds.
pub type Shift = fn(i64) -> i64;

pub(crate) fn an_hour_earlier(time: i64) -> i64 {
    time - 3_600_000
}

/// A state file's text with the notes' times shifted. Nothing else changes, not even the serial.
pub fn in_state_file(text: &str, shift: Shift) -> String {
    let state: Value = serde_json::from_str(text).expect("a state");
    let resources = state["resources"].as_array().expect("resources");
    let instances = resources.iter().flat_map(|resource| resource["instances"].as_array().expect("instances"));
    instances.filter_map(|instance| instance["private"].as_str()).fold(text.to_owned(), |text, private| {
        let shifted = STANDARD.encode(in_private_data(&STANDARD.decode(private).expect("base64"), shift));
        text.replace(&format!("\"{private}\""), &format!("\"{shifted}\""))
    })
}

pub(crate) fn in_private_data(private: &[u8], shift: Shift) -> Vec<u8> {
    let mut notes: Value = serde_json::from_slice(private).unwrap_or_default();
    let Some(encoded) = notes[KEY].as_str() else { return private.to_vec() };
    let mut note: Value = serde_json::from_slice(&STANDARD.decode(encoded).expect("base64")).expect("a note");
    let move_one = |time: &mut Value| *time = shift(time.as_i64().expect("a time")).into();
    move_one(&mut note["at"]);
    note["replaced"].as_object_mut().expect("digests").values_mut().for_each(move_one);
    notes[KEY] = STANDARD.encode(note.to_string()).into();
    notes.to_string().into_bytes()
}
