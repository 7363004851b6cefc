//! The addresses of modules and resources, such as `module.a["x"].aws_iam_role.b[0]`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Resource,
    Data,
}

/// Cuts an address at the dots that are outside brackets, into names and their keys.
pub fn steps(address: &str) -> Vec<(&str, &str)> {
    let mut steps = Vec::new();
    let mut start = 0;
    let mut bracket = None;
    let mut quoted = false;
    let mut escaped = false;
    for (at, c) in address.char_indices().chain([(address.len(), '.')]) {
        // A quote that is never closed must not lose the rest of the address.
        if at == address.len() {
            (quoted, escaped) = (false, false);
        }
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            '[' if !quoted => bracket = bracket.or(Some(at)),
            '.' if !quoted && at > start => {
                steps.push((&address[start..bracket.unwrap_or(at)], &address[bracket.unwrap_or(at)..at]));
                (start, bracket) = (at + 1, None);
            }
            _ => {}
        }
    }
    steps
}

pub fn without_key(address: &str) -> &str {
    steps(address).last().and_then(|(_, key)| address.strip_suffix(key)).unwrap_or(address)
}

pub fn within(module: &str, address: &str) -> String {
    if module.is_empty() { address.to_owned() } else { format!("{module}.{address}") }
}

/// The address without any instance key, which is that of the block that the instance comes from.
pub fn without_keys(address: &str) -> String {
    Vec::from_iter(steps(address).into_iter().map(|(name, _)| name)).join(".")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_may_hold_dots_brackets_and_quotes() {
        assert_eq!(super::without_keys(r#"module.a["x.\"]"].t.b[0]"#), "module.a.t.b");
    }

    #[test]
    fn an_address_that_is_cut_short_keeps_its_last_step() {
        for address in [r#"a[10].b["ώx"#, r"a[10].b[\"] {
            assert_eq!(super::without_keys(address), "a.b");
            assert_eq!(super::without_key(address), "a[10].b");
        }
    }
}
