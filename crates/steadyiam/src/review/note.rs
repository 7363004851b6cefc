//! The note that `run` prints after a plan: what each policy that the CLI shows as "known after apply" will be.

use std::path::Path;

use anstyle::Style;
use anyhow::{Context, Result, ensure};
use steadyiam_terraform::plan::Plan;

use super::policies::Reviewed;
use super::{FailOn, Review};
use crate::render::{Line, change_lines, coloured};
use crate::session::interrupt::Interrupt;
use crate::session::{Options, Session};
use crate::stack::{Invocation, SavedPlan, read_configuration, source_in};

/// The most lines of changes that the note shows, for one policy and for all together.
const MOST_LINES: usize = 8;
const MOST_LINES_IN_ALL: usize = 120;
/// The options that affect what a plan contains, and so are repeated for a second plan.
const REPEATED: [&str; 10] = [
    "var",
    "var-file",
    "target",
    "target-file",
    "exclude",
    "exclude-file",
    "replace",
    "refresh",
    "state",
    "parallelism",
];

/// Prints the note after a `plan` that succeeded. A failure here is only reported, since the plan itself stands.
pub(crate) async fn print_note(invocation: Invocation, options: Options) {
    match note(invocation, options).await {
        Ok(note) => anstream::eprint!("{note}"),
        Err(error) => anstream::eprintln!(
            "steadyiam: the policies that are known only after apply were not worked out: {error:#}. The plan is not affected. To see them, save it with -out=FILE and run `steadyiam review FILE`."
        ),
    }
}

async fn note(invocation: Invocation, options: Options) -> Result<String> {
    let interrupt = Interrupt::catch("it was interrupted").await?;
    // A plan holds secrets, so the folder is for this user alone.
    let scratch = tempfile::tempdir().context("cannot make a folder in TMPDIR")?;
    // A second plan needs a new session, since the first session's ledger has counted every resource already.
    let session = Session::open(invocation, Options { names_leftovers: true, explain: false, ..options }).await?;
    let review = interrupt.or(review_of(&session, scratch.path())).await;
    session.close().await;
    Ok(review??.note())
}

async fn review_of(session: &Session, scratch: &Path) -> Result<Review> {
    let invocation = &session.shared.invocation;
    let folder = invocation.folder();
    let path = invocation.option("out").map_or(scratch.join("plan"), |name| folder.join(name));
    if invocation.option("out").is_none() {
        plan_again(session, &path).await?;
    }
    ensure!(path.is_file(), "the plan was not saved to a regular file");
    let saved = SavedPlan::open(&path)?.context("the saved plan cannot be read")?;
    let copy = saved.unguarded()?;
    // The CLI's own error is dropped, since it could quote a value.
    let json = invocation.ask(&["show", "-json"], &[&copy.path().to_string_lossy()], &session.reattach).await;
    let plan = json.ok().and_then(|json| Plan::parse(&json).ok()).context("the CLI cannot show the saved plan")?;
    // An encrypted plan's source cannot be read, but it was made from these files a moment ago.
    let in_folder =
        || Some(source_in(vec![folder.clone()], read_configuration(&folder, &invocation.data_folder()).ok()?, None));
    let source = saved.source(vec![folder.clone()]).or_else(in_folder).context("the configuration cannot be read")?;
    Review::of(&plan, Some(source), Vec::new(), None)
}

/// Makes the plan again and saves it at `path`. Only a saved plan gives each instance's address and values.
async fn plan_again(session: &Session, path: &Path) -> Result<()> {
    let invocation = &session.shared.invocation;
    let mut given = invocation.options.iter().filter(|(name, _)| REPEATED.contains(&name.as_str()));
    let is_pipe = |file: &str| file.starts_with("/dev/") || !invocation.folder().join(file).is_file();
    ensure!(
        !given.any(|(name, file)| name.ends_with("-file") && is_pipe(file)),
        "an option names a pipe, which cannot be read twice"
    );
    anstream::eprintln!(
        "steadyiam: some policies are known only after apply. Planning once more to work them out; -out spares that."
    );
    let arguments = [invocation.repeated(&REPEATED), vec![format!("-out={}", path.display())]].concat();
    let planned = invocation.plan_unlocked(&[], &arguments, &session.reattach).await;
    planned.map(drop).ok().context("a second plan failed, as one does if a variable was typed in")
}

impl Reviewed {
    fn in_note(&self, room: &mut usize) -> String {
        let outcome = match &self.obstacle {
            Some(obstacle) => format!("is not evaluated: {obstacle}"),
            None if self.is_spelling() => "stays unchanged".to_owned(),
            None if self.changes.is_none() => {
                format!("is not evaluated: {}", self.comparison.reason().unwrap_or_default())
            }
            None if self.verdict_gravity() == Some(FailOn::Unknown) && !self.sensitive => {
                format!("is not decided: {}", self.comparison.reason().unwrap_or_default())
            }
            None => format!("is {}: {}", self.event, self.verdict()),
        };
        let cause = if self.deferred_by.is_empty() {
            String::new()
        } else {
            format!(" Deferred by {}.", self.deferred_by.join(", "))
        };
        let mut lines: Vec<Line> = match self.changes.as_deref().unwrap_or_default() {
            [_, ..] if self.sensitive => vec![(Style::new(), "(sensitive value)".to_owned())],
            changes => change_lines(changes).collect(),
        };
        let left_out = lines.len().saturating_sub(MOST_LINES.min(*room));
        lines.truncate(lines.len() - left_out);
        *room -= lines.len();
        lines.extend(
            (left_out > 0).then(|| (Style::new(), format!("and {left_out} more, which `steadyiam review` lists"))),
        );
        coloured([(Style::new(), format!("{} {} {outcome}.{cause}", self.address, self.path))], "  ")
            + &coloured(lines, "    ")
    }
}

impl Review {
    fn note(&self) -> String {
        let mut room = MOST_LINES_IN_ALL;
        let entries: String =
            self.policies.iter().filter(|one| one.was_unknown).map(|one| one.in_note(&mut room)).collect();
        if entries.is_empty() {
            return entries;
        }
        format!("steadyiam: the policies that are known only after apply, as the configuration gives them:\n{entries}")
    }
}
