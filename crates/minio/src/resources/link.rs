//! The attachments and memberships. They differ only in their rows in the catalog, and in their ids.

use steadyiam_catalog::type_names::{Provider, provider_of};
use steadyiam_catalog::{ObjectKind, Ownership, Relation, Style, all};
use steadyiam_converge::driver;
use steadyiam_converge::names::unique;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Field, Object, Refresh, Result, StringSet};

use crate::Client;
use crate::fields::{self, ID, NAME};

pub(super) struct Link {
    type_name: &'static str,
    ownership: &'static Ownership,
}

impl Link {
    /// One for each row of MinIO's that is only a native link.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let of_minio =
            all().iter().filter(|spec| provider_of(&spec.name) == Some(Provider::Minio) && spec.object.is_none());
        let links = of_minio.filter_map(|spec| Some(Self { type_name: &spec.name, ownership: spec.owns.first()? }));
        links.filter(|link| link.ownership.document.is_none() && link.ownership.relation.owner_kind().is_native())
    }

    fn owner(&self) -> Field<String> {
        Field::new(self.ownership.owner[0])
    }

    fn several(&self) -> Field<StringSet> {
        Field::new(self.ownership.attribute())
    }

    fn new_id(&self, object: &Object) -> String {
        let (owner, member) = (object.get(self.owner()), object.get(Field::<String>::new(self.ownership.attribute())));
        match (self.ownership.style, self.ownership.relation) {
            (Style::Shared, _) => object.get(NAME),
            (Style::Additive, Relation::UsersOfGroup(..)) => unique(Some(&format!("{owner}/{member}"))),
            (Style::Additive, _) => unique(Some(&format!("{owner}-"))),
            _ => owner,
        }
    }
}

#[async_trait]
impl Resource<Client> for Link {
    fn declaration(&self) -> Declaration {
        let Ownership { style, relation, .. } = *self.ownership;
        let type_name = self.type_name;
        let owner = self.owner().name;
        let members = self.ownership.attribute();
        let (whose, what) = match relation {
            Relation::AttachedPolicies(ObjectKind::MinioUser, _) => ("user", "policies"),
            Relation::AttachedPolicies(..) => ("group", "policies"),
            Relation::UsersOfGroup(..) => ("group", "members"),
            _ => ("user", "groups"),
        };
        let mut attributes = vec![
            fields::id("An id, which MinIO itself does not have."),
            self.owner().required(format!("The name of the {whose}.")).replaces(),
        ];
        attributes.push(match style {
            Style::Additive => {
                Field::<String>::new(members).required(format!("The name of one of its {what}.")).replaces()
            }
            _ => self.several().required(format!("The names of its {what}. Any other shows as drift, and is removed.")),
        });
        let (description, import_id) = match style {
            Style::Additive => {
                (format!("Gives a {whose} one of its {what}."), format!("{owner}/{members}").to_uppercase())
            }
            Style::Shared => (
                format!("Owns the {what} of a {whose}. Under `run`, several can own them together."),
                "GROUP or GROUP/NAME".to_owned(),
            ),
            _ => (format!("Owns all {what} of a {whose}."), whose.to_uppercase()),
        };
        if style == Style::Shared {
            attributes[0] = fields::id("The same as name.").follows(NAME);
            attributes.push(NAME.required("A label. MinIO does not store it.").only_in_state());
        }
        Declaration::new(type_name, description, attributes).named_by(&[owner, members]).imported_by(import_id)
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let found = driver::members(client, refresh, self.ownership.attribute()).await?;
        Ok(match found {
            Some(found) if self.ownership.style != Style::Additive => {
                Some(driver::after_own_writes(client, refresh, Object::default().with(self.several(), found)).await)
            }
            found => found.filter(|found| !found.is_empty()).map(|_| Object::default()),
        })
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, self.new_id(apply.planned()));
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (owner, rest) = match (self.ownership.style, id.split_once('/')) {
            (Style::Additive, parts) => parts?,
            (Style::Shared, parts) => parts.unwrap_or((id, id)),
            _ => (id, id),
        };
        let other = Field::<String>::new(if self.ownership.style == Style::Additive {
            self.ownership.attribute()
        } else {
            NAME.name
        });
        let known = Object::default().with(self.owner(), owner).with(other, rest);
        (!owner.is_empty() && !rest.is_empty()).then(|| known.clone().with(ID, self.new_id(&known)))
    }
}
