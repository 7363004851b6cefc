//! The catalogue of AWS's actions and condition keys, from the table that `cargo xtask actions` writes. A catalogue
//! ages, so it only shapes examples and warnings, and no verdict may rest on it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use super::glob::{Budget, Glob, Token, find};

/// The table has a block for each service. A line is a label and its values, separated by tabs. The label of a line of
/// actions is the letter of their level, and then the indexes in `arns` of the resources that they take.
const TABLE: &str = include_str!("aws.tsv");
const BUCKET: &str = "arn:*:s3:::*";
const MEETING_BUDGET: usize = 20_000;

/// The global condition keys, without `aws:`. The table lacks them, so they are from the IAM guide.
const GLOBAL_KEYS: &str = "AssumedRoot CalledVia CalledViaAWSMCP CalledViaFirst CalledViaLast ChatbotSourceArn CurrentTime \
    Ec2InstanceSourcePrivateIPv4 Ec2InstanceSourceVpc EpochTime FederatedProvider IsMcpServiceAction MultiFactorAuthAge \
    MultiFactorAuthPresent PrincipalAccount PrincipalArn PrincipalIsAWSService PrincipalOrgID PrincipalOrgMasterAccountId \
    PrincipalOrgPaths PrincipalServiceName PrincipalServiceNamesList PrincipalTag/* PrincipalType Referer RequestedRegion \
    RequestTag/* ResourceAccount ResourceOrgID ResourceOrgPaths ResourceTag/* SecureTransport SignInSessionArn SourceAccount \
    SourceArn SourceIdentity SourceIp SourceOrgID SourceOrgPaths SourceOwner SourceVpc SourceVpcArn SourceVpce TagKeys \
    TokenIssueTime UserAgent userid username ViaAWSMCPService ViaAWSService VpceAccount VpceOrgID VpceOrgPaths VpcSourceIp";

/// An action's access level, ordered from the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Permissions,
    Write,
    Read,
    Tagging,
    List,
}

pub struct Action {
    /// The full name, such as `s3:GetObject`.
    pub name: String,
    pub level: Level,
    pub(crate) folded: String,
    /// The patterns of the resources that the action takes. If there are none, it needs `*`.
    pub(crate) arns: Vec<&'static str>,
}

/// One service's part of the catalogue.
#[derive(Default)]
pub(crate) struct ServiceEntry {
    pub(crate) actions: Vec<Action>,
    /// Patterns of the service's condition keys, without the service's prefix.
    pub(crate) keys: Vec<&'static str>,
    /// Actions that AWS's managed policies name and its reference does not, in lower case and without the service.
    pub(crate) unlisted: Vec<&'static str>,
    by_name: HashMap<String, usize>,
}

/// Each service's block of the table, parsed when it is first asked for.
static SERVICES: LazyLock<BTreeMap<&str, (&str, OnceLock<ServiceEntry>)>> = LazyLock::new(|| {
    let blocks = TABLE.split("\n\n").skip(1).map(|block| block.split_once('\n').unwrap_or((block, "")));
    blocks.map(|(service, lines)| (service, (lines, OnceLock::new()))).collect()
});

impl Level {
    const LETTERS: [(char, Self); 5] =
        [('P', Self::Permissions), ('W', Self::Write), ('R', Self::Read), ('T', Self::Tagging), ('L', Self::List)];

    pub fn name(self) -> &'static str {
        ["permissions", "write", "read", "tagging", "list"][self as usize]
    }
}

/// The day on which the table was current.
pub(crate) fn date() -> &'static str {
    TABLE.lines().next().unwrap_or_default()
}

pub(crate) fn services() -> impl Iterator<Item = &'static str> {
    SERVICES.keys().copied()
}

pub(crate) fn global_keys() -> impl Iterator<Item = &'static str> {
    GLOBAL_KEYS.split_whitespace()
}

/// The catalogue's entry for `service`, which must be in lower case.
pub(crate) fn listed(service: &str) -> Option<&'static ServiceEntry> {
    SERVICES.get(service).map(|(lines, read)| read.get_or_init(|| ServiceEntry::read(service, lines)))
}

/// Parses a pattern whose `*` and `?` match any character but `within`.
fn glob(pattern: &str, within: Option<char>) -> Glob {
    let token = |c| match c {
        '*' => Token::Many(within),
        '?' => Token::One(within),
        _ => Token::Char(c),
    };
    Glob(pattern.chars().map(token).collect())
}

/// Whether `text` fits a pattern with `*` and `?`.
pub fn fits(pattern: &str, text: &str) -> bool {
    let start = pattern.split(['*', '?']).next().unwrap_or_default();
    text.starts_with(start) && glob(&pattern[start.len()..], None).matches(&text[start.len()..])
}

/// The actions that a pattern in lower case matches. `None` if its service is not known, or has a wildcard.
pub(crate) fn matching(pattern: &str) -> Option<Vec<&'static Action>> {
    let listed = listed(pattern.split_once(':')?.0)?;
    if !pattern.contains(['*', '?']) {
        return Some(Vec::from_iter(listed.by_name.get(pattern).map(|at| &listed.actions[*at])));
    }
    let pattern = glob(pattern, None);
    Some(listed.actions.iter().filter(|action| pattern.matches(&action.folded)).collect())
}

impl ServiceEntry {
    fn read(service: &str, lines: &'static str) -> Self {
        let (mut listed, mut arns) = (Self::default(), Vec::new());
        for (label, values) in lines.lines().filter_map(|line| line.split_once('\t')) {
            let values = values.split('\t');
            match (label, Level::LETTERS.into_iter().find(|(letter, _)| label.starts_with(*letter))) {
                ("arns", _) => arns.extend(values),
                ("keys", _) => listed.keys.extend(values),
                (_, None) => listed.unlisted.extend(values),
                (_, Some((_, level))) => {
                    let own = Vec::from_iter(label[1..].split(',').flat_map(str::parse).map(|at: usize| arns[at]));
                    listed.actions.extend(values.map(|name| {
                        let name = format!("{service}:{name}");
                        Action { folded: name.to_ascii_lowercase(), name, level, arns: own.clone() }
                    }));
                }
            }
        }
        listed.by_name = listed.actions.iter().enumerate().map(|(at, action)| (action.folded.clone(), at)).collect();
        listed
    }
}

impl Action {
    pub fn service(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    pub(crate) fn takes(&self, resource: &str) -> bool {
        let by_fields =
            |arn: &str| arn.splitn(6, ':').zip(resource.splitn(6, ':')).all(|(own, asked)| fits(own, asked));
        let is_of = |arn: &&str| fits(arn, resource) && by_fields(arn) && !(*arn == BUCKET && resource.contains('/'));
        if self.arns.is_empty() { resource == "*" } else { self.arns.iter().any(is_of) }
    }
}

/// Whether some resource of the form `arn` may match a policy's `pattern`. False only if that is certain.
pub(crate) fn may_match(arn: &str, pattern: &str) -> bool {
    let meet = |one: &Glob, other: &Glob| !matches!(find(&[one, other], &[], &mut Budget(MEETING_BUDGET)), Ok(None));
    let last = if arn == BUCKET { Some('/') } else { None };
    let [own, asked] = [arn, pattern].map(|text| Vec::from_iter(text.splitn(6, ':')));
    let by_fields = || own.iter().zip(&asked).all(|(own, asked)| meet(&glob(own, last), &glob(asked, None)));
    // A policy's `*` can also run over the end of a field.
    own.len() < 6
        || asked.len() < 6
        || by_fields()
        || (last.is_none() && meet(&glob(arn, Some(':')), &glob(pattern, None)))
}
