//! Predicting a policy that the plan has as "known after apply", where only its JSON is at hand.
//!
//! A deferred policy document has its arguments in the plan. What uses it has only a list of references, so a value is
//! predicted where those lead to exactly one document. Whether an expression then alters it, the plan does not say,
//! so no gate passes on such a prediction.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value as Json;
use steadyiam_terraform::{Object, Value};

use super::evaluator::PROVIDER_CODE;
use super::references::references;
use steadyiam_catalog::type_names::policy_document_of;
use steadyiam_terraform::address::{steps, within, without_key};
use steadyiam_terraform::plan::{Block, Module, Plan, ResourceChange, StoredResource, is_marked};

/// The longest chain of references that is followed. Only a damaged plan could have a cycle.
const DEEPEST: usize = 32;
const MERGED: [&str; 4] = ["source_policy_documents", "override_policy_documents", "source_json", "override_json"];

#[derive(Clone)]
pub(crate) struct Prediction {
    pub(crate) text: String,
    pub(crate) sensitive: bool,
}

/// The error lists what the value waits for.
type Outcome = Result<Prediction, BTreeSet<String>>;

pub(crate) struct Predictor<'p> {
    root: Option<&'p Module>,
    /// By the names of the module calls, and the address within the module.
    blocks: HashMap<(Vec<&'p str>, &'p str), &'p Block>,
    changes: HashMap<&'p str, &'p ResourceChange>,
    stored: HashMap<&'p str, &'p StoredResource>,
    /// The addresses of the instances of each resource and module call.
    instances: HashMap<&'p str, BTreeSet<&'p str>>,
    /// The resources of which some instance changes, by their address without a key.
    changing: HashSet<&'p str>,
    documents: std::cell::RefCell<HashMap<&'p str, Outcome>>,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The module's instance, such as `module.a["x"]`.
    module: &'a str,
    block: Option<&'a Block>,
    /// The block's own key, such as `["x"]`.
    key: &'a str,
}

impl<'p> Predictor<'p> {
    pub(crate) fn new(plan: &'p Plan) -> Self {
        let root = plan.configuration.as_ref().map(|configuration| &configuration.root_module);
        let changes = plan.resource_changes.iter().map(|change| (change.address.as_str(), change)).collect();
        let mut this = Self {
            root,
            changes,
            blocks: HashMap::new(),
            stored: HashMap::new(),
            instances: HashMap::new(),
            changing: plan
                .resource_changes
                .iter()
                .filter(|one| !one.change.does("no-op"))
                .map(|one| without_key(&one.address))
                .collect(),
            documents: Default::default(),
        };
        let mut modules = Vec::from_iter(root.map(|root| (Vec::new(), root)));
        while let Some((path, module)) = modules.pop() {
            this.blocks.extend(module.resources.iter().map(|block| ((path.clone(), block.address.as_str()), block)));
            modules.extend(
                module.module_calls.iter().map(|(name, call)| ([&path[..], &[name.as_str()]].concat(), &call.module)),
            );
        }
        this.stored.extend(plan.prior_state.resources().map(|resource| (resource.address.as_str(), resource)));
        let staying =
            plan.resource_changes.iter().filter(|one| !one.change.does("delete") || one.change.does("create"));
        let read = this.stored.keys().copied().filter(|address| !this.changes.contains_key(address));
        for address in staying
            .flat_map(|one| [one.address.as_str(), &one.module_address])
            .chain(read)
            .filter(|address| !address.is_empty())
        {
            this.instances.entry(without_key(address)).or_default().insert(address);
        }
        this
    }

    fn calls(module: &str) -> Vec<&str> {
        steps(module).into_iter().skip(1).step_by(2).map(|(name, _)| name).collect()
    }

    fn module(&self, instance: &str) -> Option<&'p Module> {
        Self::calls(instance).iter().try_fold(self.root?, |module, name| Some(&module.module_calls.get(*name)?.module))
    }

    fn place_of<'a>(&'a self, resource: &'a ResourceChange) -> Place<'a> {
        let local = without_key(&resource.address)
            .strip_prefix(resource.module_address.as_str())
            .unwrap_or_default()
            .trim_start_matches('.');
        let block = self.blocks.get(&(Self::calls(&resource.module_address), local)).copied();
        Place {
            module: &resource.module_address,
            block,
            key: &resource.address[without_key(&resource.address).len()..],
        }
    }

    /// Whether the configuration sets the attribute. `None` if the plan does not have the resource's configuration.
    pub(crate) fn is_configured(&self, resource: &ResourceChange, attribute: &str) -> Option<bool> {
        Some(self.place_of(resource).block?.expressions.get(attribute).is_some())
    }

    /// The key of the resource's provider block. `None` if the plan does not have the resource's configuration.
    pub(crate) fn provider_of<'a>(&'a self, resource: &'a ResourceChange) -> Option<&'a str> {
        Some(&self.place_of(resource).block?.provider_config_key)
    }

    /// The references in an argument, as a list for a message on a value that cannot be predicted.
    pub(crate) fn sources(&self, resource: &ResourceChange, attribute: &str) -> String {
        self.place_of(resource)
            .block
            .map(|block| references(&block.expressions[attribute]).join(", "))
            .unwrap_or_default()
    }

    /// If the argument refers to just one resource, in its own module: that resource, and the attribute referred to.
    pub(crate) fn sole_reference<'a>(
        &'a self,
        resource: &'a ResourceChange,
        attribute: &str,
    ) -> Option<(&'p ResourceChange, &'a str)> {
        let place = self.place_of(resource);
        let (keys, others): (Vec<&str>, Vec<&str>) = references(place.block?.expressions.get(attribute)?)
            .into_iter()
            .partition(|name| ["each.key", "count.index"].contains(name));
        let [only] = others[..] else { return None };
        // Where the instance's key is an expression, the plan lists only the resource. Assume that its ARN is meant.
        let (address, referred) = if steps(only).len() == 2 { (only, "arn") } else { only.rsplit_once('.')? };
        Some((self.changes.get(self.instance(place, address, !keys.is_empty())?)?, referred))
    }

    /// Predicts the policy at `path`, which is a path as in [`steadyiam_catalog::PolicyValue`].
    pub(crate) fn predict(&self, resource: &ResourceChange, attribute: &str, path: &str) -> Outcome {
        let place = self.place_of(resource);
        let expression = place.block.map_or(&Json::Null, |block| &block.expressions[attribute]);
        let Some(blocks) = expression.as_array() else { return self.expression(place, expression, 0) };
        // The plan's configuration leaves dynamic blocks out, so the planned value must show that there is just one.
        let is_alone = resource.change.after().is_some_and(|after| after.value(attribute).items().len() == 1);
        let is_named = |block: &&Json| match block["name"]["constant_value"].as_str() {
            Some(name) if path.contains('[') => path.contains(&format!("[{name:?}]")),
            _ => is_alone,
        };
        let block = blocks.iter().find(is_named).ok_or_else(BTreeSet::new)?;
        self.expression(place, &block[path.rsplit('.').next().unwrap_or_default()], 0)
    }

    fn expression(&self, place: Place<'_>, expression: &Json, depth: usize) -> Outcome {
        let (keys, others): (Vec<&str>, Vec<&str>) =
            references(expression).into_iter().partition(|name| name.starts_with("each.") || *name == "count.index");
        let is_keyed = !keys.is_empty() && keys.iter().all(|name| matches!(*name, "each.key" | "count.index"));
        match (&others[..], place.block) {
            _ if depth > DEEPEST => Err(BTreeSet::new()),
            ([only], _) if keys.is_empty() || is_keyed => self.reference(place, only, is_keyed, depth + 1),
            // The value is `each.value`, so the block's `for_each` runs over the documents themselves.
            ([], Some(block)) if keys.iter().any(|name| name.starts_with("each.value")) => {
                match references(&block.for_each_expression)[..] {
                    [only] if only.starts_with("data.") => self.reference(place, only, true, depth + 1),
                    _ => Err(self.pending(place, &block.for_each_expression)),
                }
            }
            _ => Err(self.pending(place, expression)),
        }
    }

    /// The one instance that a reference can mean. With `is_keyed`, it is picked by the referring block's own key.
    fn instance(&self, place: Place<'_>, address: &str, is_keyed: bool) -> Option<&'p str> {
        let address = within(place.module, address);
        let all = self.instances.get(without_key(&address))?;
        let by_key = || all.get(format!("{address}{}", place.key).as_str()).filter(|_| is_keyed);
        all.get(address.as_str()).or_else(by_key).or(all.first().filter(|_| all.len() == 1)).copied()
    }

    fn reference(&self, place: Place<'_>, reference: &str, is_keyed: bool, depth: usize) -> Outcome {
        let (parts, unresolved) = (steps(reference), || BTreeSet::from([within(place.module, reference)]));
        let first = |count: usize| {
            parts.iter().take(count).map(|(name, key)| format!("{name}{key}")).collect::<Vec<_>>().join(".")
        };
        match parts[..] {
            [("var", _), (name, "")] if !is_keyed => {
                let (caller, call) = self.caller(place.module).ok_or_else(unresolved)?;
                self.expression(caller, &call.expressions[name], depth)
            }
            [("module", _), _, (output, "")] => {
                let module = self.instance(place, &first(2), is_keyed).ok_or_else(unresolved)?;
                let outputs = &self.module(module).ok_or_else(unresolved)?.outputs;
                self.expression(
                    Place { module, block: None, key: "" },
                    &outputs.get(output).ok_or_else(unresolved)?["expression"],
                    depth,
                )
            }
            [("data", _), (kind, _), _, ..]
                if policy_document_of(kind).is_some()
                    && parts.get(3).is_none_or(|(name, _)| name.ends_with("json")) =>
            {
                self.document(self.instance(place, &first(3), is_keyed).ok_or_else(unresolved)?, depth)
            }
            [_, _, (attribute, "")] if attribute.ends_with("policy") => {
                let other = self
                    .instance(place, &first(2), is_keyed)
                    .and_then(|address| self.changes.get(address))
                    .ok_or_else(unresolved)?;
                match other.change.after().unwrap_or_default().value(attribute) {
                    Value::String(text) => {
                        Ok(Prediction { text: text.clone(), sensitive: other.change.is_sensitive(Some(attribute)) })
                    }
                    _ => self.expression(
                        self.place_of(other),
                        &self.place_of(other).block.ok_or_else(unresolved)?.expressions[attribute],
                        depth,
                    ),
                }
            }
            _ => Err(self.pending(place, &serde_json::json!({"references": [reference]}))),
        }
    }

    fn caller<'a>(&'a self, module: &'a str) -> Option<(Place<'a>, &'a Block)> {
        let (name, key) = *steps(module).last()?;
        let parent = module.strip_suffix(&format!("module.{name}{key}"))?.trim_end_matches('.');
        let call = self.module(parent)?.module_calls.get(name)?;
        Some((Place { module: parent, block: Some(call), key }, call))
    }

    fn document(&self, address: &'p str, depth: usize) -> Outcome {
        if let Some(known) = self.documents.borrow().get(address) {
            return known.clone();
        }
        let outcome = match (self.changes.get(address), self.stored.get(address)) {
            (Some(deferred), _) => self.deferred(deferred, depth),
            (None, stored) => {
                let read = |stored: &&StoredResource| {
                    Some(Prediction {
                        text: stored.attributes()["json"].as_str()?.to_owned(),
                        sensitive: is_marked(&stored.sensitive_values),
                    })
                };
                stored.and_then(read).ok_or_else(|| BTreeSet::from([address.to_owned()]))
            }
        };
        self.documents.borrow_mut().insert(address, outcome.clone());
        outcome
    }

    fn deferred(&self, document: &ResourceChange, depth: usize) -> Outcome {
        let place = self.place_of(document);
        let mut sensitive = document.change.is_sensitive(None);
        let after = document.change.after().unwrap_or_default();
        let mut arguments: Object = after
            .iter()
            .filter(|(name, _)| !["id", "json", "minified_json"].contains(name))
            .map(|(name, value)| (name.to_owned(), value.clone()))
            .collect();
        let expression = |name: &str| place.block.map_or(&Json::Null, |block| &block.expressions[name]);
        for name in MERGED.into_iter().filter(|name| !after.value(name).is_known()) {
            // A list's references come in the list's order, so they can be matched to its items only if each has one.
            let (named, is_list) = (references(expression(name)), name.ends_with('s'));
            if named.len() != if is_list { after.value(name).items().len() } else { 1 } {
                return Err(self.pending(place, expression(name)));
            }
            let parts = named
                .iter()
                .map(|reference| self.expression(place, &serde_json::json!({"references": [reference]}), depth + 1))
                .collect::<Result<Vec<_>, _>>()?;
            sensitive |= parts.iter().any(|part| part.sensitive);
            let mut texts: Vec<Value> = parts.into_iter().map(|part| Value::String(part.text)).collect();
            arguments.set_value(name, if is_list { Value::List(texts) } else { texts.remove(0) });
        }
        let waiting = || {
            let mut pending = self.pending(place, place.block.map_or(&Json::Null, |block| &block.expressions));
            // The plan leaves out what dynamic blocks refer to, so `depends_on` and the document itself are named too.
            pending.extend(
                place.block.iter().flat_map(|block| &block.depends_on).map(|other| within(place.module, other)),
            );
            pending.insert(document.address.clone());
            pending
        };
        let write = |provider| (PROVIDER_CODE.policy_document)(provider, &arguments).map(|[json, _]| json);
        let is_known = arguments.iter().all(|(_, value)| value.is_known());
        let text = policy_document_of(&document.type_name).filter(|_| is_known).and_then(write);
        text.map(|text| Prediction { text, sensitive }).ok_or_else(waiting)
    }

    /// What an expression waits for: the changing resources that it refers to. A reference that cannot be followed is
    /// given as it is written.
    fn pending(&self, place: Place<'_>, expression: &Json) -> BTreeSet<String> {
        let mut pending = BTreeSet::new();
        for reference in references(expression) {
            let parts = steps(reference);
            let length = if parts.first().is_some_and(|(name, _)| *name == "data") { 3 } else { 2 };
            let resource =
                within(place.module, &parts.iter().take(length).map(|(name, _)| *name).collect::<Vec<_>>().join("."));
            match (&parts[..], self.caller(place.module), self.instances.get(resource.as_str())) {
                ([("each" | "count" | "path" | "terraform", _), ..], ..) | ([("var", _), ..], None, _) => {}
                ([("var", _), (name, _), ..], Some((caller, call)), _) => {
                    pending.extend(self.pending(caller, &call.expressions[*name]))
                }
                ([(kind, _), ..], _, Some(_)) if *kind != "module" => {
                    pending.extend(self.changing.contains(resource.as_str()).then_some(resource));
                }
                _ => drop(pending.insert(within(place.module, reference))),
            }
        }
        pending
    }
}
