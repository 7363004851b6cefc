//! What must hold for any input to the parsers that we wrote. Each function panics if it does not.

use steadyiam_converge::journal::parse;
use steadyiam_minio::envelope::{Scheme, open, seal};
use steadyiam_plugin::proto::{self, DynamicValue};
use steadyiam_policy::access::{allows, compare};
use steadyiam_policy::{Policy, Quota, Service, changes, check, fingerprint, plain, respell, same, split};
use steadyiam_terraform::Value;

/// Two policies, with a line of `---` between them. The input's length picks the service.
pub fn policy(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (old, new) = text.split_once("\n---\n").unwrap_or((text, "{}"));
    let (Ok(old), Ok(new)) = (Policy::parse(old), Policy::parse(new)) else { return };
    let service = Service::ALL[input.len() % Service::ALL.len()];
    for written in [respell(&new, &old, service), plain(&new, service), new.for_sending()] {
        let read = Policy::parse(&written).expect("what we write parses");
        assert!(same(&read, &new, service), "{written} is another policy");
    }
    let is_same = same(&old, &new, service);
    assert_eq!(changes(&old, &new, service).is_empty(), is_same);
    assert!(!is_same || respell(&new, &old, service) == old.text());
    assert!(is_same || fingerprint(&old, service) != fingerprint(&new, service));
    for finding in check(&old, service, Quota::of(service)) {
        assert!(!finding.to_string().contains('\u{1b}'), "{finding:?} reaches the terminal");
    }
    assert!(split(&old, 200).iter().flatten().all(|part| part.chars().count() <= 200));
    if let Some(request) = compare(&old, &new, service).gained.witness() {
        assert!(
            allows(&new, request, service) != Ok(false) && allows(&old, request, service) != Ok(true),
            "{request:?}"
        );
    }
}

pub fn wire(input: &[u8]) {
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
pub fn envelope(input: &[u8]) {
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
pub fn journal(input: &[u8]) {
    let line = br#"{"format":1,"account":"1","kind":"last","names":[],"at":1}"#;
    let (before, after) = (parse(input), parse(&[input, b"\n", line].concat()));
    assert_eq!(before.map(|all| all.entries.len() + 1), after.map(|all| all.entries.len()));
}
