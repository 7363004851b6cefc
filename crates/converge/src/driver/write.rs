//! Taking a resource's sets from what its plan saw to what it promised.
//!
//! Only what the plan showed is removed, and additions come first, so that access never lapses in between.

use steadyiam_catalog::{Grant, GrantSet, Listing, Members, Ownership, Presence, Style, TypeSpec, spec};
use steadyiam_terraform::{Apply, Diagnostic, Field, Object, Result, StringSet};

use super::desired::desired;
use super::policy_write::write_policy;
use super::preexisting::any_owner;
use super::read::is_mirror;
use super::replace::put_back;
use super::steps;
use crate::inventory::{OWNED_NOTE, party};
use crate::ledger::Party;
use crate::put_back_queue::{Rank, Restore};
use crate::{Backend, PolicyText, Refusal};

/// One set's way from `held` to `wanted`. `held` is kept true after every step, so on failure it says how far the work got.
struct Task<'a> {
    backend: &'a dyn Backend,
    party: Party,
    ownership: &'static Ownership,
    spec: &'static TypeSpec,
    is_destroy: bool,
    set: GrantSet,
    /// The set as the prior state names it, before any rename. `None` if `held` comes from a fresh listing.
    prior_set: Option<GrantSet>,
    held: Members,
    wanted: Members,
    /// The documents as the user wrote them, which are sent in place of the plan's re-spelling.
    written: Members,
}

/// Creates, updates or deletes every grant that the catalog gives the resource in `apply`. An object calls it once it
/// exists, and not for its deletion.
pub async fn write(backend: &dyn Backend, apply: &mut Apply) -> Result<()> {
    let Some(spec) = spec(&apply.type_name) else { return Ok(()) };
    if spec.owns.iter().any(Ownership::is_of_statements) {
        return write_policy(backend, apply).await.map(drop);
    }
    let mut tasks = Vec::new();
    let mut owned = StringSet::new();
    for ownership in &spec.owns {
        let task = begin(backend, spec, ownership, apply).await?;
        owned.extend(
            task.as_ref()
                .filter(|_| ownership.presence == Presence::Mirrored)
                .map(|_| ownership.attribute().to_owned()),
        );
        tasks.extend(task);
    }
    if owned.is_empty() {
        apply.private.remove(OWNED_NOTE)
    } else {
        apply.private.set(OWNED_NOTE, &owned)
    }
    tasks.iter().for_each(|task| task.report(apply));
    // A replaced object gets its guardrails back before its own arguments grant anything.
    put_back(backend, Rank::Joins).await;
    let result = reconcile(&mut tasks, &mut apply.warnings).await;
    tasks.iter().for_each(|task| task.report(apply));
    if result.is_ok() {
        put_back(backend, Rank::Runs).await;
    }
    result
}

/// Every addition to any of the sets comes before the removals from all of them.
async fn reconcile(tasks: &mut [Task<'_>], warnings: &mut Vec<Diagnostic>) -> Result<()> {
    for task in tasks.iter_mut() {
        task.add_missing(warnings).await?;
    }
    for task in tasks {
        for member in task.unwanted() {
            task.remove(&member, warnings).await?;
        }
    }
    Ok(())
}

/// The task for one set. `None` if there is nothing to write: for example, the resource does not manage the set, or
/// stops doing so.
async fn begin<'a>(
    backend: &'a dyn Backend,
    spec: &'static TypeSpec,
    ownership: &'static Ownership,
    apply: &mut Apply,
) -> Result<Option<Task<'a>>> {
    let connection = backend.connection();
    let attribute = ownership.attribute();
    let nothing = Object::default();
    let [prior, planned] =
        [apply.prior(), apply.planned()].map(|object| Some(object).filter(|object| **object != nothing));
    let party = party(spec, apply.prior());
    let site = connection.site();
    let prior_set = ownership.set(apply.prior(), site);
    let Some(set) = ownership.set(apply.planned(), site).or_else(|| prior_set.clone()) else { return Ok(None) };
    let is_new_owner = prior.is_none() && ownership.presence != Presence::Always;
    if is_new_owner {
        connection.book().ledger.created(set.owner_id());
    }
    let desired = planned.and_then(|planned| desired(connection, (spec, ownership), prior, planned, apply.config()));
    let gives_up = if planned.is_some() { desired.is_none() } else { ownership.is_left_by_destroy(apply.prior()) };
    if gives_up {
        for grant in
            ownership.grants(apply.prior(), site).keys().filter(|_| !is_mirror(&spec.name, attribute, &apply.private))
        {
            steps::leave(backend, &party, grant).await?;
        }
        return Ok(None);
    }
    let held = ownership.members(apply.prior());
    let wanted = ownership.members(apply.planned());
    let mut written = ownership.members(apply.config());
    match (ownership.presence, ownership.document) {
        (Presence::WrittenOnChange, _) if held == wanted => return Ok(None),
        (Presence::WrittenOnChange, _) => written.clear(),
        (_, Some(document)) => {
            let document = apply.config().value(document).as_str().unwrap_or_default();
            written = wanted.keys().map(|member| (member.clone(), document.to_owned())).collect();
        }
        _ => {}
    }
    let is_first =
        planned.is_some() && ownership.owns_whole_set() && !is_new_owner && apply.prior().value(attribute).is_null();
    let is_destroy = planned.is_none();
    let mut task = Task { backend, party, ownership, spec, is_destroy, set, prior_set, held, wanted, written };
    if is_first && ownership.presence != Presence::Mirrored {
        task.start_from_service(&mut apply.warnings).await?;
    }
    // Add a member again if another resource removed it before this one was known to want it.
    for member in
        desired.iter().flat_map(|desired| desired.members.keys()).filter(|_| ownership.style != Style::Allowlist)
    {
        if connection.was_removed(&task.set.grant(member)) {
            task.held.remove(member);
        }
    }
    Ok(Some(task))
}

impl Task<'_> {
    /// Fills `held` from the service, for the apply in which the resource first owns the whole set. It gets only the
    /// strays that the plan named, so that those are removed. Every wanted member is added, since a listing can be
    /// stale.
    async fn start_from_service(&mut self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let _names = self.backend.connection().hold_names().await;
        let found = self.backend.list(&self.set).await?.unwrap_or_default();
        let book = self.backend.connection().book();
        let anywhere = any_owner(self.set.relation, &self.set.scope);
        (self.held, self.prior_set) = (Members::new(), None);
        for member in found {
            let grant = self.set.grant(&member);
            if self.is_wanted(&grant) {
                continue;
            }
            // If the member is a group that has been renamed since, the plan named it by its old name.
            let planned = book.ledger.before_renames(&grant);
            let planned = self.set.relation.member_in(&planned.link);
            if [&self.set, &anywhere].iter().any(|set| book.has_announced(&set.grant(planned))) {
                self.held.insert(member, String::new());
            } else {
                let detail = "The plan did not name it, so it was left. The next plan will show its removal.";
                warnings.push(Diagnostic::warning(format!("Found {grant}"), detail));
            }
        }
        Ok(())
    }

    fn is_wanted(&self, grant: &Grant) -> bool {
        self.wanted.keys().any(|member| self.set.grant(member) == *grant)
    }

    fn unwanted(&self) -> Vec<String> {
        self.held.keys().filter(|member| !self.wanted.contains_key(*member)).cloned().collect()
    }

    async fn add_missing(&mut self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let mut missing = self.wanted.clone();
        missing.retain(|member, document| self.held.get(member) != Some(document));
        let mut unwanted = self.unwanted();
        // IAM keeps the first spelling of an inline policy's name, so the old one has to go before the new one comes.
        if matches!(self.ownership.listing, Listing::Blocks(_)) {
            for old in Vec::from_iter(unwanted.extract_if(.., |old| self.is_wanted(&self.set.grant(old)))) {
                let _lock = self.backend.connection().lock(&self.set.grant(&old)).await;
                self.backend.remove(&self.set.grant(&old)).await?;
                self.held.remove(&old);
            }
        }
        for (member, document) in missing {
            while let Err(refusal) = self.add(&member, &document).await {
                match (refusal, unwanted.pop()) {
                    (Refusal::Full(_), Some(old)) => self.remove(&old, warnings).await?,
                    (refusal, _) => return Err(refusal.into()),
                }
            }
            self.held.insert(member, document);
        }
        Ok(())
    }

    async fn add(&self, member: &str, planned: &str) -> std::result::Result<(), Refusal> {
        let grant = self.set.grant(member);
        if self.ownership.style == Style::Allowlist {
            return self.expect(&grant).await.map_err(Refusal::Other);
        }
        // A new bucket's `acl` would take the place of the policy that another resource holds.
        let restore = self.backend.connection().book().put_back_queue.restore_of(&grant);
        if self.ownership.presence == Presence::WrittenOnChange
            && restore.is_some_and(|one| one != Restore::ByItsResource)
        {
            return Ok(());
        }
        let document = self.written.get(member).filter(|text| !text.is_empty()).map_or(planned, String::as_str);
        let content = PolicyText::of_members(self.spec, self.ownership)
            .map(|meaning| meaning.digest(document, self.backend.realm()));
        steps::add(self.backend, &self.party, &grant, (document, content)).await
    }

    /// The document of a member that is only listed belongs to another resource, so a missing one cannot be added.
    async fn expect(&self, grant: &Grant) -> Result<()> {
        let is_coming = self.backend.connection().is_being_added(grant);
        if is_coming || self.backend.has(grant).await? {
            return Ok(());
        }
        let attribute = self.ownership.attribute();
        let noun = self.set.relation.owner_kind().noun();
        let detail = format!(
            "{attribute} can only list it. Create it with aws_iam_{noun}_policy and refer to that resource's name, or take it off the list."
        );
        Err(Diagnostic::error(format!("Cannot find {grant}"), detail))
    }

    async fn remove(&mut self, member: &str, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let connection = self.backend.connection();
        let _names = connection.hold_names().await;
        let grant = match &self.prior_set {
            Some(set) => connection.book().ledger.current(&set.grant(member)),
            // Only the member can have been renamed since the listing.
            None => {
                let now = connection.book().ledger.current(&self.set.grant(member));
                self.set.grant(self.set.relation.member_in(&now.link))
            }
        };
        // A grant that is still wanted has only been renamed, or is spelled in another case.
        if !self.is_wanted(&grant) {
            // A holder under a `removed` block does not keep the grant here: the set's owner would remove it in its
            // next plan anyway.
            if self.ownership.style != Style::Additive && !self.is_destroy {
                connection.book().ledger.overrule_forgotten(&grant);
            }
            let debt = steps::debt(self.backend, self.spec, self.ownership, grant, &self.held[member]);
            warnings.extend(steps::release(self.backend, &self.party, debt).await?);
        }
        self.held.remove(member);
        Ok(())
    }

    /// Puts what is held into the state that a failure would leave.
    fn report(&self, apply: &mut Apply) {
        // A create that fails half-way has granted something, and the state must say so.
        if !self.held.is_empty() && !self.ownership.outlasts_destroy && *apply.planned() != Object::default() {
            apply.created();
        }
        match self.ownership.listing {
            Listing::Many(attribute) => {
                apply.passed(Field::<StringSet>::new(attribute), self.held.keys().cloned().collect())
            }
            Listing::Blocks(attribute) => {
                let (name, policy) = (Field::<String>::new("name"), Field::<String>::new("policy"));
                let block = |(member, document): (&String, &String)| {
                    Object::default().with(name, member).with(policy, document)
                };
                apply.passed(Field::<Vec<Object>>::new(attribute), self.held.iter().map(block).collect());
            }
            Listing::One(_) | Listing::Document(_) | Listing::Statements(_) => {}
        }
    }
}
