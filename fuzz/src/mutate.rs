//! Changes to a JSON value that leave it JSON. Changes to its bytes would seldom get past the parser.

use fastrand::Rng;
use serde_json::Value as Json;

fn pointers(json: &Json, own: String, all: &mut Vec<String>) {
    match json {
        Json::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| pointers(item, format!("{own}/{at}"), all))
        }
        Json::Object(members) => {
            for (key, member) in members {
                pointers(member, format!("{own}/{}", key.replace('~', "~0").replace('/', "~1")), all);
            }
        }
        _ => {}
    }
    all.push(own);
}

/// Makes one change at a random place. A string that holds JSON, such as a policy, is changed from within.
/// `bytes` changes the bytes of any other string.
pub fn mutate(json: &mut Json, random: &mut Rng, bytes: &dyn Fn(&[u8]) -> Vec<u8>) {
    let mut all = Vec::new();
    pointers(json, String::new(), &mut all);
    let place = &all[random.usize(..all.len())];
    // What stands under the same key elsewhere is likely to fit here.
    let (key, is_any) = (place.rsplit('/').next(), random.u8(..4) == 0);
    let alike = Vec::from_iter(all.iter().filter(|other| is_any || other.rsplit('/').next() == key));
    let other = random.choice(alike).and_then(|other| json.pointer(other)).cloned().unwrap_or_default();
    let Some(value) = json.pointer_mut(place) else { return };
    let changed = |text: &str| String::from_utf8_lossy(&bytes(text.as_bytes())).into_owned();
    match (value, random.u8(..8)) {
        (value, 0) => {
            let odd = ["null", "true", "0", "[]", "{}", r#""""#, r#""*""#, r#""\u001b[2J\n```é""#];
            *value = random.choice(odd).and_then(|text| text.parse().ok()).unwrap_or_default();
        }
        (Json::String(text), 3..) => match text.parse::<Json>().ok().filter(Json::is_object) {
            Some(mut inner) => {
                mutate(&mut inner, random, bytes);
                *text = inner.to_string();
            }
            None => *text = changed(text),
        },
        (Json::Array(items), 3..=4) if !items.is_empty() => drop(items.remove(random.usize(..items.len()))),
        (Json::Array(items), 5..) => items.push(random.choice(items.iter()).cloned().unwrap_or(other)),
        (Json::Object(members), choice @ 3..) if !members.is_empty() => {
            let key = members.keys().nth(random.usize(..members.len())).cloned().unwrap_or_default();
            match choice {
                3..=4 => drop(members.shift_remove(&key)),
                5 => drop(members.shift_remove(&key).map(|member| members.insert(changed(&key), member))),
                _ => members.extend(other.as_object().cloned().unwrap_or_default().into_iter().skip(random.usize(..3))),
            }
        }
        (value, _) => *value = other,
    }
}
