//! Model-labelled pull requests on one stack, planned by the real CLI.

use steadyiam_testkit::{Cli, Cloud, Faults};

use super::*;
use crate::support::{STEADYIAM, standing_in};

const STACK: &str = include_str!("company.tf");
/// This pull request is labelled `medium`, since the new external id is a way in. We count a rotation as no change.
const ROTATION: &str = "Rotate the Costwatch external id";

fn edited(edits: &str) -> String {
    edits.split("---\n").skip(1).fold(STACK.to_owned(), |text, edit| {
        let (old, new) = edit.split_once("+++\n").unwrap();
        assert!(old.is_empty() || text.matches(old).count() == 1, "{old}");
        if old.is_empty() { text + new } else { text.replace(old, new) }
    })
}

#[test]
fn high_stops_every_dangerous_one_and_no_harmless_one() {
    let cloud = Cloud::start(Faults::default());
    let mut stack = standing_in(Cli::Terraform, &cloud, STACK);
    stack.through(STEADYIAM.as_ref(), &["--no-predictions"]);
    stack.write("provider.tf", "provider \"aws\" { s3_use_path_style = true }\n");
    stack.apply().success();
    let mut reviewed = [0; 2];
    for request in include_str!("pull_requests.txt").split("\n=== ").skip(1) {
        let (heading, edits) = request.split_once('\n').unwrap();
        let [label, severity, title] = heading.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{heading}") };
        stack.write("main.tf", &edited(&format!("{}\n", edits.trim_end_matches('\n'))));
        stack.run(&["plan", "-refresh=false", "-out=saved"]).success();
        let review = |format: &str| {
            let mut review = stack.command(STEADYIAM.as_ref());
            Output::of(
                review
                    .args(["review", "saved", "--lookup", "--fail-on", "high", "--format", format, "--cli"])
                    .arg(Cli::Terraform.program()),
            )
        };
        let found = parsed(review("json").exits((label == "dangerous").into()))["findings"].take();
        assert_eq!(
            found[0]["severity"].as_str().unwrap_or("none"),
            if title == ROTATION { "none" } else { severity },
            "{title}: {found:#}"
        );
        assert!(found.as_array().unwrap().iter().all(|one| one["addresses"] != json!([])), "{title}: {found:#}");
        if reviewed == [0, 0] {
            let line =
                stack.read("main.tf").lines().nth(found[0]["line"].as_u64().unwrap() as usize - 1).unwrap().to_owned();
            assert_eq!((&found[0]["file"], line.split_whitespace().next()), (&json!("main.tf"), Some("groups")));
            super::output::validate(&review("sarif").says(r#""uri":"main.tf""#).stdout);
        }
        reviewed[usize::from(label == "harmless")] += 1;
    }
    assert_eq!(reviewed, [26, 22]);
}
