//! Policies, whole and by statement.

use steadyiam_catalog::Statements;
use steadyiam_policy::access::{allows, compare};
use steadyiam_policy::{Policy, Quota, Service, changes, check, fingerprint, plain, respell, same, split};

/// AWS refuses a policy that gives one key different values, so it has no meaning to keep.
fn has_clashing_keys(policy: &Policy) -> bool {
    // This text has no exact copies left, so `Value` loses a name, and its quotes, only to a clash.
    let sent = policy.for_sending();
    let merged = serde_json::from_str::<serde_json::Value>(&sent).unwrap_or_default();
    !merged.is_null() && merged.to_string().matches('"').count() < sent.matches('"').count()
}

/// Two policies, with a line of `---` between them. The input's length picks the service.
pub(crate) fn policy(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (old, new) = text.split_once("\n---\n").unwrap_or((text, "{}"));
    let (Ok(old), Ok(new)) = (Policy::parse(old), Policy::parse(new)) else { return };
    let service = Service::ALL[input.len() % Service::ALL.len()];
    for written in [respell(&new, &old, service), plain(&new, service), new.for_sending()] {
        let read = Policy::parse(&written).expect("what we write parses");
        let is_refused =
            || !matches!(service, Service::MinioIdentity | Service::MinioBucket) && has_clashing_keys(&new);
        assert!(same(&read, &new, service) || is_refused(), "{written} is another policy");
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

/// A policy that is taken apart into its statements and put together again is the same policy.
pub(crate) fn statements(input: &[u8]) {
    let Some((text, statements)) = str::from_utf8(input).ok().and_then(|text| Some((text, Statements::parse(text)?)))
    else {
        return;
    };
    let parsed = |text: &str| Policy::parse(text).expect("what we write parses");
    let (whole, joined) = (parsed(text), parsed(&statements.text()));
    assert!(same(&whole, &joined, Service::S3) || has_clashing_keys(&whole), "{}", joined.text());
    let apart = statements.by_sid().into_values().map(|own| Statements::parse(&own).expect("statements").list.len());
    assert_eq!(apart.sum::<usize>(), statements.list.len());
    statements.locks_key_out();
}
