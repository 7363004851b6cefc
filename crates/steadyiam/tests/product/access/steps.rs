//! Each row of the table of steps: where it holds, and each precondition that stops it.

use serde_json::{Value, json};

use super::*;

pub(super) const ME: &str = "me";

pub(super) fn trusting(principal: Value) -> String {
    document(json!([{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal}]))
}

pub(super) fn all_of(actions: &str) -> Value {
    json!({"Effect": "Allow", "Action": Vec::from_iter(actions.split(' ')), "Resource": "*"})
}

/// A user, a group or a role with an inline policy. `more` has its other arguments.
pub(super) fn holder(kind: &str, name: &str, statements: Value, more: Value) -> Vec<Value> {
    let own = if kind == "role" { role(name) } else { named(kind, name) };
    let inline = json!({kind: name, "name": "own", "policy": document(statements.clone())});
    let inline = (statements != json!([])).then(|| kept(&format!("aws_iam_{kind}_policy.{name}"), inline));
    [kept(&format!("aws_iam_{kind}.{name}"), and(&own, more))].into_iter().chain(inline).collect()
}

pub(super) fn me(kind: &str, statements: Value) -> Vec<Value> {
    holder(kind, ME, statements, json!({}))
}

pub(super) fn boss(trusted: Value) -> Vec<Value> {
    holder("role", "boss", json!([may("*", "*")]), json!({"assume_role_policy": trusting(trusted)}))
}

pub(super) fn service(name: &str) -> Value {
    json!({"Service": format!("{name}.amazonaws.com")})
}

pub(super) fn managed(name: &str, statements: Value) -> Vec<Value> {
    vec![kept(&format!("aws_iam_policy.{name}"), policy(name, statements))]
}

fn attached(kind: &str, holder: &str, name: &str, statements: Value) -> Vec<Value> {
    let link = kept(&format!("aws_iam_{kind}_policy_attachment.{name}"), attachment(kind, holder, name));
    [managed(name, statements), vec![link]].concat()
}

pub(super) fn member(group: &str) -> Vec<Value> {
    vec![kept("aws_iam_user_group_membership.m", json!({"user": ME, "groups": [group]}))]
}

pub(super) fn bounded(kind: &str, statements: Value, boundary: Value) -> Vec<Value> {
    let own = holder(kind, ME, statements, json!({"permissions_boundary": iam("policy/limit")}));
    [own, managed("limit", boundary)].concat()
}

pub(super) fn access(source: &Value, options: &[&str]) -> Output {
    steadyiam(&[("source", source.to_string().as_bytes())], &[&["access", "source"], options].concat())
}

pub(super) fn assessed(source: &Value, name: &str) -> Value {
    let report = parsed(access(source, &["--format", "json"]));
    report["principals"].as_array().unwrap().iter().find(|one| one["name"] == name).unwrap().clone()
}

/// Asserts what `access` says of [`ME`]. `expected` is a standing, or the steps of its path to administrator.
#[track_caller]
pub(super) fn stands(parts: &[Vec<Value>], expected: &str) {
    let me = assessed(&plan(&parts.concat()), ME);
    let steps = Vec::from_iter(me["path"].as_array().unwrap().iter().map(|step| step["how"].as_str().unwrap()));
    assert_eq!(me["standing"] == "reaches-admin", !steps.is_empty());
    let found = if steps.is_empty() { me["standing"].as_str().unwrap().to_owned() } else { steps.join("; ") };
    assert_eq!(found.replace('"', ""), expected, "{me:#}\n{}", Value::from(parts.concat()));
}

/// Asserts that `actions` give the step that `words` describe, and that they do not if any one of them is denied or if
/// they are on another resource.
#[track_caller]
fn takes(kind: &str, actions: &str, around: &[Vec<Value>], words: &str) {
    let list = Vec::from_iter(actions.split(' '));
    stands(&[me(kind, json!([all_of(actions)])), around.concat()], words);
    let elsewhere = json!([and(&all_of(actions), json!({"Resource": "arn:aws:s3:::bucket"}))]);
    for statements in list.iter().map(|action| json!([all_of(actions), may_not(action, "*")])).chain([elsewhere]) {
        let found = assessed(&plan(&[me(kind, statements), around.concat()].concat()), ME);
        assert!(["ordinary", "latent"].map(Value::from).contains(&found["standing"]), "{actions}: {found:#}");
    }
}

fn profile() -> Vec<Value> {
    vec![kept("aws_iam_instance_profile.p", json!({"name": "p", "role": "boss"}))]
}

#[test]
fn a_role_is_passed_only_to_a_service_that_it_trusts() {
    let cluster = vec![kept("aws_ecs_cluster.c", json!({"name": "c"}))];
    let of_another = vec![kept("aws_iam_instance_profile.p", json!({"name": "p", "role": "app"}))];
    let needs = [vec![], profile(), cluster, of_another];
    for (trusted, need, actions, to) in [
        ("ec2", 1, "ec2:RunInstances", "a new instance"),
        ("ec2", 1, "ec2:RequestSpotInstances", "a new spot instance"),
        ("ec2", 1, "ec2:AssociateIamInstanceProfile", "an instance"),
        ("ec2", 1, "autoscaling:CreateLaunchConfiguration autoscaling:CreateAutoScalingGroup", "an Auto Scaling group"),
        (
            "ec2",
            0,
            "ec2:RunInstances iam:CreateInstanceProfile iam:AddRoleToInstanceProfile",
            "a new instance, in a new profile",
        ),
        ("lambda", 0, "lambda:CreateFunction lambda:InvokeFunction", "a new Lambda function"),
        ("lambda", 0, "lambda:CreateFunction lambda:CreateEventSourceMapping", "a new Lambda function"),
        ("lambda", 0, "lambda:CreateFunction lambda:AddPermission", "a new Lambda function"),
        ("lambda", 0, "lambda:UpdateFunctionConfiguration", "a Lambda function"),
        ("cloudformation", 0, "cloudformation:CreateStack", "a new CloudFormation stack"),
        ("cloudformation", 0, "cloudformation:CreateStackSet cloudformation:CreateStackInstances", "a new stack set"),
        ("cloudformation", 0, "cloudformation:UpdateStackSet", "a stack set"),
        ("codebuild", 0, "codebuild:CreateProject codebuild:StartBuild", "a CodeBuild project"),
        ("codebuild", 0, "codebuild:UpdateProject codebuild:StartBuildBatch", "a CodeBuild project"),
        ("ecs-tasks", 2, "ecs:RegisterTaskDefinition ecs:RunTask", "an ECS task"),
        ("ecs-tasks", 2, "ecs:RegisterTaskDefinition ecs:StartTask", "an ECS task"),
        (
            "ecs-tasks",
            0,
            "ecs:CreateCluster ecs:RegisterTaskDefinition ecs:CreateService",
            "an ECS task, in a new cluster",
        ),
        ("glue", 0, "glue:CreateDevEndpoint", "a new Glue endpoint"),
        ("glue", 0, "glue:CreateJob glue:StartJobRun", "a Glue job"),
        ("glue", 0, "glue:UpdateJob glue:CreateTrigger", "a Glue job"),
        ("sagemaker", 0, "sagemaker:CreateNotebookInstance", "a SageMaker notebook or job"),
        ("sagemaker", 0, "sagemaker:CreateTrainingJob", "a SageMaker notebook or job"),
        ("sagemaker", 0, "sagemaker:CreateProcessingJob", "a SageMaker notebook or job"),
        (
            "datapipeline",
            0,
            "datapipeline:CreatePipeline datapipeline:PutPipelineDefinition datapipeline:ActivatePipeline",
            "a new data pipeline",
        ),
        ("tasks.apprunner", 0, "apprunner:CreateService", "a new App Runner service"),
        (
            "bedrock-agentcore",
            0,
            "bedrock-agentcore:CreateCodeInterpreter bedrock-agentcore:StartCodeInterpreterSession bedrock-agentcore:InvokeCodeInterpreter",
            "a new code interpreter",
        ),
        ("ec2", 1, "ec2:ReplaceIamInstanceProfileAssociation", "an instance"),
        (
            "ec2",
            3,
            "ec2:RunInstances iam:RemoveRoleFromInstanceProfile iam:AddRoleToInstanceProfile",
            "a new instance, in another role's profile",
        ),
        ("cloudformation", 0, "cloudformation:CreateChangeSet cloudformation:ExecuteChangeSet", "a change set"),
        ("states", 0, "states:CreateStateMachine states:StartExecution", "a new state machine"),
        ("ssm", 0, "ssm:StartAutomationExecution", "an SSM automation"),
        ("codestar", 0, "codestar:CreateProject", "a new CodeStar project"),
        ("appstream", 0, "appstream:CreateImageBuilder", "a new AppStream image builder"),
    ] {
        let (target, needed, words) = (boss(service(trusted)), &needs[need], format!("pass role boss to {to}"));
        let around = [target.clone(), needed.clone()].concat();
        takes("user", &format!("iam:PassRole {actions}"), std::slice::from_ref(&around), &words);
        let passing = |pass: Value| me("user", json!([all_of(actions), pass]));
        let only_to = |name: &str| {
            let service = format!("{name}.amazonaws.com");
            passing(when(may("iam:PassRole", &iam("role/boss")), "StringEquals", "iam:PassedToService", &service))
        };
        stands(&[only_to(trusted), around.clone()], &words);
        let mut stopped = vec![
            [only_to("rds"), around.clone()],
            [passing(may("iam:PassRole", &iam("role/app"))), around],
            [passing(all_of("iam:PassRole")), [boss(service("rds")), needed.clone()].concat()],
        ];
        stopped.extend((need > 0).then(|| [passing(all_of("iam:PassRole")), target]));
        for parts in stopped {
            assert_eq!(assessed(&plan(&parts.concat()), ME)["path"], json!([]), "{actions}");
        }
    }
}

#[test]
fn a_resource_that_runs_with_a_role_gives_it_to_whoever_can_change_that_resource() {
    let arn = iam("role/boss");
    let function = ("lambda", "aws_lambda_function", json!({"function_name": "x", "role": arn}));
    let instance = ("ec2", "aws_instance", json!({"id": "x", "iam_instance_profile": "p"}));
    let template = (
        "ec2",
        "aws_launch_template",
        json!({"id": "x", "iam_instance_profile": [{"arn": iam("instance-profile/p")}]}),
    );
    let stack = ("cloudformation", "aws_cloudformation_stack", json!({"name": "x", "iam_role_arn": arn}));
    let notebook = ("sagemaker", "aws_sagemaker_notebook_instance", json!({"name": "x", "role_arn": arn}));
    let project = ("codebuild", "aws_codebuild_project", json!({"name": "x", "service_role": arn}));
    let endpoint = ("glue", "aws_glue_dev_endpoint", json!({"name": "x", "role_arn": arn}));
    let runner = (
        "tasks.apprunner",
        "aws_apprunner_service",
        json!({"service_name": "x", "instance_configuration": [{"instance_role_arn": arn}]}),
    );
    let interpreter =
        ("bedrock-agentcore", "aws_bedrockagentcore_code_interpreter", json!({"name": "x", "execution_role_arn": arn}));
    for ((trusted, type_name, values), actions, words) in [
        (&function, "lambda:UpdateFunctionCode", "change Lambda function x"),
        (&function, "lambda:UpdateFunctionConfiguration", "change Lambda function x"),
        (&instance, "ssm:SendCommand", "run commands on instance x"),
        (&instance, "ssm:CreateAssociation", "run commands on instance x"),
        (&instance, "ssm:StartSession", "run commands on instance x"),
        (&instance, "ec2-instance-connect:SendSSHPublicKey", "run commands on instance x"),
        (
            &instance,
            "ec2:ModifyInstanceAttribute ec2:StopInstances ec2:StartInstances",
            "change the user data of instance x",
        ),
        (&template, "ec2:CreateLaunchTemplateVersion ec2:ModifyLaunchTemplate", "change launch template x"),
        (&stack, "cloudformation:UpdateStack", "update CloudFormation stack x"),
        (
            &stack,
            "cloudformation:CreateChangeSet cloudformation:ExecuteChangeSet",
            "run a change set on CloudFormation stack x",
        ),
        (&notebook, "sagemaker:CreatePresignedNotebookInstanceUrl", "open notebook x"),
        (
            &notebook,
            "sagemaker:CreateNotebookInstanceLifecycleConfig sagemaker:StopNotebookInstance sagemaker:UpdateNotebookInstance sagemaker:StartNotebookInstance",
            "change the start script of notebook x",
        ),
        (&project, "codebuild:StartBuild", "start a build of CodeBuild project x"),
        (&project, "codebuild:StartBuildBatch", "start a build of CodeBuild project x"),
        (&endpoint, "glue:UpdateDevEndpoint", "add a key to Glue endpoint x"),
        (&runner, "apprunner:UpdateService", "change App Runner service x"),
        (
            &interpreter,
            "bedrock-agentcore:StartCodeInterpreterSession bedrock-agentcore:InvokeCodeInterpreter",
            "run code in code interpreter x-<id>",
        ),
    ] {
        let workload = vec![kept(&format!("{type_name}.x"), values.clone())];
        let around = [boss(service(trusted)), profile(), workload.clone()];
        takes("role", actions, &around, &format!("{words}, which runs as role boss"));
        let own = me("role", json!([all_of(actions)]));
        stands(&[own.clone(), boss(service(trusted)), profile()], "latent");
        stands(&[own, boss(service("rds")), profile(), workload], "latent");
    }
    let tagged = |tags: Value| vec![kept("aws_instance.x", and(&instance.2, json!({"tags": tags})))];
    let own = me("role", json!([when(all_of("ssm:StartSession"), "StringEquals", "ssm:resourceTag/Stage", "test")]));
    let with = |tags| [own.clone(), boss(service("ec2")), profile(), tagged(tags)];
    stands(&with(json!({"Stage": "test"})), "run commands on instance x, which runs as role boss");
    stands(&with(json!({"Stage": "live"})), "latent");
    stands(&with(json!({})), "latent");
}

#[test]
fn a_users_credentials_depend_on_those_that_it_has() {
    let target = holder("user", "boss", json!([may("*", "*")]), json!({}));
    let keys = |count: usize| {
        let key = |n| {
            kept(
                &format!("aws_iam_access_key.k{n}"),
                json!({"user": "boss", "id": format!("K{n}"), "status": "Inactive"}),
            )
        };
        Vec::from_iter((0..count).map(key))
    };
    let password = vec![kept("aws_iam_user_login_profile.p", json!({"user": "boss", "id": "boss"}))];
    for (actions, holding, stopping, words) in [
        ("iam:CreateAccessKey", keys(1), Some(keys(2)), "create an access key for"),
        ("iam:CreateAccessKey iam:DeleteAccessKey", keys(2), None, "replace an access key of"),
        ("iam:CreateLoginProfile", vec![], Some(password.clone()), "create a password for"),
        ("iam:UpdateLoginProfile", password.clone(), Some(vec![]), "change the password of"),
        ("iam:CreateLoginProfile iam:DeleteLoginProfile", password.clone(), None, "replace the password of"),
    ] {
        takes("role", actions, &[target.clone(), holding], &format!("{words} user boss"));
        stopping
            .into_iter()
            .for_each(|other| stands(&[me("role", json!([all_of(actions)])), target.clone(), other], "latent"));
    }
    let for_itself = may("iam:CreateAccessKey", "arn:aws:iam::*:user/${aws:username}");
    stands(&[me("user", json!([for_itself])), target], "ordinary");
}

#[test]
fn assuming_takes_the_trust_and_rewriting_it_takes_an_editable_role() {
    let (root, assume) = (json!({"AWS": iam("root")}), "assume role boss");
    takes("user", "sts:AssumeRole", &[boss(root.clone())], assume);
    stands(&[me("user", json!([all_of("sts:AssumeRole")])), boss(service("ec2"))], "latent");
    stands(&[me("user", json!([])), boss(root)], "ordinary");
    let named = boss(json!({"AWS": iam("user/me")}));
    stands(&[me("user", json!([])), named.clone()], assume);
    stands(&[me("user", json!([may_not("sts:*", "*")])), named], "ordinary");
    stands(&[me("role", json!([])), boss(json!({"AWS": format!("arn:aws:sts::{OWN}:assumed-role/me/one")}))], assume);
    for (pattern, expected) in [("user/m*", assume), ("user/other*", "ordinary")] {
        let anyone = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}});
        let trust = document(json!([when(anyone, "ArnLike", "aws:PrincipalArn", &iam(pattern))]));
        let target = holder("role", "boss", json!([may("*", "*")]), json!({"assume_role_policy": trust}));
        stands(&[me("user", json!([])), holder("user", "zed", json!([]), json!({})), target], expected);
    }

    let by_saml = json!([{"Effect": "Allow", "Action": "sts:AssumeRoleWithSAML", "Principal": {"Federated": iam("saml-provider/idp")}}]);
    let federated = holder("role", "boss", json!([may("*", "*")]), json!({"assume_role_policy": document(by_saml)}));
    takes(
        "user",
        "iam:UpdateSAMLProvider",
        &[federated],
        "replace the signing key of SAML provider idp, which role boss trusts",
    );
    stands(&[me("user", json!([all_of("iam:UpdateSAMLProvider")])), boss(service("ec2"))], "latent");

    takes("user", "iam:UpdateAssumeRolePolicy", &[boss(service("ec2"))], "rewrite the trust of role boss");
    for path in ["/aws-service-role/lambda.amazonaws.com/", "/aws-reserved/sso.amazonaws.com/"] {
        let more = json!({"path": path, "assume_role_policy": trusting(service("lambda"))});
        let own = all_of("iam:UpdateAssumeRolePolicy iam:PassRole lambda:*");
        stands(&[me("user", json!([own])), holder("role", "boss", json!([may("*", "*")]), more)], "latent");
    }
}

#[test]
fn its_own_policies_take_an_action_of_its_own_kind_and_stay_within_its_boundary() {
    let team = [holder("group", "team", json!([]), json!({})), member("team")].concat();
    for (kind, noun, around, on, other_kind) in [
        ("user", "User", vec![], "itself", "role"),
        ("role", "Role", vec![], "itself", "user"),
        ("user", "Group", team, "group team", "user"),
    ] {
        let (put, attach) = (format!("iam:Put{noun}Policy"), format!("iam:Attach{noun}Policy"));
        let around = [around];
        takes(kind, &put, &around, &format!("write an inline policy on {on}"));
        takes(kind, &attach, &around, &format!("attach policy AdministratorAccess to {on}"));
        for action in [&put, &attach] {
            stands(&[me(other_kind, json!([all_of(action)]))], "latent");
            stands(
                &[bounded(kind, json!([all_of(action)]), json!([all_of(action), all_of("s3:*")])), around.concat()],
                "latent",
            );
        }
        let limited = |operator, arn: &str| when(all_of(&attach), operator, "iam:PolicyARN", arn);
        let with = |statements, more| [me(kind, statements), around.concat(), more];
        let own = limited("ArnLike", &iam("policy/team-*"));
        stands(&with(json!([own]), managed("team-read", json!([all_of("s3:Get*")]))), "latent");
        stands(
            &with(json!([own]), managed("team-all", json!([all_of("*")]))),
            &format!("attach policy team-all to {on}"),
        );
        stands(&with(json!([own, all_of("iam:CreatePolicy")]), vec![]), &format!("attach a new policy to {on}"));
        stands(&with(json!([own, may("iam:CreatePolicy", &iam("policy/other-*"))]), vec![]), "latent");
        let around_the_ban = format!("attach policy IAMFullAccess to {on}; write an inline policy on itself");
        stands(&with(json!([limited("ArnNotEquals", ADMIN)]), vec![]), &around_the_ban);
    }
}

#[test]
fn a_group_is_joined_by_a_user_and_only_if_it_is_stronger() {
    let group = |actions| holder("group", "team", json!([all_of(actions)]), json!({}));
    takes("user", "iam:AddUserToGroup", &[group("*")], "add itself to group team");
    stands(&[me("user", json!([all_of("iam:AddUserToGroup")])), group("s3:*")], "latent");
    stands(&[me("role", json!([all_of("iam:AddUserToGroup")])), group("*")], "latent");
    let writing = "iam:AddUserToGroup iam:PutGroupPolicy";
    takes("user", writing, &[group("s3:Get*")], "add itself to group team, and give that everything");
    takes("user", &format!("iam:CreateGroup {writing}"), &[], "add itself to a new group, and give that everything");
    stands(&[me("role", json!([all_of(&format!("iam:CreateGroup {writing}"))]))], "latent");
}

#[test]
fn a_policys_version_counts_only_for_a_customer_policy_that_it_holds() {
    takes(
        "role",
        "iam:CreatePolicyVersion",
        &[attached("role", ME, "p", json!([all_of("s3:Get*")]))],
        "rewrite policy p",
    );
    let rewriting = me("role", json!([all_of("iam:CreatePolicyVersion")]));
    stands(&[rewriting, attached("role", "app", "p", json!([all_of("s3:Get*")]))], "latent");
    let of_aws = may("iam:CreatePolicyVersion", "arn:aws:iam::aws:policy/*");
    stands(&[me("role", json!([])), attached("role", ME, "p", json!([of_aws]))], "ordinary");

    for (stored, expected) in [("*", "reaches-admin"), ("s3:*", "latent")] {
        let version =
            |actions, is_default| json!({"IsDefaultVersion": is_default, "Document": {"Statement": [all_of(actions)]}});
        let details = json!({
            "UserDetailList": [{"Arn": iam("user/me"), "AttachedManagedPolicies": [{"PolicyArn": iam("policy/p")}]}],
            "Policies": [{"Arn": iam("policy/p"), "PolicyVersionList": [version("iam:SetDefaultPolicyVersion", true), version(stored, false)]}],
        });
        assert_eq!(assessed(&details, ME)["standing"], expected);
    }
}

#[test]
fn a_limit_is_lifted_only_to_any_use_if_it_holds_something_back() {
    for (kind, noun) in [("user", "User"), ("role", "Role")] {
        for (action, words) in [
            (format!("iam:Delete{noun}PermissionsBoundary"), "remove the boundary of itself"),
            (format!("iam:Put{noun}PermissionsBoundary"), "replace the boundary of itself"),
            ("iam:CreatePolicyVersion".to_owned(), "rewrite the boundary policy limit"),
        ] {
            stands(&[bounded(kind, json!([all_of("*")]), json!([all_of(&action)]))], words);
            stands(&[bounded(kind, json!([all_of("*")]), json!([all_of("s3:*")]))], "ordinary");
            if !action.ends_with("Version") {
                stands(&[bounded(kind, json!([all_of(&action), all_of("s3:*")]), json!([all_of(&action)]))], "latent");
            }
        }
        let pinned = when(
            all_of(&format!("iam:Put{noun}PermissionsBoundary")),
            "StringEquals",
            "iam:PermissionsBoundary",
            &iam("policy/limit"),
        );
        stands(&[bounded(kind, json!([all_of("*")]), json!([pinned]))], "latent");
    }
    let all_but = |action: &str| json!([{"Effect": "Deny", "NotAction": action, "Resource": "*"}]);
    let inline = |kind: &str, name: &str, action: &str| {
        vec![kept(
            &format!("aws_iam_{kind}_policy.ban"),
            json!({kind: name, "name": "ban", "policy": document(all_but(action))}),
        )]
    };
    let team = [holder("group", "team", json!([]), json!({})), member("team")].concat();
    let of_team = |ban: Vec<Value>| [team.clone(), ban].concat();
    let detach = |kind, name, action| attached(kind, name, "ban", all_but(action));
    for (kind, action, ban, words) in [
        (
            "user",
            "iam:DeleteUserPolicy",
            inline("user", ME, "iam:DeleteUserPolicy"),
            "remove the Deny in inline policy ban of itself",
        ),
        (
            "role",
            "iam:DeleteRolePolicy",
            inline("role", ME, "iam:DeleteRolePolicy"),
            "remove the Deny in inline policy ban of itself",
        ),
        (
            "user",
            "iam:DeleteGroupPolicy",
            of_team(inline("group", "team", "iam:DeleteGroupPolicy")),
            "remove the Deny in inline policy ban of group team",
        ),
        ("user", "iam:DetachUserPolicy", detach("user", ME, "iam:DetachUserPolicy"), "detach policy ban of itself"),
        ("role", "iam:DetachRolePolicy", detach("role", ME, "iam:DetachRolePolicy"), "detach policy ban of itself"),
        (
            "user",
            "iam:DetachGroupPolicy",
            of_team(detach("group", "team", "iam:DetachGroupPolicy")),
            "detach policy ban of group team",
        ),
        (
            "user",
            "iam:RemoveUserFromGroup",
            of_team(inline("group", "team", "iam:RemoveUserFromGroup")),
            "remove itself from group team",
        ),
    ] {
        stands(&[me(kind, json!([all_of("*")])), ban.clone()], words);
        stands(&[me(kind, json!([all_of(action), all_of("s3:*")])), ban], "latent");
    }
    stands(&[me("user", json!([all_of("*")])), inline("user", ME, "iam:DetachUserPolicy")], "latent");
}

#[test]
fn a_new_principal_counts_unless_a_boundary_is_forced_on_it() {
    for (kind, actions, words) in [
        ("user", "iam:CreateRole iam:AttachRolePolicy", "create a role that allows everything"),
        ("user", "iam:CreateRole iam:PutRolePolicy", "create a role that allows everything"),
        ("role", "iam:CreateUser iam:CreateAccessKey iam:AttachUserPolicy", "create a user that allows everything"),
    ] {
        takes(kind, actions, &[], words);
        let forced =
            me(kind, json!([when(all_of(actions), "StringEquals", "iam:PermissionsBoundary", &iam("policy/limit"))]));
        stands(&[forced.clone(), managed("limit", json!([all_of("s3:*")]))], "latent");
        stands(&[forced.clone(), managed("limit", json!([all_of("*")]))], words);
        stands(&[forced], "unknown");
    }
    let forced = when(
        all_of("iam:CreateRole iam:PutRolePolicy"),
        "StringEquals",
        "iam:PermissionsBoundary",
        &iam("policy/limit"),
    );
    for (lifting, words) in [
        (may("iam:DeleteRolePermissionsBoundary", &iam("role/app-*")), "remove the boundary of the new role"),
        (all_of("iam:PutRolePermissionsBoundary"), "replace the boundary of the new role"),
        (may("iam:CreatePolicyVersion", &iam("policy/limit")), "rewrite policy limit"),
    ] {
        let parts = [me("user", json!([forced, lifting])), managed("limit", json!([all_of("s3:*")]))];
        stands(&parts, &format!("create a role that allows everything; {words}"));
    }
    let joining = "iam:CreateUser iam:CreateAccessKey iam:AddUserToGroup";
    let group = holder("group", "team", json!([all_of("*")]), json!({}));
    takes("role", joining, &[group], "create a user; add the new user to group team");
    let limited = when(all_of("iam:AttachRolePolicy"), "ArnEquals", "iam:PolicyARN", &iam("policy/wide"));
    takes(
        "user",
        "iam:CreateRole",
        &[managed("wide", json!([all_of("*")])), attached("user", ME, "p", json!([limited]))],
        "create a role; attach policy wide to the new role",
    );
    let on = |created: &str| json!([may("iam:CreateRole", &iam(created)), may("iam:PutRolePolicy", &iam("role/ci-*"))]);
    stands(&[me("user", on("role/*"))], "create a role that allows everything");
    stands(&[me("user", on("role/other-*"))], "latent");
}

#[test]
fn anothers_policies_count_only_with_a_way_to_become_it() {
    let weak =
        |name, statements, trusted| holder("role", name, statements, json!({"assume_role_policy": trusting(trusted)}));
    let mine = || json!({"AWS": iam("user/me")});
    let editing = may("iam:PutRolePolicy", &iam("role/weak"));
    let words = "assume role weak; write an inline policy on role weak";
    stands(&[me("user", json!([editing])), weak("weak", json!([]), mine())], words);
    stands(&[me("user", json!([editing])), weak("weak", json!([]), service("ec2"))], "latent");
    let both = [me("user", json!([])), weak("editor", json!([editing]), mine()), weak("weak", json!([]), mine())];
    stands(&both, &format!("assume role editor; {words}"));
    let back = weak("editor", json!([all_of("iam:AttachUserPolicy")]), mine());
    stands(&[me("user", json!([])), back], "assume role editor; attach policy AdministratorAccess to user me");
    let rewriting = me("user", json!([all_of("iam:CreatePolicyVersion")]));
    let holding = [weak("weak", json!([]), mine()), attached("role", "weak", "p", json!([all_of("s3:Get*")]))].concat();
    stands(&[rewriting, holding], "assume role weak; rewrite policy p");
    let user = holder("user", "other", json!([]), json!({}));
    let keys = me("role", json!([all_of("iam:CreateAccessKey iam:AddUserToGroup")]));
    let group = holder("group", "team", json!([all_of("*")]), json!({}));
    stands(&[keys, user, group], "create an access key for user other; add user other to group team");
}
