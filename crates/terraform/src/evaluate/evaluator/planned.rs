//! An index of the module instances and resource instances in a plan.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::address::{steps, within};
use crate::plan::{Plan, ResourceChange, StoredResource};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Key {
    None,
    Index(usize),
    Name(Rc<str>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ModuleId(usize);
pub(super) const ROOT: ModuleId = ModuleId(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InstanceId(usize);

/// A resource, data source or module call, such as `data.t.n` or `module.m`, in one instance of its module.
pub(super) type BlockId = (ModuleId, Rc<str>);

#[derive(Clone)]
pub(super) struct ModuleInstance {
    /// The module call that makes this instance, with its key. The root has none.
    pub(super) call: Option<(BlockId, Key)>,
    pub(super) address: Rc<str>,
    /// The address without keys.
    pub(super) path: Rc<str>,
}

#[derive(Clone)]
pub(super) struct ResourceInstance<'p> {
    pub(super) address: &'p str,
    pub(super) type_name: &'p str,
    pub(super) block: BlockId,
    pub(super) key: Key,
    pub(super) values: Values<'p>,
}

#[derive(Clone, Copy)]
pub(super) enum Values<'p> {
    Planned(&'p ResourceChange),
    /// A data source that was read during the plan, or a resource that a targeted plan leaves out.
    Stored(&'p StoredResource),
}

pub(super) struct Planned<'p> {
    modules: Vec<ModuleInstance>,
    called: HashMap<(BlockId, Key), ModuleId>,
    instances: Vec<ResourceInstance<'p>>,
    by_address: HashMap<&'p str, InstanceId>,
    by_block: HashMap<BlockId, BTreeMap<Key, InstanceId>>,
    /// The resources that change, and the module calls that hold one.
    changing: HashSet<BlockId>,
    /// The names of the files that changing resources write, as `local_file` does.
    written: HashSet<&'p OsStr>,
}

impl Key {
    /// Parses a key with its brackets, such as `["a"]`. An empty text is no key.
    fn parse(text: &str) -> Option<Self> {
        let Some(inner) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return Some(Self::None);
        };
        if let Ok(index) = inner.parse() {
            return Some(Self::Index(index));
        }
        Some(Self::Name(hcl_edit::parser::parse_expr(inner).ok()?.as_str()?.into()))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", Json::from(&**name)),
        }
    }
}

impl ResourceInstance<'_> {
    pub(super) fn is_data(&self) -> bool {
        self.block.1.starts_with("data.")
    }
}

impl<'p> Planned<'p> {
    pub(super) fn of(plan: &'p Plan) -> Self {
        let mut this = Self {
            modules: vec![ModuleInstance { call: None, address: "".into(), path: "".into() }],
            called: HashMap::new(),
            instances: Vec::new(),
            by_address: HashMap::new(),
            by_block: HashMap::new(),
            changing: HashSet::new(),
            written: HashSet::new(),
        };
        let mut listed = HashSet::new();
        for one in plan.resource_changes.iter().filter(|one| one.deposed.is_none()) {
            listed.insert(one.address.as_str());
            let Some((block, key)) = this.locate(&one.address) else { continue };
            if one.is_changed() {
                this.note_change(block.clone());
                let path = one.change.known_after()["filename"].as_str();
                this.written.extend(path.and_then(|path| Path::new(path).file_name()));
            }
            if !one.change.known_after().is_null() {
                this.add(ResourceInstance {
                    address: &one.address,
                    type_name: &one.type_name,
                    block,
                    key,
                    values: Values::Planned(one),
                });
            }
        }
        for one in plan
            .prior_state
            .resources()
            .filter(|one| one.deposed_key.is_none() && !listed.contains(one.address.as_str()))
        {
            let Some((block, key)) = this.locate(&one.address) else { continue };
            this.add(ResourceInstance {
                address: &one.address,
                type_name: &one.type_name,
                block,
                key,
                values: Values::Stored(one),
            });
        }
        this
    }

    fn locate(&mut self, address: &str) -> Option<(BlockId, Key)> {
        let steps = steps(address);
        let (mut module, mut rest) = (ROOT, &steps[..]);
        while let [("module", _), (name, key), inner @ ..] = rest {
            module = self.child(&(module, format!("module.{name}").into()), Key::parse(key)?);
            rest = inner;
        }
        let block = Vec::from_iter(rest.iter().map(|(name, _)| *name)).join(".");
        Some(((module, block.into()), Key::parse(rest.last()?.1)?))
    }

    fn note_change(&mut self, block: BlockId) {
        let caller = self.module(block.0).call.clone();
        if let Some((call, _)) = caller.filter(|_| self.changing.insert(block.clone())) {
            self.note_change(call);
        }
        self.changing.insert(block);
    }

    fn add(&mut self, instance: ResourceInstance<'p>) {
        let id = InstanceId(self.instances.len());
        self.by_address.insert(instance.address, id);
        self.by_block.entry(instance.block.clone()).or_default().insert(instance.key.clone(), id);
        self.instances.push(instance);
    }

    /// The instance of a module call with this key. Any key is accepted, since a module without resources has no
    /// address in the plan.
    pub(super) fn child(&mut self, call: &BlockId, key: Key) -> ModuleId {
        *self.called.entry((call.clone(), key.clone())).or_insert_with(|| {
            let parent = &self.modules[call.0.0];
            let address = within(&parent.address, &format!("{}{key}", call.1)).into();
            let path = within(&parent.path, &call.1).into();
            self.modules.push(ModuleInstance { call: Some((call.clone(), key)), address, path });
            ModuleId(self.modules.len() - 1)
        })
    }

    pub(super) fn module(&self, id: ModuleId) -> &ModuleInstance {
        &self.modules[id.0]
    }

    pub(super) fn instance(&self, id: InstanceId) -> &ResourceInstance<'p> {
        &self.instances[id.0]
    }

    pub(super) fn at(&self, address: &str) -> Option<InstanceId> {
        self.by_address.get(address).copied()
    }

    pub(super) fn instances_of(&self, block: &BlockId) -> Option<&BTreeMap<Key, InstanceId>> {
        self.by_block.get(block)
    }

    pub(super) fn is_changing(&self, block: &BlockId) -> bool {
        self.changing.contains(block)
    }

    pub(super) fn may_write(&self, path: &str) -> bool {
        Path::new(path).file_name().is_some_and(|name| self.written.contains(name))
    }

    pub(super) fn address_of(&self, (module, block): &BlockId) -> String {
        within(&self.module(*module).address, block)
    }
}
