//! Turns the user's command line into a `plan` that can be made twice and writes nothing, or says why it cannot.

use std::ffi::OsString;

use anyhow::{Result, bail, ensure};

use crate::session::{NAMESPACE, inherited, is_served};
use crate::stack::Invocation;

/// The options that make `plan` write a file.
const WRITING: [&str; 5] = ["out", "generate-config-out", "json-into", "state-out", "backup"];
/// The subcommands that a user may type in place of the CLI's name.
const SUBCOMMANDS: [&str; 6] = ["plan", "apply", "destroy", "refresh", "import", "init"];

pub(crate) fn as_plan(mut command: Vec<OsString>) -> Result<Invocation> {
    let program = command.remove(0);
    ensure!(
        !SUBCOMMANDS.iter().any(|word| program == *word) && !program.to_string_lossy().starts_with('-'),
        "trial needs the CLI's name first: steadyiam trial -- terraform [PLAN OPTIONS]"
    );
    let global = command.iter().take_while(|word| word.to_string_lossy().starts_with("-chdir=")).count();
    if command.get(global).is_none_or(|word| word != "plan") {
        command.insert(global, "plan".into());
    }
    let invocation = Invocation::new(program, command)?.in_trial();
    check_words(&invocation)?;
    check_stack(&invocation)?;
    Ok(invocation)
}

fn check_words(invocation: &Invocation) -> Result<()> {
    let cli = invocation.name();
    if let Some(name) = ["format", "stock", "no-snapshot"].into_iter().find(|name| invocation.option(name).is_some()) {
        bail!("--{name} is steadyiam's option. Put it before -- and the CLI's name.");
    }
    // Only a known subcommand is quoted in the error. Any other word could be part of a secret.
    match invocation.operands.first().map(|word| SUBCOMMANDS.into_iter().find(|known| known == word)) {
        None => {}
        Some(Some("destroy")) => {
            bail!("trial only plans. To compare plans to destroy: steadyiam trial -- {cli} -destroy")
        }
        Some(Some("plan")) => {
            bail!("plan stands after an option. Leave it out: steadyiam trial -- {cli} [PLAN OPTIONS]")
        }
        Some(Some(word)) => {
            bail!("trial only plans, and will not {word}. Use: steadyiam trial -- {cli} [PLAN OPTIONS]")
        }
        Some(None) => {
            bail!("a word after {cli} is not an option. Use: steadyiam trial -- {cli} [-chdir=FOLDER] [PLAN OPTIONS]")
        }
    }
    if let Some(name) = WRITING.into_iter().find(|name| invocation.option(name).is_some()) {
        bail!(
            "-{name} writes a file, and trial writes nothing. Leave it out, also of TF_CLI_ARGS and TF_CLI_ARGS_plan."
        );
    }
    ensure!(!invocation.only_prints_help(), "that makes no plan. For the plan options, run `{cli} plan -help`.");
    for (name, path) in invocation.options.iter().filter(|(name, _)| name.ends_with("-file")) {
        let is_stream = invocation.folder().join(path).metadata().is_ok_and(|file| !file.is_file());
        ensure!(
            !is_stream && path != "/dev/stdin",
            "-{name} names {path:?}, which cannot be read once for each plan. Give a regular file."
        );
    }
    Ok(())
}

fn check_stack(invocation: &Invocation) -> Result<()> {
    let cli = invocation.name();
    let folder = invocation.folder();
    ensure!(folder.is_dir(), "there is no folder {folder:?}. Correct -chdir.");
    let locked = invocation.locked_providers()?;
    ensure!(
        !locked.is_empty(),
        "no lock file in {folder:?} names a provider. Go to the stack's folder, and run `{cli} init`."
    );
    let (own, stock): (Vec<_>, Vec<_>) =
        locked.iter().filter(|one| is_served(one)).partition(|one| one.address.starts_with(NAMESPACE));
    match own.first() {
        _ if !stock.is_empty() => {}
        Some(own) => bail!("this stack already names {}, so there is no other provider to compare with.", own.address),
        None => bail!(
            "this stack uses neither hashicorp/aws nor aminueza/minio, so steadyiam would change nothing here. If you have just added one, run `{cli} init`."
        ),
    }
    let attached = inherited()?;
    // A key of `TF_REATTACH_PROVIDERS` may leave out the registry's host.
    if let Some(one) = stock.iter().find(|one| attached.keys().any(|key| one.address.ends_with(key.as_str()))) {
        bail!("TF_REATTACH_PROVIDERS names {}, so the installed provider would not be used. Unset it.", one.address);
    }
    Ok(())
}
