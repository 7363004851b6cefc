//! Policies, whole and by statement.

use steadyiam_catalog::Statements;
use steadyiam_policy::access::{allows, compare};
use steadyiam_policy::{Policy, Quota, Service, Severity, changes, check, fingerprint, plain, respell, same, split};

/// Such a policy has no meaning to keep, and dropping a copy of the key may show as a change.
fn is_invalid_and_repeats_a_key(policy: &Policy, service: Service) -> bool {
    // `Value` keeps one member of each name, and so loses the quotes of the others.
    let quotes = |text: &str| text.matches('"').count();
    let merged = serde_json::from_str::<serde_json::Value>(policy.text());
    merged.is_ok_and(|merged| quotes(&merged.to_string()) < quotes(policy.text()))
        && check(policy, service, None).iter().any(|finding| finding.severity == Severity::Error)
}

/// Two policies, with a line of `---` between them. The input's length picks the service.
pub(crate) fn policy(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (old, new) = text.split_once("\n---\n").unwrap_or((text, "{}"));
    let (Ok(old), Ok(new)) = (Policy::parse(old), Policy::parse(new)) else { return };
    let service = Service::ALL[input.len() % Service::ALL.len()];
    let is_kept = |written: &str| same(&Policy::parse(written).expect("what we write parses"), &new, service);
    for written in [respell(&new, &old, service), plain(&new, service)] {
        assert!(is_kept(&written), "{written} is another policy");
    }
    let sent = new.for_sending();
    assert!(is_kept(&sent) || is_invalid_and_repeats_a_key(&new, service), "{sent} is another policy");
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
    let is_kept = same(&whole, &joined, Service::S3);
    assert!(is_kept || is_invalid_and_repeats_a_key(&whole, Service::S3), "{}", joined.text());
    let apart = statements.by_sid().into_values().map(|own| Statements::parse(&own).expect("statements").list.len());
    assert_eq!(apart.sum::<usize>(), statements.list.len());
    statements.locks_key_out();
}
