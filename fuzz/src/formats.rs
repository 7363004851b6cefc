//! Binary messages, and the formats that we store.

use steadyiam::for_fuzzing::has_note;
use steadyiam_converge::journal::parse;
use steadyiam_minio::envelope::{Scheme, open, seal};
use steadyiam_plugin::proto::{self, DynamicValue};
use steadyiam_terraform::Value;

use crate::file_with;

pub(crate) fn wire(input: &[u8]) {
    let packed = proto::decode(Some(&DynamicValue { msgpack: input.to_vec(), json: Vec::new() }));
    if let Ok(value) = &packed {
        assert_eq!(proto::decode(Some(&proto::encode(value))).as_ref().ok(), Some(value));
    }
    // A number that no machine type holds comes back as text, but nothing changes after that.
    if let Ok(value) = Value::from_json(input) {
        let again = proto::decode(Some(&proto::encode(&value))).expect("what we write decodes");
        assert_eq!(proto::decode(Some(&proto::encode(&again))).ok(), Some(again));
    }
}

/// The input as a message, and as the damage to a true one: a length, then a place and a byte for each flip.
pub(crate) fn envelope(input: &[u8]) {
    // Argon2 reads nothing of the message but its salt, and would take all the time.
    let is_quick = |message: &[u8]| message.get(32).is_none_or(|scheme| *scheme >= Scheme::Pbkdf2Aes as u8);
    if let Some(plain) = is_quick(input).then(|| open("password", input)).flatten() {
        let (salt, nonce) = (input[..32].try_into().expect("a salt"), input[33..41].try_into().expect("a nonce"));
        assert_eq!(seal(Scheme::Pbkdf2Aes, "password", salt, nonce, &plain).as_deref(), Some(input));
    }
    let [length, cut, flips @ ..] = input else { return };
    let plain = vec![7; usize::from(*length) * 256];
    let sealed = seal(Scheme::Pbkdf2Aes, "password", [1; 32], [2; 8], &plain).expect("a message");
    let mut damaged = sealed[..sealed.len().saturating_sub(usize::from(*cut) * 16).max(1)].to_vec();
    for [high, low, mask] in flips.as_chunks().0 {
        let at = usize::from(u16::from_be_bytes([*high, *low])) % damaged.len();
        damaged[at] ^= mask;
    }
    if is_quick(&damaged) {
        assert_eq!(open("password", &damaged), (damaged == sealed).then_some(plain));
    }
}

/// However the lines before it are torn, a whole one is read.
pub(crate) fn journal(input: &[u8]) {
    let line = br#"{"format":1,"account":"1","kind":"last","names":[],"at":1}"#;
    let (before, after) = (parse(input), parse(&[input, b"\n", line].concat()));
    assert_eq!(before.map(|all| all.entries.len() + 1), after.map(|all| all.entries.len()));
}

/// The input as a saved plan, and as the note in front of an encrypted one. Only JSON is ever taken for a note.
pub(crate) fn plan_note(input: &[u8]) {
    has_note(file_with(input).path());
    let guarded = [b"Use this plan with `steadyiam run`. ", input, b"\n"].concat();
    assert!(
        !has_note(file_with(&guarded).path()) || input.trim_ascii_start().starts_with(b"{") || input.contains(&b'[')
    );
}
