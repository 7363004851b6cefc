//! `aws_iam_{user,group,role}_policy`: one inline policy.

use steadyiam_converge::PolicyText;
use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_policy::Service;
use steadyiam_terraform::{Apply, Declaration, Object, Refresh, Result};

use crate::fields::{self, ID, NAME, POLICY};
use crate::iam::Kind;
use crate::{Client, names};

pub(super) struct InlinePolicy(pub(super) Kind);

#[async_trait]
impl Resource<Client> for InlinePolicy {
    fn declaration(&self) -> Declaration {
        let word = self.0.word();
        let holder = self.0.field();
        let mut attributes = vec![
            fields::id("The holder's name and the policy's, joined by a colon."),
            holder.required(format!("The name of the {word}.")).replaces().each_text(names::name_rule(128)),
            POLICY
                .required("The policy document.")
                .means(PolicyText::on(Service::Identity).within(self.0.inline_quota())),
        ];
        attributes.extend(names::generatable(128));
        Declaration::new(format!("aws_iam_{word}_policy"), format!("An inline policy of a {word}."), attributes)
            .named_by(&[word, NAME.name])
            .imported_by(format!("{}:NAME", word.to_uppercase()))
            .identified_by((self.0 == Kind::Role).then(|| fields::in_account(&[word, NAME.name])))
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let name = names::choose(apply);
        apply.fill(ID, format!("{}:{name}", apply.planned().get(self.0.field())));
        driver::write(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let holder = refresh.prior.get(self.0.field());
        let name = refresh.prior.get(NAME);
        let document = client.iam()?.inline_policy(self.0, &holder, &name).await?;
        Ok(document.map(|document| names::named(&name).with(ID, format!("{holder}:{name}")).with(POLICY, document)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (holder, name) = id.split_once(':').filter(|(holder, name)| !holder.is_empty() && !name.is_empty())?;
        Some(Object::default().with(self.0.field(), holder).with(NAME, name))
    }
}
