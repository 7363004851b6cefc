//! The data sources `aws_iam_user`, `aws_iam_group` and `aws_iam_role`.

use steadyiam_plugin::{DataSource, async_trait};
use steadyiam_terraform::{Attribute, Declaration, Diagnostic, Field, Object, Result};

use crate::Client;
use crate::fields::{
    self, ARN, ASSUME_ROLE_POLICY, CREATE_DATE, DESCRIPTION, ID, MAX_SESSION_DURATION, NAME, PATH,
    PERMISSIONS_BOUNDARY, REGION, UNIQUE_ID,
};
use crate::iam::{Entity, Kind};
use crate::tags::TAGS;

const USER_NAME: Field<String> = Field::new("user_name");
const USER_ID: Field<String> = Field::new("user_id");
const GROUP_NAME: Field<String> = Field::new("group_name");
const GROUP_ID: Field<String> = Field::new("group_id");
const USERS: Field<Vec<Object>> = Field::new("users");
const ROLE_LAST_USED: Field<Vec<Object>> = Field::new("role_last_used");
const LAST_USED_DATE: Field<String> = Field::new("last_used_date");

pub(super) struct EntityLookup(pub(super) Kind);

impl EntityLookup {
    /// The attributes for its name and its unique id.
    fn fields(&self) -> (Field<String>, Field<String>) {
        match self.0 {
            Kind::User => (USER_NAME, USER_ID),
            Kind::Group => (GROUP_NAME, GROUP_ID),
            Kind::Role => (NAME, UNIQUE_ID),
        }
    }

    fn own_attributes(&self) -> Vec<Attribute> {
        let bounded = vec![
            PERMISSIONS_BOUNDARY.computed("The ARN of its permissions boundary."),
            TAGS.optional_computed("Its tags."),
        ];
        let member = [ARN, PATH, USER_ID, USER_NAME].map(|field| field.computed(""));
        let role = vec![
            ASSUME_ROLE_POLICY.computed("The trust policy."),
            CREATE_DATE.computed("When it was created."),
            DESCRIPTION.computed("The description."),
            MAX_SESSION_DURATION.computed("The longest session, in seconds."),
            ROLE_LAST_USED
                .list_of(vec![LAST_USED_DATE.computed(""), REGION.computed("")], "When and where it was last used.")
                .read_only(),
        ];
        match self.0 {
            Kind::User => bounded,
            Kind::Group => vec![USERS.list_of(member.to_vec(), "The members.").read_only()],
            Kind::Role => [bounded, role].concat(),
        }
    }
}

fn member(user: Entity) -> Object {
    Object::default().with(ARN, user.arn).with(PATH, user.path).with(USER_ID, user.unique_id).with(USER_NAME, user.name)
}

#[async_trait]
impl DataSource<Client> for EntityLookup {
    fn declaration(&self) -> Declaration {
        let word = self.0.word();
        let (name, unique_id) = self.fields();
        let shared = vec![
            fields::id(if self.0 == Kind::Role { "The name." } else { "The unique id." }),
            name.required(format!("The name of the {word}.")),
            unique_id.computed("IAM's unique id for it."),
            ARN.computed("The ARN."),
            PATH.computed("The path."),
        ];
        Declaration::new(
            format!("aws_iam_{word}"),
            format!("Looks up a {word} by name."),
            [shared, self.own_attributes()].concat(),
        )
    }

    async fn read(&self, client: &Client, config: &Object, _: &mut Vec<Diagnostic>) -> Result<Object> {
        let iam = client.iam()?;
        let (name, unique_id) = self.fields();
        let name = config.get(name);
        let missing = || {
            Diagnostic::error(
                format!("There is no {}", self.0.named(&name)),
                "Check the name and the provider's account.",
            )
        };
        let entity = iam.entity(self.0, &name).await?.ok_or_else(missing)?;
        let members = if self.0 == Kind::Group { iam.members(&name).await? } else { Vec::new() };
        let last_used =
            entity.last_used.map(|(date, region)| Object::default().with(LAST_USED_DATE, date).with(REGION, region));
        Ok(Object::default()
            .with(ID, if self.0 == Kind::Role { &name } else { &entity.unique_id })
            .with(unique_id, entity.unique_id)
            .with(ARN, entity.arn)
            .with(PATH, entity.path)
            .with(PERMISSIONS_BOUNDARY, entity.boundary)
            .with(TAGS, client.tags.visible(entity.tags))
            .with(ASSUME_ROLE_POLICY, entity.trust_policy)
            .with(CREATE_DATE, entity.created)
            .with(DESCRIPTION, entity.description)
            .with(MAX_SESSION_DURATION, entity.max_session_duration)
            .with(ROLE_LAST_USED, Vec::from_iter(last_used))
            .with(USERS, members.into_iter().map(member).collect::<Vec<_>>()))
    }
}
