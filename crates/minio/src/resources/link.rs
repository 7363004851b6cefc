//! The attachments and memberships. They differ only in which set they have a stake in, and in their ids.

use steadyiam_converge::ledger::{Party, Style};
use steadyiam_converge::names::unique;
use steadyiam_converge::ownership::{Links, Members, Task, reconcile};
use steadyiam_plugin::{Apply, Declaration, Field, Object, Refresh, Resource, Result, StringSet, async_trait};

use crate::Client;
use crate::fields::{self, ID, NAME};
use crate::ownership::{Grants, Relation, Stake};

pub(super) struct Link(pub(super) &'static Stake);

impl Link {
    fn owner(&self) -> Field<String> {
        Field::new(self.0.owner)
    }

    fn several(&self) -> Field<StringSet> {
        Field::new(self.0.members)
    }

    fn new_id(&self, object: &Object) -> String {
        let (owner, member) = (object.get(self.owner()), object.get(Field::<String>::new(self.0.members)));
        match (self.0.style, self.0.relation) {
            (Style::Shares, _) => object.get(NAME),
            (Style::Holds, Relation::UsersOfGroup) => unique(Some(&format!("{owner}/{member}"))),
            (Style::Holds, _) => unique(Some(&format!("{owner}-"))),
            _ => owner,
        }
    }

    async fn write(&self, set: &Grants<'_>, held: Members, apply: &mut Apply) -> Result<()> {
        let mut task = [Task { set, held, wanted: self.0.members(apply.planned()) }];
        let result = reconcile(&mut task, &mut apply.warnings).await;
        if self.0.is_plural() && !task[0].held.is_empty() {
            apply.created();
            apply.passed(self.several(), task[0].held.keys().cloned().collect());
        }
        result
    }
}

#[async_trait]
impl Resource<Client> for Link {
    fn declaration(&self) -> Declaration {
        let Stake { type_name, owner, members, style, relation, .. } = *self.0;
        let (whose, what) = match relation {
            Relation::PoliciesOf(holder) => (holder.word(), "policies"),
            Relation::UsersOfGroup => ("group", "members"),
            _ => ("user", "groups"),
        };
        let mut attributes = vec![
            fields::id("An id, which MinIO itself does not have."),
            self.owner().required(format!("The name of the {whose}.")).replaces(),
        ];
        attributes.push(match style {
            Style::Holds => {
                Field::<String>::new(members).required(format!("The name of one of its {what}.")).replaces()
            }
            _ => self.several().required(format!("The names of its {what}. Any other shows as drift, and is removed.")),
        });
        let (description, import_id) = match style {
            Style::Holds => {
                (format!("Gives a {whose} one of its {what}."), format!("{owner}/{members}").to_uppercase())
            }
            Style::Shares => (
                format!("Owns the {what} of a {whose}. Under `run`, several can own them together."),
                "GROUP or GROUP/NAME".to_owned(),
            ),
            _ => (format!("Owns all {what} of a {whose}."), whose.to_uppercase()),
        };
        if style == Style::Shares {
            attributes[0] = fields::id("The same as name.").follows(NAME);
            attributes.push(NAME.required("A label. MinIO does not store it."));
        }
        Declaration::new(type_name, description, attributes).named_by(&[owner, members]).imported_by(import_id)
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, self.new_id(apply.planned()));
        let (set, wanted) =
            (self.0.relation.of(apply.planned().get(self.owner()), client, apply), self.0.members(apply.planned()));
        let held = if self.0.style == Style::Excludes {
            set.starting_point(&wanted, &mut apply.warnings).await?
        } else {
            Members::new()
        };
        self.write(&set, held, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let set = self.0.relation.seen_by(Party::default(), refresh.prior.get(self.owner()), client);
        let own: StringSet = self.0.members(&refresh.prior).into_keys().collect();
        Ok(set.links.list(&own).await?.and_then(|found| match self.0.style {
            Style::Holds => own.is_subset(&found).then(Object::default),
            Style::Shares => Some(Object::default().with(self.several(), set.unless_anothers(found, &own))),
            _ => Some(Object::default().with(self.several(), found)),
        }))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, self.new_id(apply.planned()));
        self.write(
            &self.0.relation.of(apply.prior().get(self.owner()), client, apply),
            self.0.members(apply.prior()),
            apply,
        )
        .await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let (set, held) =
            (self.0.relation.of(apply.prior().get(self.owner()), client, apply), self.0.members(apply.prior()));
        if self.0.leaves_set { set.leave(held.into_keys()).await } else { self.write(&set, held, apply).await }
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (owner, rest) = match (self.0.style, id.split_once('/')) {
            (Style::Holds, parts) => parts?,
            (Style::Shares, parts) => parts.unwrap_or((id, id)),
            _ => (id, id),
        };
        let other = Field::<String>::new(if self.0.style == Style::Holds { self.0.members } else { NAME.name });
        let known = Object::default().with(self.owner(), owner).with(other, rest);
        (!owner.is_empty() && !rest.is_empty()).then(|| known.clone().with(ID, self.new_id(&known)))
    }
}
