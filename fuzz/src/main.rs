//! The fuzzer. `cargo xtask fuzz` names the target in `FUZZ_TARGET`.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use serde_json::Value as Json;
use steadyiam_fuzz::{TARGETS, Target, mutate};

/// How much one change may add to a string.
const ROOM: usize = 32;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET names a target").1
});

fn mutate_bytes(old: &[u8]) -> Vec<u8> {
    let mut bytes = [old, &[0; ROOM]].concat();
    let length = fuzzer_mutate(&mut bytes, old.len(), old.len() + ROOM);
    bytes.truncate(length);
    bytes
}

fuzz_target!(|input: &[u8]| TARGET(input));

fuzz_mutator!(|input: &mut [u8], length: usize, longest: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let json =
        serde_json::from_slice::<Json>(&input[..length]).ok().filter(|json| json.is_object() && random.u8(..10) > 0);
    let changed = json.map(|mut json| {
        mutate(&mut json, &mut random, &mutate_bytes);
        json.to_string()
    });
    match changed.filter(|text| text.len() <= longest) {
        Some(text) => {
            input[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(input, length, longest),
    }
});
