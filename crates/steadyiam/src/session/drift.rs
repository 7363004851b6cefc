//! The exit code of `plan -refresh-only -detailed-exitcode`.
//!
//! Terraform 1.15.5 exits with 2 whenever the state has a data source, even as it prints "No changes". That is so with
//! any provider, and not in 1.5.7 or OpenTofu. So a 2 is checked against what a second plan lists.

use serde_json::Value as Json;

use super::Session;

/// Whether the output of `plan -json` shows a plan that was finished, and changes neither a resource nor an output.
fn lists_nothing(output: &[u8]) -> bool {
    let events = serde_json::Deserializer::from_slice(output).into_iter::<Json>();
    let Ok(events) = events.collect::<Result<Vec<_>, _>>() else { return false };
    let is_change = |event: &Json| match event["type"].as_str() {
        Some("resource_drift" | "planned_change") => true,
        Some("outputs") => {
            event["outputs"].as_object().is_none_or(|all| all.values().any(|one| one["action"] != "noop"))
        }
        _ => false,
    };
    events.iter().any(|event| event["type"] == "change_summary") && !events.iter().any(is_change)
}

impl Session {
    /// For a command that has exited with 2: whether a second plan shows that nothing has drifted after all.
    pub(crate) async fn reported_drift_in_error(&self) -> bool {
        let invocation = &self.shared.invocation;
        let is_affected = invocation.run_options().asks_for_drift && !invocation.name().contains("tofu");
        if !is_affected || !self.was_used() || !self.shared.run.has_data_sources() {
            return false;
        }
        let is_wrong = self.plan_quietly(&["-refresh-only", "-json"]).await.is_ok_and(|output| lists_nothing(&output));
        if is_wrong {
            anstream::eprintln!(
                "steadyiam: {} exits with 2 for any state with a data source. A second plan confirms that nothing has changed, so the exit code is 0.",
                invocation.name()
            );
        }
        is_wrong
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_plan_without_changes_lists_nothing() {
        let summary = r#"{"type": "change_summary"}"#;
        let output =
            |action| format!(r#"{summary} {{"type": "outputs", "outputs": {{"x": {{"action": "{action}"}}}}}}"#);
        for (output, expected) in [
            (summary.to_owned(), true),
            (output("noop"), true),
            (output("update"), false),
            (format!(r#"{{"type": "resource_drift"}} {summary}"#), false),
            (format!("{summary} a wrapper's own line"), false),
            (String::new(), false),
        ] {
            assert_eq!(lists_nothing(output.as_bytes()), expected, "{output}");
        }
    }
}
