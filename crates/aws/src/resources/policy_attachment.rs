//! `aws_iam_policy_attachment`: everyone that one managed policy is attached to.

use steadyiam_converge::ledger::Party;
use steadyiam_converge::ownership::{Set, reconcile_names, spelled_like};
use steadyiam_plugin::{Apply, Declaration, Diagnostic, Object, Plan, Refresh, Resource, Result, async_trait};

use crate::Client;
use crate::arn::{Arn, must_be_arn};
use crate::fields::{self, ID, NAME, POLICY_ARN};
use crate::iam::{Kind, Tolerant};
use crate::ownership::Relation;

pub(super) struct PolicyAttachment;

async fn write(client: &Client, apply: &mut Apply, arn: &str) -> Result<()> {
    let sets = Kind::ALL.map(|kind| (Relation::HoldersOfPolicy(kind).of(arn, client, apply), kind.plural_field()));
    reconcile_names(&sets.each_ref().map(|(set, field)| (set as &dyn Set, *field)), apply).await
}

#[async_trait]
impl Resource<Client> for PolicyAttachment {
    fn declaration(&self) -> Declaration {
        let mut attributes = vec![
            fields::id("The same as name.").follows(NAME),
            // Stock replaces the resource for a new name, which detaches everyone for a moment.
            NAME.required("A label. IAM does not store it."),
            POLICY_ARN.required("The policy.").replaces().each_text(must_be_arn),
        ];
        attributes
            .extend(Kind::ALL.map(|kind| kind.plural_field().optional(format!("The names of the {}s.", kind.word()))));
        let description = "Owns all attachments of a managed policy. Under `run`, several can own them together.";
        Declaration::new("aws_iam_policy_attachment", description, attributes)
            .named_by(&[NAME.name])
            .imported_by("POLICY_ARN or NAME/POLICY_ARN")
    }

    fn plan(&self, _: &Client, plan: &mut Plan) {
        if Kind::ALL.iter().all(|kind| plan.config.value(kind.plural_field().name).is_null()) {
            plan.diagnostics.push(Diagnostic::error("Nobody to attach the policy to", "Set users, groups or roles."));
        }
    }

    async fn create(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        self.update(client, apply).await
    }

    async fn read(&self, client: &Client, refresh: &mut Refresh) -> Result<Option<Object>> {
        let arn = refresh.prior.get(POLICY_ARN);
        let Some(all) = client.iam()?.holders_of(&arn).await.found()? else { return Ok(None) };
        let add = |result: Object, kind: Kind| {
            let own = refresh.prior.get(kind.plural_field());
            let found = spelled_like(kind.among(&all), &own);
            result.with(
                kind.plural_field(),
                Relation::HoldersOfPolicy(kind).seen_by(Party::default(), &arn, client).unless_anothers(found, &own),
            )
        };
        Ok(Some(Kind::ALL.into_iter().fold(Object::default(), add)))
    }

    async fn update(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        apply.fill(ID, apply.planned().get(NAME));
        apply.wrote(NAME);
        write(client, apply, &apply.planned().get(POLICY_ARN)).await
    }

    async fn delete(&self, client: &Client, apply: &mut Apply) -> Result<()> {
        write(client, apply, &apply.prior().get(POLICY_ARN)).await
    }

    /// Without a name, it takes the policy's.
    fn parse_import_id(&self, id: &str) -> Option<Object> {
        let named = id.find("/arn:").map(|at| (&id[..at], &id[at + 1..]));
        let (name, arn) = named.or_else(|| Some((id.rsplit_once('/')?.1, id))).filter(|(name, _)| !name.is_empty())?;
        Arn::parse(arn).map(|_| Object::default().with(ID, name).with(NAME, name).with(POLICY_ARN, arn))
    }
}
