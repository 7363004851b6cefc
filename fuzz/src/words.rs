//! Short texts: addresses, ARNs, import ids, command lines and the lines of AWS's shared files.

use std::ffi::OsString;
use std::sync::LazyLock;

use steadyiam::for_fuzzing::words_read;
use steadyiam_aws::{AwsProvider, Client, is_ambiguous};
use steadyiam_converge::unique_ids;
use steadyiam_plugin::{Provider, Resource};
use steadyiam_policy::Arn;
use steadyiam_terraform::address;

static RESOURCES: LazyLock<Vec<Box<dyn Resource<Client>>>> =
    LazyLock::new(|| AwsProvider::new(std::iter::empty().collect(), Default::default()).resources());

pub(crate) fn words(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    assert!(text.starts_with(address::without_key(text)));
    assert!(address::steps(text).iter().all(|(name, key)| text.contains(name) && text.contains(key)));
    assert!(address::without_keys(text).len() <= text.len());
    assert!(Arn::parse(text).is_none_or(|arn| text.ends_with(arn.resource)));
    assert!(unique_ids(text).iter().all(|id| id.starts_with('A')));
    for resource in RESOURCES.iter() {
        resource.parse_import_id(text);
    }
    let arguments = Vec::from_iter(text.split(' ').map(OsString::from));
    assert!(words_read(arguments.clone()).ok().is_none_or(|count| count <= arguments.len()));
}

/// Windows' line endings change nothing, and no text hides an ambiguous line after it.
pub(crate) fn shared_file(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace('\r', "");
    assert_eq!(is_ambiguous(&text), is_ambiguous(&text.replace('\n', "\r\n")));
    assert!(is_ambiguous(&format!("{text}\n[default]\nregion: eu-west-1\n")));
}
