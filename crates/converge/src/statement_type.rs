//! The type that owns single statements, made from the type that writes the whole policy.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use steadyiam_catalog::type_names::statement_type;
use steadyiam_catalog::{Statements, is_blank, ownerships};
use steadyiam_plugin::Resource;
use steadyiam_terraform::{Apply, Declaration, Diagnostic, Field, ID, Object, Plan, Refresh, Result, Value};

use crate::driver::own_statements;

/// In an id, `#` comes before the Sids, and a comma between them.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'#').add(b',').add(b'%');

/// The `_statement` twin of a whole-policy type. `whole` must write through the driver, which tells the two types apart
/// by their rows.
pub struct StatementType<C> {
    whole: Box<dyn Resource<C>>,
    declaration: Declaration,
    policy: Field<String>,
}

fn id_of(object: &str, sids: &BTreeSet<String>) -> String {
    let sids = Vec::from_iter(sids.iter().map(|sid| utf8_percent_encode(sid, ESCAPED).to_string()));
    format!("{object}#{}", sids.join(","))
}

/// The object's id, and the Sids.
fn parts(id: &str) -> (&str, BTreeSet<String>) {
    let (object, sids) = id.rsplit_once('#').unwrap_or((id, ""));
    let sids = sids.split(',').filter(|sid| !sid.is_empty());
    (object, sids.map(|sid| percent_decode_str(sid).decode_utf8_lossy().into_owned()).collect())
}

fn sids_in(text: &str) -> BTreeSet<String> {
    Statements::parse(text).unwrap_or_default().by_sid().into_keys().collect()
}

/// Why the statements of `text` cannot be told from those of others.
fn flaw(text: &str) -> Option<String> {
    let Some(all) = Statements::parse(text).filter(|all| !all.list.is_empty()) else {
        return Some("It has no statement. Give a policy with at least one, or remove the resource.".to_owned());
    };
    let mut seen = BTreeMap::new();
    all.list.iter().zip(1..).find_map(|(statement, number)| match seen.insert(&statement.sid, number) {
        _ if statement.sid.is_empty() => {
            Some(format!("Statement {number} has no Sid. Give it one that no other writer uses."))
        }
        Some(first) => Some(format!("Statements {first} and {number} have the same Sid. Give each its own.")),
        None => None,
    })
}

impl<C> StatementType<C> {
    /// `amend` can change the declaration.
    pub fn of(whole: Box<dyn Resource<C>>, amend: impl FnOnce(&mut Declaration)) -> Self {
        let mut declaration = whole.declaration();
        let policy = Field::new(ownerships(&declaration.name).first().map_or("", |ownership| ownership.attribute()));
        declaration.description = format!(
            "Some statements of the policy that {} writes whole. Other statements stay, whoever wrote them.",
            declaration.name
        );
        declaration.name = statement_type(&declaration.name);
        declaration.import_id = declaration.import_id.map(|form| format!("{form}#SID,SID"));
        (declaration.version, declaration.identity) = (0, None);
        for attribute in &mut declaration.block.attributes {
            if attribute.name == policy.name {
                "A policy of the statements to own. Each needs a Sid.".clone_into(&mut attribute.description);
                (attribute.required, attribute.optional, attribute.computed) = (true, false, false);
            } else if attribute.name == ID.name {
                "The object, then # and the Sids, separated by commas.".clone_into(&mut attribute.description);
            }
        }
        amend(&mut declaration);
        Self { whole, declaration, policy }
    }

    /// Appends the Sids to the object's id, which the whole type's create or update has filled in.
    fn finish(&self, apply: &mut Apply, result: Result<()>) -> Result<()> {
        let id = id_of(parts(&apply.planned().get(ID)).0, &sids_in(&apply.planned().get(self.policy)));
        apply.revise(ID, id);
        if let Some(prior) = apply.prior().given(ID).filter(|_| result.is_err()) {
            apply.passed(ID, prior);
        }
        result
    }
}

#[async_trait]
impl<C: Send + Sync> Resource<C> for StatementType<C> {
    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn plan(&self, client: &C, plan: &mut Plan) {
        self.whole.plan(client, plan);
        let text = plan.planned.present(self.policy);
        if let Some(flaw) = text.as_deref().and_then(flaw).filter(|_| plan.diagnostics.iter().all(|one| !one.is_error))
        {
            let summary = format!("Invalid {} of {}", self.policy.name, self.declaration.subject(&plan.planned));
            plan.diagnostics.push(Diagnostic::error(summary, flaw).at(self.policy.name));
        }
        if text.is_none_or(|text| sids_in(&text) != parts(&plan.planned.get(ID)).1) {
            plan.planned.set_value(ID.name, Value::Unknown);
        }
    }

    async fn create(&self, client: &C, apply: &mut Apply) -> Result<()> {
        let result = self.whole.create(client, apply).await;
        self.finish(apply, result)
    }

    async fn read(&self, client: &C, refresh: &mut Refresh) -> Result<Option<Object>> {
        let (id, own) = (refresh.prior.get(ID), refresh.prior.get(self.policy));
        let sids = &parts(&id).1 | &sids_in(&own);
        let Some(mut found) = self.whole.read(client, refresh).await? else { return Ok(None) };
        let whole = found.get(self.policy);
        if Statements::parse(&whole).is_none() && !is_blank(&whole) {
            let summary = format!("Cannot read the statements of {}", self.declaration.subject(&refresh.prior));
            return Err(Diagnostic::error(
                summary,
                "The service's answer is not a policy with a list of statements. Correct that by hand.",
            ));
        }
        let Some(text) = own_statements(&whole, &sids, &own) else { return Ok(None) };
        if let Some(missing) = sids.difference(&sids_in(&text)).next().filter(|_| own.is_empty()) {
            let summary = format!("Cannot import {} {id:?}", self.declaration.name);
            return Err(Diagnostic::error(
                summary,
                format!("The policy has no statement {missing:?}. Correct the id."),
            ));
        }
        found.set(self.policy, text);
        for attribute in self.declaration.block.attributes.iter().filter(|one| one.why_not_read_back.is_some()) {
            found.set_value(attribute.name, Value::Null);
        }
        Ok(Some(found.with(ID, id)))
    }

    async fn update(&self, client: &C, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, apply.prior().get(ID));
        let result = self.whole.update(client, apply).await;
        self.finish(apply, result)
    }

    async fn delete(&self, client: &C, apply: &mut Apply) -> Result<()> {
        self.whole.delete(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (object, sids) = Some(parts(id)).filter(|(_, sids)| !sids.is_empty())?;
        let known = self.whole.parse_import_id(object)?;
        let id = id_of(&known.given(ID).unwrap_or_else(|| object.to_owned()), &sids);
        Some(known.with(ID, id))
    }
}
