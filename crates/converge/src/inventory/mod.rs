//! Reads out of a state and its configuration which resources hold which grants. Pure.

mod instances;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use steadyiam_catalog::{Entity, Grant, Link, ObjectKind, Ownership, Presence, Scope, Site, Style};
use steadyiam_terraform::StringSet;
use steadyiam_terraform::address::without_keys;
use steadyiam_terraform::configuration::{Configuration, Declared};
use steadyiam_terraform::state::StateFile;

use crate::ledger::{Hold, Holder, Ledger, Party, Row, Standing};
pub(crate) use instances::{ACCOUNT_NOTE, Evidence, SITE_NOTE, instances_by, party};
pub use instances::{Instance, OWNED_NOTE, account_of_iam_object, account_of_stored, instances};

/// The configuration's blocks by address, parsed only for the types that are asked about.
pub(crate) struct Blocks<'a> {
    configuration: Option<&'a Configuration>,
    by_type: HashMap<&'static str, HashMap<&'a str, Vec<&'a Declared>>>,
}

impl<'a> Blocks<'a> {
    /// The block that declares `instance`, and those of any override files.
    fn of(&mut self, instance: &Instance<'_>) -> &[&'a Declared] {
        let configuration = self.configuration;
        let type_name = instance.spec.name.as_str();
        let by_address = self.by_type.entry(type_name).or_insert_with(|| {
            let mut by_address = HashMap::<_, Vec<_>>::new();
            for block in configuration.iter().flat_map(|all| all.declared(type_name)) {
                by_address.entry(block.address.as_str()).or_default().push(block);
            }
            by_address
        });
        by_address.get(without_keys(&instance.stored.address).as_str()).map_or(&[], Vec::as_slice)
    }
}

/// The grants and the objects of one state.
#[derive(Default)]
pub(crate) struct Inventory {
    pub(crate) ledger: Ledger,
    /// The resources that a call about each party can mean.
    pub(crate) rows: HashMap<Party, Vec<Row>>,
    pub(crate) providers: BTreeSet<String>,
    /// A site that some resource under each provider has noted.
    pub(crate) noted: BTreeMap<String, Site>,
    /// The scopes in which a resource of each type and lower-case name is.
    names: HashMap<(String, String), Vec<Scope>>,
    /// The managed policies.
    policies: BTreeSet<Entity>,
}

impl Inventory {
    pub(crate) fn of(state: &StateFile, configuration: Option<&Configuration>, evidence: Evidence<'_>) -> Self {
        let mut reader = Reader::new(state, configuration);
        let mut inventory = Self::default();
        let mut holdings = Vec::new();
        for instance in instances_by(state, evidence) {
            let Instance { spec, stored, site, .. } = &instance;
            let party = party(instance.spec, &instance.stored.attributes);
            let name = stored.attributes.value(spec.name_attribute()).as_str().unwrap_or_default().to_lowercase();
            inventory.names.entry((spec.name.clone(), name)).or_default().push(site.scope());
            let object = spec.object_id(&stored.attributes, site).map(|object| object.entity);
            inventory.policies.extend(object.filter(|object| object.kind == ObjectKind::Policy));
            inventory.providers.insert(stored.provider.clone());
            inventory.noted.extend(stored.private.get(SITE_NOTE).map(|site| (stored.provider.clone(), site)));
            let is_forgotten =
                reader.has_removed_blocks && configuration.is_some_and(|all| all.is_removed(&stored.address));
            let standing = if is_forgotten { Standing::Forgotten } else { Standing::Declared };
            let rows = inventory.rows.entry(party.clone()).or_default();
            // If a destroy leaves the set in place anyway, a `removed` block changes nothing, and so protects no grant.
            let counted = spec.owns.iter().filter(|ownership| !(is_forgotten && ownership.outlasts_destroy));
            let held = Vec::from_iter(counted.flat_map(|ownership| reader.holds(&instance, ownership)));
            holdings.push((party, rows.len(), held));
            rows.push(Row { address: stored.address.clone(), provider: stored.provider.clone(), standing });
        }
        if let Some(configuration) = configuration {
            inventory.tell_twins_apart(configuration);
        }
        for (party, at, held) in holdings {
            for (grant, hold) in held {
                inventory.ledger.insert(grant, Holder::stored(party.clone(), hold, inventory.rows[&party][at].clone()));
            }
        }
        inventory
    }

    /// Marks the resources that share an id and have no block any more. Two attachments of one policy to one role have
    /// the same id, and a message must name the one that stays.
    fn tell_twins_apart(&mut self, configuration: &Configuration) {
        let mut declared: HashMap<String, BTreeSet<&str>> = HashMap::new();
        for (party, rows) in self.rows.iter_mut().filter(|(_, rows)| rows.len() > 1) {
            let addresses = || configuration.declared(&party.type_name).map(|block| block.address.as_str()).collect();
            let declared = declared.entry(party.type_name.clone()).or_insert_with(addresses);
            for row in rows.iter_mut().filter(|row| row.standing == Standing::Declared) {
                if !declared.contains(without_keys(&row.address).as_str()) {
                    row.standing = Standing::Undeclared;
                }
            }
        }
    }

    /// Whether `grant` stands for a managed policy, whose deletion was put off, and a resource has that policy.
    pub(crate) fn has_policy(&self, grant: &Grant) -> bool {
        matches!(&grant.link, Link::Document { on } if self.policies.contains(on))
    }

    pub(crate) fn has_name(&self, type_name: &str, name: &str) -> bool {
        self.names.contains_key(&(type_name.to_owned(), name.to_lowercase()))
    }

    /// Whether a resource of this type and name is in `scope`, or could be.
    pub(crate) fn may_have(&self, type_name: &str, name: &str, scope: &Scope) -> bool {
        let scopes = self.names.get(&(type_name.to_owned(), name.to_lowercase()));
        scopes.into_iter().flatten().any(|other| other.may_be(scope))
    }
}

/// Tells a member that a resource holds from one that a refresh has put into its state.
struct Reader<'a> {
    state: &'a StateFile,
    blocks: Blocks<'a>,
    /// Whether the configuration has these keywords anywhere. If not, most files need not be parsed.
    has_ignore_changes: bool,
    has_removed_blocks: bool,
}

impl<'a> Reader<'a> {
    fn new(state: &'a StateFile, configuration: Option<&'a Configuration>) -> Self {
        let has = |word: &str| configuration.is_some_and(|all| all.texts().any(|text| text.contains(word)));
        Self {
            state,
            blocks: Blocks { configuration, by_type: HashMap::new() },
            has_ignore_changes: has("ignore_changes"),
            has_removed_blocks: has("removed"),
        }
    }

    fn holds(&mut self, instance: &Instance<'_>, ownership: &Ownership) -> Vec<(Grant, Hold)> {
        let grants = ownership.grants(&instance.stored.attributes, &instance.site);
        if grants.is_empty() || ownership.style == Style::Allowlist {
            return Vec::new();
        }
        let listed = self.listed(instance, ownership);
        let hold = |grant: Grant| {
            let is_held = listed.as_ref().is_none_or(|listed| listed.contains(&grant));
            (grant, if is_held { Hold::Holds } else { Hold::Mirrors })
        };
        grants.into_keys().map(hold).collect()
    }

    /// The only members that the resource holds. `None` if it holds all that its state lists.
    fn listed(&mut self, instance: &Instance<'_>, ownership: &Ownership) -> Option<BTreeSet<Grant>> {
        let attribute = ownership.attribute();
        let is_mirrored = ownership.presence == Presence::Mirrored;
        let is_noted =
            || instance.stored.private.get::<StringSet>(OWNED_NOTE).is_some_and(|owned| owned.contains(attribute));
        match ownership.presence {
            Presence::WrittenOnChange => return Some(BTreeSet::new()),
            _ if !ownership.can_mirror() => return None,
            _ if !self.has_ignore_changes && !is_mirrored => return None,
            _ => {}
        }
        let Some(configuration) = self.blocks.configuration else { return is_mirrored.then(BTreeSet::new) };
        let blocks = self.blocks.of(instance);
        // A resource that has no block is about to be destroyed or forgotten, or to be moved to a block that may ignore its set.
        let may_move_to = |block: &Declared| block.type_name == instance.spec.name && block.ignores(attribute);
        let is_ignored = match blocks {
            [] => {
                configuration.declared("ignore_changes").any(may_move_to)
                    && !configuration.is_removed(&instance.stored.address)
            }
            blocks => blocks.iter().any(|block| block.ignores(attribute)),
        };
        let is_set = || blocks.iter().any(|block| block.sets(attribute));
        if !is_ignored && (!is_mirrored || (is_set() && is_noted())) {
            return None;
        }
        let set = ownership.set(&instance.stored.attributes, &instance.site)?;
        let listed = match blocks {
            [block] => configuration.listed(block, attribute, instance.module, self.state).members,
            _ => StringSet::new(),
        };
        Some(listed.iter().map(|member| set.grant(member)).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use steadyiam_catalog::spec;

    use super::*;

    #[test]
    fn a_set_holds_only_what_its_configuration_can_be_told_to_list() {
        let role = ("aws_iam_role", json!({"id": "r", "name": "r", "managed_policy_arns": ["a", "b"]}));
        let members = ("aws_iam_group_membership", json!({"id": "m", "group": "g", "users": ["a", "b"]}));
        let ignoring = |list: &str| format!("{list}\nlifecycle {{ ignore_changes = all }}");
        for ((type_name, attributes), body, held) in [
            (&role, String::new(), ""),
            (&role, r#"managed_policy_arns = ["a"]"#.to_owned(), "a"),
            (&role, ignoring(""), ""),
            (&role, ignoring(r#"managed_policy_arns = ["b", "c"]"#), "b"),
            (&members, "users = var.users".to_owned(), "ab"),
            (&members, ignoring("users = var.users"), ""),
            (&members, ignoring(r#"users = ["a", var.other]"#), "a"),
        ] {
            let resource =
                json!({"mode": "managed", "type": type_name, "name": "x", "instances": [{"attributes": attributes}]});
            let state =
                StateFile::parse(json!({"version": 4, "resources": [resource]}).to_string().as_bytes()).unwrap();
            let mut configuration = Configuration::default();
            configuration.add("", "a.tf", format!("resource {type_name:?} \"x\" {{\n{body}\n}}").as_bytes());
            let inventory = Inventory::of(&state, Some(&configuration), Evidence::Accounts);
            let relation = spec(type_name).unwrap().owns.last().unwrap().relation;
            let sure = inventory.ledger.all_holders().filter(|(_, holder)| holder.is_sure());
            assert_eq!(String::from_iter(sure.map(|(grant, _)| relation.member_in(&grant.link))), held, "{body}");
        }
    }
}
