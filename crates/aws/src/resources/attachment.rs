//! `aws_iam_{user,group,role}_policy_attachment`: one managed policy on one holder.

use steadyiam_converge::driver;
use steadyiam_plugin::{Resource, async_trait};
use steadyiam_terraform::{Apply, Declaration, Object, Refresh, Result};

use crate::arn::must_be_arn;
use crate::fields::{self, ID, POLICY_ARN};
use crate::iam::{Kind, Tolerant};
use crate::{Client, names};

pub(super) struct Attachment(pub(super) Kind);

impl Attachment {
    fn new_id(&self, holder: &str, arn: &str) -> String {
        if self.0 == Kind::Group { names::unique(Some(&format!("{holder}-"))) } else { format!("{holder}/{arn}") }
    }
}

#[async_trait]
impl Resource<Client> for Attachment {
    fn declaration(&self) -> Declaration {
        let word = self.0.word();
        let holder = self.0.field();
        let attributes = vec![
            fields::id("An id for the attachment, which IAM itself does not have."),
            holder.required(format!("The name of the {word}.")).replaces(),
            POLICY_ARN.required("The policy.").replaces().each_text(must_be_arn),
        ];
        Declaration::new(
            format!("aws_iam_{word}_policy_attachment"),
            format!("Attaches a managed policy to a {word}."),
            attributes,
        )
        .named_by(&[word, POLICY_ARN.name])
        .imported_by(format!("{}/POLICY_ARN", word.to_uppercase()))
        .identified_by(Some(fields::in_account(&[word, POLICY_ARN.name])))
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        let holder = apply.planned().get(self.0.field());
        let arn = apply.planned().get(POLICY_ARN);
        driver::write(client, apply).await?;
        apply.fill(ID, self.new_id(&holder, &arn));
        Ok(())
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let holder = refresh.prior.get(self.0.field());
        let arn = refresh.prior.get(POLICY_ARN);
        let attached = client.iam()?.attached(self.0, &holder).await.found()?.unwrap_or_default();
        // As in stock, a group's attachment has another id after an import than after a create.
        let imported = || if self.0 == Kind::Group { format!("{holder}-{arn}") } else { self.new_id(&holder, &arn) };
        let id = || refresh.prior.given(ID).unwrap_or_else(imported);
        // IAM is reported to attach a policy whose ARN is given in another case.
        Ok(attached.iter().any(|other| other.eq_ignore_ascii_case(&arn)).then(|| Object::default().with(ID, id())))
    }

    /// Every argument replaces it.
    async fn update(&self, _: &Client, _: &mut Apply) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        driver::write(client, apply).await
    }

    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let (holder, arn) = id.split_once('/').filter(|(holder, arn)| !holder.is_empty() && arn.starts_with("arn:"))?;
        Some(Object::default().with(self.0.field(), holder).with(POLICY_ARN, arn))
    }
}
