//! A note for a saved plan that has none, from the changes that it lists. They do not show any resource's account.

use steadyiam_catalog::{Home, Site, Style, ownerships};
use steadyiam_terraform::plan::Plan;

use super::PlanNote;
use crate::ledger::Hold;

impl PlanNote {
    pub fn of_plan(plan: &Plan) -> Self {
        let mut note = Self::default();
        let site = Site::new(Home::Unresolved(String::new()));
        for resource in plan.resource_changes.iter().filter(|one| one.is_changed()) {
            let Some(after) = resource.change.after() else { continue };
            let before = resource.change.before().filter(|_| !resource.change.does("create")).unwrap_or_default();
            for ownership in ownerships(&resource.type_name).iter().filter(|one| one.style != Style::Allowlist) {
                let had = ownership.grants(&before, &site);
                for (grant, _) in
                    ownership.grants(&after, &site).iter().filter(|(grant, document)| had.get(grant) != Some(document))
                {
                    note.raised(&resource.type_name, grant, Hold::Planned);
                }
                for grant in had.keys().filter(|_| !ownership.is_complete(&after, &site)) {
                    note.raised(&resource.type_name, grant, Hold::May);
                }
            }
        }
        note
    }
}
