//! The words in which a plan tells of a deletion or a replacement. Core folds warnings that share a summary, so each names its tie.

use steadyiam_catalog::{ObjectId, ObjectKind, Tie};
use steadyiam_terraform::{Cause, Diagnostic};

use crate::run::CreatesFirst;

const TRIGGER: &str = "lifecycle { replace_triggered_by = [...] }";

fn list(ties: &[Tie]) -> String {
    ties.iter().map(|tie| format!("- {tie}\n")).collect()
}

fn refusal(object: &ObjectId, detail: String, is_certain: bool) -> Diagnostic {
    match is_certain {
        true => {
            Diagnostic::error(format!("The apply cannot delete {}", object.entity), detail).because(Cause::Predicted)
        }
        false => Diagnostic::warning(format!("The apply may fail to delete {}", object.entity), detail),
    }
}

pub(super) fn puts_back(tie: &Tie, object: &ObjectId, is_certain: bool) -> Diagnostic {
    let condition = if is_certain { "" } else { ", if its resource still lists it" };
    let detail = format!(
        "Replacing {} takes it away. It is put back in the same apply{condition}. Guardrails go back first.",
        object.entity
    );
    Diagnostic::warning(format!("The apply will put back {tie}"), detail)
}

pub(super) fn needs_trigger(tie: &Tie, object: &ObjectId, blocks: bool) -> Diagnostic {
    let (summary, outcome) = match blocks {
        true => (format!("Replacing {} is blocked by {tie}", object.entity), "the delete fails"),
        false => (format!("Replacing {} takes away {tie}", object.entity), "it stays away until the next apply"),
    };
    let detail = format!(
        "Unless its resource is replaced too, {outcome}. Give that resource {TRIGGER} with the unique id of the replaced one. Or use `steadyiam run`, which puts it back."
    );
    Diagnostic::warning(summary, detail)
}

pub(super) fn removed_too_late(tie: &Tie, object: &ObjectId) -> Diagnostic {
    let detail = format!(
        "The CLI deletes it before the update that removes {tie}, unless it has create_before_destroy. Remove that in an apply of its own, or use `steadyiam run`, which keeps the right order."
    );
    refusal(object, detail, false)
}

pub(super) fn lost(tie: &Tie, object: &ObjectId) -> Diagnostic {
    let remedy = match tie {
        Tie::Credential { .. } => {
            format!("A credential is never put back. To get a new one in this apply, give its resource {TRIGGER}.")
        }
        _ => "Remove its resource, or have that refer to another object.".to_owned(),
    };
    Diagnostic::warning(
        format!("Deleting {} takes away {tie}", object.entity),
        format!("It is still configured. {remedy}"),
    )
}

pub(super) fn still_configured(tie: &Tie, object: &ObjectId, is_certain: bool) -> Diagnostic {
    let remedy = match tie {
        Tie::Grant(_) => "Remove its resource, or have that refer to another object.".to_owned(),
        Tie::Boundary { .. } => "Lifting a boundary, even for a moment, would widen access. Give the new policy another name, and have the boundary refer to its arn.".to_owned(),
        Tie::Credential { .. } => format!("Remove its resource, or give that {TRIGGER} with the user's unique id."),
    };
    refusal(object, format!("It is blocked by {tie}, which this plan does not remove first. {remedy}"), is_certain)
}

pub(super) fn held_from_outside(ties: &[Tie], object: &ObjectId, is_certain: bool) -> Diagnostic {
    let unless = if is_certain { "" } else { ", unless something else in this apply removes them first" };
    let force = match object.entity.kind {
        ObjectKind::User | ObjectKind::MinioGroup => ", or apply force_destroy = true first",
        _ => "",
    };
    let detail = format!(
        "No resource here holds these, and they block the delete{unless}:\n{}\nRemove them where they were made{force}. Or undo the edit that deletes or replaces it.",
        list(ties)
    );
    refusal(object, detail, is_certain)
}

pub(super) fn holders_not_known(ties: &[Tie], object: &ObjectId) -> Diagnostic {
    let detail = format!(
        "Each of these blocks the delete, unless this plan destroys or replaces its resource, as {TRIGGER} does:\n{}\n`steadyiam run` can tell which are held from outside.",
        list(ties)
    );
    Diagnostic::warning(format!("Replacing {} needs its holders to let go", object.entity), detail)
}

pub(super) fn not_put_back(ties: &[Tie], object: &ObjectId) -> Diagnostic {
    let detail = format!(
        "They go with the old one, and are not put back:\n{}\nTo keep one, declare it here, or have whoever made it make it again.",
        list(ties)
    );
    Diagnostic::warning(format!("Replacing {} removes what no resource here holds", object.entity), detail)
}

pub(super) fn only_targets_return(object: &ObjectId) -> Diagnostic {
    let detail = "Only the grants of targeted resources are put back, and none that allows while an untargeted one denies. Only targeted policies that name it as a principal are written again. Target those resources too, or apply everything.";
    Diagnostic::warning(format!("A targeted apply replaces {}", object.entity), detail)
}

pub(super) fn name_is_contested(object: &ObjectId) -> Diagnostic {
    let detail = "One resource deletes it and another creates it, in no fixed order, so the create may find the name taken. If only the address has changed, add a moved block.";
    Diagnostic::warning(format!("The apply may fail to create {} again", object.entity), detail)
}

pub(super) fn name_is_taken(object: &ObjectId, cause: &CreatesFirst) -> Diagnostic {
    let origin = match cause {
        CreatesFirst::Own => String::new(),
        CreatesFirst::InheritedFrom(address) => format!(" It inherits that from {address}, which depends on it."),
        CreatesFirst::AsBefore => {
            " It had that at the last apply, and can inherit it from what depends on it.".to_owned()
        }
    };
    let detail = format!(
        "With create_before_destroy, the old one still has the name when the new one is created.{origin} Give the new one another name, or take that setting away."
    );
    match cause {
        CreatesFirst::AsBefore => {
            Diagnostic::warning(format!("The apply may fail to replace {}", object.entity), detail)
        }
        _ => Diagnostic::error(format!("The apply cannot replace {}", object.entity), detail).because(Cause::Predicted),
    }
}
