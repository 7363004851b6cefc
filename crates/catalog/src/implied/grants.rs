//! Grants without a policy document, each as the statement that it amounts to.

use serde_json::{Value as Json, json};
use steadyiam_terraform::Value;

use super::{Implied, Located, Row, row, text_of, texts_of};

pub(super) const ROWS: &[Row] = &[
    row("aws_acmpca_permission", &["certificate_authority_arn", "actions", "principal"], |at| {
        let statement = allow(&at.text("principal"), prefixed("acm-pca", at.object.value("actions")));
        vec![on(at.text("certificate_authority_arn"), statement)]
    }),
    row(
        "aws_ami_launch_permission",
        &["image_id", "account_id", "group", "organization_arn", "organizational_unit_arn"],
        image,
    ),
    row("aws_cloudwatch_event_permission", &["event_bus_name", "action", "principal", "condition"], event_bus),
    row("aws_db_cluster_snapshot", &["db_cluster_snapshot_identifier", "shared_accounts"], |at| {
        snapshot(at, "cluster-snapshot:", "db_cluster_snapshot_identifier")
    }),
    row("aws_db_snapshot", &["db_snapshot_identifier", "shared_accounts"], |at| {
        snapshot(at, "snapshot:", "db_snapshot_identifier")
    }),
    row("aws_db_snapshot_copy", &["target_db_snapshot_identifier", "shared_accounts"], |at| {
        snapshot(at, "snapshot:", "target_db_snapshot_identifier")
    }),
    row("aws_eks_access_entry", &["principal_arn"], |_| vec![Implied::Unevaluated]),
    row("aws_kms_grant", &["key_id", "grantee_principal", "operations", "constraints"], key_grant),
    row("aws_lambda_function_url", &["function_name", "authorization_type"], |at| {
        let kind = at.text("authorization_type");
        let statement =
            when(allow("*", "lambda:InvokeFunctionUrl"), "StringEquals", "lambda:FunctionUrlAuthType", &kind);
        Vec::from_iter((kind != "AWS_IAM").then(|| on(function(at), statement)))
    }),
    row(
        "aws_lambda_layer_version_permission",
        &["layer_name", "version_number", "action", "principal", "organization_id"],
        |at| {
            let statement = allow(&at.text("principal"), at.text("action"));
            let statement = when(statement, "StringEquals", "aws:PrincipalOrgID", &at.text("organization_id"));
            vec![on(format!("{}:{}", at.arn("lambda", "layer:", "layer_name"), at.text("version_number")), statement)]
        },
    ),
    row("aws_lambda_permission", LAMBDA_PERMISSION, lambda_permission),
    row("aws_ram_principal_association", &["resource_share_arn", "principal"], |at| match at.text("principal") {
        named if named.starts_with("arn:") => vec![Implied::Unevaluated],
        account => vec![on(at.text("resource_share_arn"), allow(&account, "ram:AcceptResourceShareInvitation"))],
    }),
    row("aws_rds_cluster_snapshot_copy", &["target_db_cluster_snapshot_identifier", "shared_accounts"], |at| {
        snapshot(at, "cluster-snapshot:", "target_db_cluster_snapshot_identifier")
    }),
    row("aws_signer_signing_profile_permission", &["profile_name", "action", "principal"], |at| {
        vec![on(
            at.arn("signer", "/signing-profiles/", "profile_name"),
            allow(&at.text("principal"), at.text("action")),
        )]
    }),
    row("aws_snapshot_create_volume_permission", &["snapshot_id", "account_id"], |at| {
        vec![on(at.arn("ec2", "snapshot/", "snapshot_id"), allow(&at.text("account_id"), "ec2:CreateVolume"))]
    }),
    row("aws_ssm_document", &["name", "permissions"], |at| {
        let permissions = at.object.value("permissions");
        let listed = text_of(permissions) + &text_of(permissions.member("account_ids"));
        let share = |account: &str| on(at.arn("ssm", "document/", "name"), allow(account, "ssm:GetDocument"));
        listed.split(',').map(str::trim).filter(|account| !account.is_empty()).map(share).collect()
    }),
];

const LAMBDA_PERMISSION: &[&str] = &[
    "function_name",
    "qualifier",
    "action",
    "principal",
    "source_arn",
    "source_account",
    "principal_org_id",
    "event_source_token",
    "function_url_auth_type",
];

/// An Allow on `*`. `principal` is an account, an ARN, a service, or `*` or `all` for everyone.
pub(super) fn allow(principal: &str, actions: impl Into<Json>) -> Json {
    let principal = match principal {
        everyone if everyone == "*" || everyone.eq_ignore_ascii_case("all") => json!("*"),
        service if service.contains('.') && !service.starts_with("arn:") => json!({"Service": service}),
        other => json!({"AWS": other}),
    };
    json!({"Effect": "Allow", "Principal": principal, "Action": actions.into(), "Resource": "*"})
}

/// Adds a condition to the statement, unless `value` is empty.
fn when(mut statement: Json, operator: &str, key: &str, value: &str) -> Json {
    if !value.is_empty() {
        statement["Condition"][operator][key] = value.into();
    }
    statement
}

fn on(arn: String, statement: Json) -> Implied {
    Implied::Grant { arn, statement: statement.to_string(), acl: None }
}

fn prefixed(service: &str, names: &Value) -> Vec<String> {
    texts_of(names).iter().map(|name| format!("{service}:{name}")).collect()
}

/// The function's ARN, without a version or an alias.
fn function(at: Located<'_>) -> String {
    Vec::from_iter(at.arn("lambda", "function:", "function_name").split(':').take(7)).join(":")
}

fn lambda_permission(at: Located<'_>) -> Vec<Implied> {
    let conditions = [
        ("ArnLike", "aws:SourceArn", "source_arn"),
        ("StringEquals", "aws:SourceAccount", "source_account"),
        ("StringEquals", "aws:PrincipalOrgID", "principal_org_id"),
        ("StringEquals", "lambda:EventSourceToken", "event_source_token"),
        ("StringEquals", "lambda:FunctionUrlAuthType", "function_url_auth_type"),
    ];
    let mut statement = allow(&at.text("principal"), at.text("action"));
    let named = at.arn("lambda", "function:", "function_name");
    // Each publication moves the grant to a new version, which is not known at plan time. So all versions count as one.
    let is_version = |qualifier: &str| qualifier.contains('<') || qualifier.bytes().all(|byte| byte.is_ascii_digit());
    let qualified = |alias: String| format!("{}:{}", function(at), if is_version(&alias) { "*" } else { &alias });
    statement["Resource"] = at.given("qualifier").map_or(named, qualified).into();
    let add = |statement, (operator, key, attribute)| when(statement, operator, key, &at.text(attribute));
    vec![on(function(at), conditions.into_iter().fold(statement, add))]
}

fn event_bus(at: Located<'_>) -> Vec<Implied> {
    let statement = allow(&at.text("principal"), at.given("action").unwrap_or("events:PutEvents".to_owned()));
    let statement = at.object.value("condition").items().iter().fold(statement, |statement, block| {
        let [operator, key, value] = ["type", "key", "value"].map(|name| text_of(block.member(name)));
        when(statement, &operator, &key, &value)
    });
    let default = if at.given("event_bus_name").is_none() { "default" } else { "" };
    vec![on(at.arn("events", "event-bus/", "event_bus_name") + default, statement)]
}

fn key_grant(at: Located<'_>) -> Vec<Implied> {
    let mut statement = allow(&at.text("grantee_principal"), prefixed("kms", at.object.value("operations")));
    for block in at.object.value("constraints").items() {
        for context in ["encryption_context_equals", "encryption_context_subset"].map(|name| block.member(name)) {
            let Value::Map(pairs) = context else { continue };
            for (key, value) in pairs {
                statement = when(statement, "StringEquals", &format!("kms:EncryptionContext:{key}"), &text_of(value));
            }
        }
    }
    vec![on(at.arn("kms", "key/", "key_id"), statement)]
}

fn image(at: Located<'_>) -> Vec<Implied> {
    let grantee = at.given("account_id").or(at.given("group")).unwrap_or("*".to_owned());
    let within = at.given("organization_arn").or(at.given("organizational_unit_arn")).unwrap_or_default();
    let organization = within.split('/').nth(1).unwrap_or(&within);
    let statement = when(allow(&grantee, "ec2:RunInstances"), "StringEquals", "aws:PrincipalOrgID", organization);
    vec![on(at.arn("ec2", "image/", "image_id"), statement)]
}

fn snapshot(at: Located<'_>, kind: &str, name: &str) -> Vec<Implied> {
    let action = if kind == "snapshot:" { "rds:CopyDBSnapshot" } else { "rds:CopyDBClusterSnapshot" };
    let share = |account: &String| on(at.arn("rds", kind, name), allow(account, action));
    texts_of(at.object.value("shared_accounts")).iter().map(share).collect()
}
