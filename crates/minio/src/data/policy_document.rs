//! The data source `minio_iam_policy_document`. It writes what stock does, but loses no condition and no key.

use serde_json::{Map, Value as Json, json};
use steadyiam_converge::as_go_writes;
use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_policy::Policy;
use steadyiam_terraform::{Declaration, Diagnostic, Field, Object, Result, StringSet};

use crate::Client;
use crate::fields::{self, ID};

const VERSION: Field<String> = Field::new("version");
const POLICY_ID: Field<String> = Field::new("policy_id");
const SOURCE: Field<String> = Field::new("source_json");
const OVERRIDE: Field<String> = Field::new("override_json");
const JSON: Field<String> = Field::new("json");
const STATEMENT: Field<Vec<Object>> = Field::new("statement");
const SID: Field<String> = Field::new("sid");
const EFFECT: Field<String> = Field::new("effect");
const ACTIONS: Field<StringSet> = Field::new("actions");
const RESOURCES: Field<StringSet> = Field::new("resources");
const NOT_RESOURCES: Field<StringSet> = Field::new("not_resources");
const PRINCIPAL: Field<String> = Field::new("principal");
const NOT_PRINCIPAL: Field<String> = Field::new("not_principal");
const CONDITION: Field<Vec<Object>> = Field::new("condition");
const TEST: Field<String> = Field::new("test");
const VARIABLE: Field<String> = Field::new("variable");
const VALUES: Field<StringSet> = Field::new("values");

const KEYS: [&str; 9] =
    ["Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Principal", "NotPrincipal", "Condition"];

pub(super) struct PolicyDocument;

#[derive(Default)]
struct Document {
    version: String,
    id: String,
    statements: Vec<Map<String, Json>>,
}

impl Document {
    fn parse(field: Field<String>, text: &str) -> Result<Self> {
        let invalid = |cause: String| {
            Diagnostic::error(format!("Invalid {}", field.name), format!("{cause}. Give one policy document, as JSON."))
                .at(field.name)
        };
        let policy = Policy::parse(text).map_err(|error| invalid(format!("The text is not a policy: {error}")))?;
        let root: Map<String, Json> =
            serde_json::from_str(&policy.for_sending()).map_err(|error| invalid(error.to_string()))?;
        let member = |key: &str| {
            root.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Json::Null, |(_, value)| value)
        };
        let listed = member("Statement").as_array().map_or(std::slice::from_ref(member("Statement")), Vec::as_slice);
        let statements =
            listed.iter().filter(|statement| !statement.is_null()).map(|statement| statement.as_object().map(ordered));
        let statements =
            statements.collect::<Option<_>>().ok_or_else(|| invalid("A statement is not an object".to_owned()))?;
        let [version, id] = ["Version", "Id"].map(|key| member(key).as_str().unwrap_or_default().to_owned());
        Ok(Self { version, id, statements })
    }

    fn merge(&mut self, other: Self) {
        self.version = std::mem::take(&mut self.version).max(other.version);
        self.id = if other.id.is_empty() { std::mem::take(&mut self.id) } else { other.id };
        for statement in other.statements {
            match self.statements.iter_mut().find(|old| statement["Sid"] != "" && old["Sid"] == statement["Sid"]) {
                Some(old) => *old = statement,
                None => self.statements.push(statement),
            }
        }
    }

    fn text(self) -> String {
        let mut root = json!({"Version": self.version});
        if !self.id.is_empty() {
            root["Id"] = self.id.into();
        }
        root["Statement"] = if self.statements.is_empty() { Json::Null } else { self.statements.into() };
        as_go_writes(&format!("{root:#}"))
    }
}

/// In stock's order, always with a Sid, and without what is null. A key that is not known is kept, for the checks to refuse.
fn ordered(statement: &Map<String, Json>) -> Map<String, Json> {
    let known = |name: &str| KEYS.iter().position(|key| key.eq_ignore_ascii_case(name));
    let mut members: Vec<_> = statement.iter().filter(|(_, value)| !value.is_null()).collect();
    members.sort_by_key(|(name, _)| known(name).unwrap_or(KEYS.len()));
    let named = members
        .into_iter()
        .map(|(name, value)| (known(name).map_or(name.as_str(), |at| KEYS[at]).to_owned(), value.clone()));
    [("Sid".to_owned(), json!(""))].into_iter().chain(named).collect()
}

fn statement(block: &Object, version: &str) -> Result<Map<String, Json>> {
    let with_variables = |texts: StringSet| match texts.iter().find(|text| text.contains("&{")) {
        Some(text) if version == "2008-10-17" => Err(Diagnostic::error(
            format!("{text:?} has a policy variable"),
            "Version 2008-10-17 has none. Use 2012-10-17.",
        )),
        _ => Ok(texts.iter().map(|text| text.replace("&{", "${")).collect::<StringSet>()),
    };
    let descending = |texts: StringSet| Json::from_iter(texts.into_iter().rev());
    let one_or_many =
        |texts: StringSet| if texts.len() > 1 { descending(texts) } else { texts.into_iter().next().into() };
    let mut conditions = std::collections::BTreeMap::<String, std::collections::BTreeMap<String, StringSet>>::new();
    for condition in block.get(CONDITION) {
        let values = with_variables(condition.get(VALUES))?;
        conditions.entry(condition.get(TEST)).or_default().entry(condition.get(VARIABLE)).or_default().extend(values);
    }
    let conditions: Map<String, Json> = conditions
        .into_iter()
        .map(|(test, keys)| (test, keys.into_iter().map(|(key, values)| (key, descending(values))).collect()))
        .collect();
    // MinIO refuses any bare string but "*".
    let principal =
        |field| block.given(field).map(|name: String| if name == "*" { json!(name) } else { json!({"AWS": [name]}) });
    let members = json!({
        "Sid": block.get(SID), "Effect": block.get(EFFECT), "Action": one_or_many(block.get(ACTIONS)),
        "Resource": one_or_many(with_variables(block.get(RESOURCES))?), "NotResource": one_or_many(with_variables(block.get(NOT_RESOURCES))?),
        "Principal": principal(PRINCIPAL), "NotPrincipal": principal(NOT_PRINCIPAL), "Condition": Some(conditions).filter(|all| !all.is_empty()),
    });
    Ok(members.as_object().map(ordered).unwrap_or_default())
}

#[async_trait]
impl DataSource<Client> for PolicyDocument {
    fn declaration(&self) -> Declaration {
        let condition = vec![
            TEST.required("The operator."),
            VARIABLE.required("The key."),
            VALUES.required("The values, of which one must match."),
        ];
        let statement = vec![
            SID.optional("The statement's id."),
            EFFECT.defaulting("Allow", "Allow or Deny.").one_of(&["Allow", "Deny"]),
            ACTIONS.optional("The actions."),
            RESOURCES.optional("The resources. Write &{...} for a policy variable.").conflicts_with(NOT_RESOURCES),
            NOT_RESOURCES.optional("The resources that it is not about."),
            PRINCIPAL
                .optional("The principal. Any but \"*\" is written under AWS, and matches nobody on MinIO.")
                .conflicts_with(NOT_PRINCIPAL),
            NOT_PRINCIPAL.optional("MinIO drops it, so a policy that has it is refused."),
            CONDITION
                .set_of(condition, "Conditions, which must all hold. Blocks with one test and variable are joined."),
        ];
        let attributes = vec![
            fields::id("The CRC-32 of json."),
            VERSION.defaulting("2012-10-17", "The policy language's version.").one_of(&["2008-10-17", "2012-10-17"]),
            POLICY_ID.optional("The document's Id."),
            SOURCE.optional("A document to start from."),
            STATEMENT.list_of(statement, "Statements. One with the Sid of an earlier one replaces it."),
            OVERRIDE.optional("A document to lay over the result."),
            JSON.computed("The document."),
        ];
        Declaration::new("minio_iam_policy_document", "Writes a policy document.", attributes)
    }

    async fn read(&self, _: &Client, config: &Object, _: &mut Vec<Diagnostic>) -> Result<Object> {
        let text = policy_document(config)?;
        Ok(Object::default().with(ID, crc32fast::hash(text.as_bytes()).to_string()).with(JSON, text))
    }
}

/// What the data source gives for these arguments.
pub fn policy_document(config: &Object) -> Result<String> {
    let config = PolicyDocument.declaration().block.with_defaults(config);
    let blocks = config.get(STATEMENT);
    let version = config.get(VERSION);
    let mut sids = StringSet::new();
    if let Some(sid) = blocks.iter().filter_map(|block| block.given(SID)).find(|sid| !sids.insert(sid.clone())) {
        return Err(Diagnostic::error(format!("Duplicate Sid {sid:?}"), "Give each statement block its own, or none."));
    }
    let given = |field| config.given(field).map_or(Ok(Document::default()), |text| Document::parse(field, &text));
    let statements = blocks.iter().map(|block| statement(block, &version)).collect::<Result<_>>()?;
    let mut document = given(SOURCE)?;
    document.merge(Document { version, id: config.get(POLICY_ID), statements });
    document.merge(given(OVERRIDE)?);
    Ok(document.text())
}
