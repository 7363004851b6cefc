//! The check of the locked version against the configuration's constraints, which core skips for a provider it attaches
//! to.

use std::cmp::Ordering;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;
use steadyiam_plugin::upstream::Locked;

use crate::stack::{Invocation, read_configuration};

/// Fails if the locked version breaks a constraint. A text search of the files is the quick test. Only if that finds an
/// unmet constraint is the CLI asked which ones are really in force.
pub(super) async fn check(invocation: &Invocation, locked: &Locked, reattach: &str) -> Result<()> {
    static WRITTEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\bversion"?\s*[=:]\s*"([^"]+)""#).expect("a valid pattern"));
    let configuration = read_configuration(&invocation.folder(), &invocation.data_folder()).unwrap_or_default();
    let name = locked.source().rsplit('/').next().unwrap_or_default();
    let about_it = |text: &&str| text.contains("required_providers") && text.contains(name);
    // Splitting at `}` keeps each entry of `required_providers` in a piece of its own.
    let entries = configuration.texts().filter(about_it).flat_map(|text| text.split('}'));
    let mut written = entries.filter(|entry| entry.contains(name)).flat_map(|entry| WRITTEN.captures_iter(entry));
    if written.all(|found| allows(&found[1], &locked.version)) {
        return Ok(());
    }
    let Ok(tree) = invocation.ask(&["providers"], &[], reattach).await else { return Ok(()) };
    let tree = String::from_utf8_lossy(&tree).into_owned();
    let label = format!("provider[{}] ", locked.address);
    match tree
        .lines()
        .filter_map(|line| Some(line.split_once(&label)?.1))
        .find(|wanted| !allows(wanted, &locked.version))
    {
        Some(wanted) => bail!(
            "the lock file has {locked}, but the configuration asks for {wanted:?}. Run `{} init -upgrade`.",
            invocation.name()
        ),
        None => Ok(()),
    }
}

/// Whether `version` meets all the constraints. One that cannot be read, such as a pre-release, is taken as met.
fn allows(constraints: &str, version: &str) -> bool {
    let numbers = |text: &str| text.trim().split('.').map(|part| part.parse::<u64>().ok()).collect::<Option<Vec<_>>>();
    constraints.split(',').map(str::trim).all(|constraint| {
        let (operator, bound) = constraint.split_at(constraint.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let Some((version, bound)) = numbers(version).zip(numbers(bound)) else { return true };
        let order = version.iter().cmp(bound.iter().chain(&[0, 0]).take(3));
        match operator.trim() {
            "" | "=" => order == Ordering::Equal,
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            "~>" => order.is_ge() && version.starts_with(&bound[..(bound.len() - 1).max(1)]),
            _ => true,
        }
    })
}
