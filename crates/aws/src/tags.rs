//! Tags: `tags` is what a resource asks for, and `tags_all` what it has once `default_tags` and `ignore_tags` are applied.

use steadyiam_terraform::{Apply, Attribute, Field, Object, Plan, Result, StringMap, StringSet, Value};

use crate::iam::{Iam, Tagged};

pub(crate) const TAGS: Field<StringMap> = Field::new("tags");
pub(crate) const TAGS_ALL: Field<StringMap> = Field::new("tags_all");

pub(crate) fn attributes() -> [Attribute; 2] {
    [
        TAGS.defaulting(StringMap::new(), "Tags, which override the provider's default_tags."),
        TAGS_ALL.optional_computed("All tags: with the provider's default_tags, and without those that it ignores."),
    ]
}

#[derive(Default)]
pub(crate) struct TagRules {
    pub(crate) defaults: StringMap,
    pub(crate) ignored_keys: StringSet,
    pub(crate) ignored_prefixes: StringSet,
    /// False while `default_tags` or `ignore_tags` depends on a value that is not known yet.
    pub(crate) known: bool,
}

impl TagRules {
    fn ignores(&self, key: &str) -> bool {
        is_reserved(key)
            || self.ignored_keys.contains(key)
            || self.ignored_prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    pub(crate) fn visible(&self, mut tags: StringMap) -> StringMap {
        tags.retain(|key, _| !self.ignores(key));
        tags
    }

    /// What to put on a new object. An ignored tag that the configuration names is set, and then never compared.
    pub(crate) fn for_create(&self, planned: &Object) -> StringMap {
        self.defaults.clone().into_iter().chain(planned.get(TAGS)).filter(|(key, _)| !is_reserved(key)).collect()
    }

    pub(crate) fn plan(&self, plan: &mut Plan) {
        if self.known && plan.planned.is_known(TAGS) {
            let all = self.visible(self.for_create(&plan.planned));
            match plan.prior.as_ref().filter(|prior| prior.get(TAGS_ALL) == all) {
                Some(prior) => plan.planned.set_value(TAGS_ALL.name, prior.value(TAGS_ALL.name).clone()),
                None => plan.planned.set(TAGS_ALL, all),
            }
        } else {
            plan.planned.set_value(TAGS_ALL.name, Value::Unknown);
        }
    }

    /// Adds `tags` and `tags_all` to the result of a read.
    pub(crate) fn read(&self, prior: &Object, remote: StringMap, result: Object) -> Object {
        let had = prior.get(TAGS);
        let had_all = prior.get(TAGS_ALL);
        let all = self.visible(remote);
        // A tag that came from default_tags stays out of `tags`, also when the default or the tag has changed since.
        let is_inherited = |key: &String, value: &String| {
            !had.contains_key(key) && (had_all.contains_key(key) || self.defaults.get(key) == Some(value))
        };
        let own = all.iter().filter(|(key, value)| !is_inherited(key, value));
        let unseen = had.iter().filter(|(key, _)| self.ignores(key));
        let tags: StringMap = own.chain(unseen).map(|(key, value)| (key.clone(), value.clone())).collect();
        result.with(TAGS, tags).with(TAGS_ALL, all)
    }
}

/// AWS sets these itself, and refuses them from anyone else.
fn is_reserved(key: &str) -> bool {
    key.starts_with("aws:")
}

pub(crate) async fn update(iam: &Iam, rules: &TagRules, apply: &mut Apply, target: Tagged, name: &str) -> Result<()> {
    let held = |object: &Object| -> StringMap {
        let ignored = object.get(TAGS).into_iter().filter(|(key, _)| rules.ignores(key) && !is_reserved(key));
        object.get(TAGS_ALL).into_iter().chain(ignored).collect()
    };
    let had = held(apply.prior());
    let mut wanted = held(apply.planned());
    let removed: Vec<String> =
        had.keys().filter(|key| !wanted.contains_key(*key) && !rules.ignores(key)).cloned().collect();
    wanted.retain(|key, value| had.get(key) != Some(value));
    // Removals go first: users and roles ignore the case of keys, so removing "team" last would take a new "Team" too.
    if !removed.is_empty() {
        iam.untag(target, name, &removed).await?;
    }
    if !wanted.is_empty() {
        iam.tag(target, name, &wanted).await?;
    }
    apply.wrote(TAGS);
    apply.wrote(TAGS_ALL);
    Ok(())
}
