//! The table of steps by which one principal gets another's access, or more of its own.
//!
//! The rows are model-labelled, from AWS's manuals and the public catalogue at pathfinding.cloud.

use std::sync::LazyLock;

use steadyiam_catalog::implied::WorkloadKind::{
    self, AppService, BuildProject, CodeInterpreter, DevEndpoint, Function, Instance, LaunchTemplate, Notebook, Stack,
};

use Aim::{Edit, Enter};
use Change::{
    Attach, AttachNew, Create, CreateEmpty, DeleteDeny, DetachDeny, Join, JoinAndWrite, JoinNewAndWrite, Leave,
    Rebound, Revert, Rewrite, Unbound, Write,
};
use IdentityKind::{Group, Role, User};
use WayIn::{Assumed, Federated, Passed, Retrusted, Running, SignedIn};

/// A set of the table's actions, with one bit for each.
pub(super) type Actions = u128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// Acting as another principal.
    Enter(WayIn),
    /// Changing what a principal holds. That only helps someone who can act as that principal.
    Edit(Change),
}

/// A way to act as another principal, with its precondition on the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WayIn {
    Assumed,
    /// The caller rewrites the role's trust policy, and then assumes the role.
    Retrusted,
    /// The role must trust the SAML provider.
    Federated,
    SignedIn(Having),
    /// The role is passed to this service, and must trust it. The name is without `.amazonaws.com`.
    Passed(&'static str, Needing),
    /// The role must trust this service, and an existing workload of this kind must run with the role.
    Running(&'static str, WorkloadKind),
}

/// What a user must have for a way of signing in as that user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Having {
    RoomForKey,
    TwoKeys,
    NoPassword,
    Password,
}

/// What must exist before a role can be passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Needing {
    Nothing,
    Profile,
    /// An instance profile of any role.
    AnyProfile,
    Cluster,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    /// Writes an inline policy.
    Write(IdentityKind),
    Attach(IdentityKind),
    /// Creates a managed policy, and attaches it.
    AttachNew(IdentityKind),
    Join,
    /// Gives a managed policy a new default version.
    Rewrite,
    /// Makes a stored version of a managed policy its default.
    Revert,
    /// Removes the permissions boundary.
    Unbound(IdentityKind),
    /// Replaces the permissions boundary with one that allows everything.
    Rebound(IdentityKind),
    DeleteDeny(IdentityKind),
    DetachDeny(IdentityKind),
    /// Leaves a group that has a Deny.
    Leave,
    /// Creates a principal, and gives it everything in the same step.
    Create(IdentityKind),
    CreateEmpty(IdentityKind),
    /// Joins an existing group, and gives the group everything in the same step.
    JoinAndWrite,
    /// Like `JoinAndWrite`, for a group that the step creates.
    JoinNewAndWrite,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IdentityKind {
    User,
    Role,
    Group,
}

const IN_PROFILE: Aim = Enter(Passed("ec2", Needing::Profile));

const fn passed(service: &'static str) -> Aim {
    Enter(Passed(service, Needing::Nothing))
}

const fn running(service: &'static str, kind: WorkloadKind) -> Aim {
    Enter(Running(service, kind))
}

/// These actions are not steps, but let a caller meet a condition on a principal's tags.
const TAGGING: [&str; 3] = ["iam:TagUser", "iam:TagRole", "sts:TagSession"];

/// Each row has a step's aim, its description with `{}` for the target, and its actions.
///
/// In the actions, `+` means all and `/` means any. An action without a service has that of the one before. Actions
/// after `;` are not on the target: the first is on a resource of the type after `@`, and the others are on any
/// resource of their service.
///
/// Of two paths that are equally short, the one with the earlier row is shown.
#[rustfmt::skip]
const ROWS: &[(Aim, &str, &str)] = &[
    (Enter(Assumed), "assume {}", "sts:AssumeRole"),
    (Enter(Retrusted), "rewrite the trust of {}", "iam:UpdateAssumeRolePolicy"),
    (Enter(Federated), "replace the signing key of {}", "iam:UpdateSAMLProvider"),
    (Enter(SignedIn(Having::RoomForKey)), "create an access key for {}", "iam:CreateAccessKey"),
    (Enter(SignedIn(Having::TwoKeys)), "replace an access key of {}", "iam:CreateAccessKey + DeleteAccessKey"),
    (Enter(SignedIn(Having::NoPassword)), "create a password for {}", "iam:CreateLoginProfile"),
    (Enter(SignedIn(Having::Password)), "change the password of {}", "iam:UpdateLoginProfile"),
    (Enter(SignedIn(Having::Password)), "replace the password of {}", "iam:CreateLoginProfile + DeleteLoginProfile"),

    (IN_PROFILE, "pass {} to a new instance", "iam:PassRole; ec2:RunInstances @instance"),
    (IN_PROFILE, "pass {} to a new spot instance", "iam:PassRole; ec2:RequestSpotInstances @spot-instances-request"),
    (IN_PROFILE, "pass {} to an instance", "iam:PassRole; ec2:AssociateIamInstanceProfile / ReplaceIamInstanceProfileAssociation @instance"),
    (IN_PROFILE, "pass {} to an Auto Scaling group", "iam:PassRole; autoscaling:CreateLaunchConfiguration + CreateAutoScalingGroup"),
    (passed("ec2"), "pass {} to a new instance, in a new profile", "iam:PassRole; ec2:RunInstances + iam:CreateInstanceProfile + AddRoleToInstanceProfile @instance"),
    (Enter(Passed("ec2", Needing::AnyProfile)), "pass {} to a new instance, in another role's profile", "iam:PassRole; ec2:RunInstances + iam:RemoveRoleFromInstanceProfile + AddRoleToInstanceProfile @instance"),
    (passed("lambda"), "pass {} to a new Lambda function", "iam:PassRole; lambda:CreateFunction + InvokeFunction / CreateEventSourceMapping / AddPermission @function"),
    (passed("lambda"), "pass {} to a Lambda function", "iam:PassRole; lambda:UpdateFunctionConfiguration @function"),
    (passed("cloudformation"), "pass {} to a new CloudFormation stack", "iam:PassRole; cloudformation:CreateStack @stack"),
    (passed("cloudformation"), "pass {} to a change set", "iam:PassRole; cloudformation:CreateChangeSet + ExecuteChangeSet @stack"),
    (passed("cloudformation"), "pass {} to a new stack set", "iam:PassRole; cloudformation:CreateStackSet + CreateStackInstances"),
    (passed("cloudformation"), "pass {} to a stack set", "iam:PassRole; cloudformation:UpdateStackSet"),
    (passed("codebuild"), "pass {} to a CodeBuild project", "iam:PassRole; codebuild:CreateProject / UpdateProject + StartBuild / StartBuildBatch @project"),
    (Enter(Passed("ecs-tasks", Needing::Cluster)), "pass {} to an ECS task", "iam:PassRole; ecs:RegisterTaskDefinition + RunTask / StartTask / CreateService"),
    (passed("ecs-tasks"), "pass {} to an ECS task, in a new cluster", "iam:PassRole; ecs:CreateCluster + RegisterTaskDefinition + RunTask / StartTask / CreateService @cluster"),
    (passed("glue"), "pass {} to a new Glue endpoint", "iam:PassRole; glue:CreateDevEndpoint"),
    (passed("glue"), "pass {} to a Glue job", "iam:PassRole; glue:CreateJob / UpdateJob + StartJobRun / CreateTrigger @job"),
    (passed("sagemaker"), "pass {} to a SageMaker notebook or job", "iam:PassRole; sagemaker:CreateNotebookInstance / CreateTrainingJob / CreateProcessingJob"),
    (passed("datapipeline"), "pass {} to a new data pipeline", "iam:PassRole; datapipeline:CreatePipeline + PutPipelineDefinition + ActivatePipeline"),
    (passed("tasks.apprunner"), "pass {} to a new App Runner service", "iam:PassRole; apprunner:CreateService @service"),
    (passed("bedrock-agentcore"), "pass {} to a new code interpreter", "iam:PassRole; bedrock-agentcore:CreateCodeInterpreter + StartCodeInterpreterSession + InvokeCodeInterpreter"),
    (passed("codestar"), "pass {} to a new CodeStar project", "iam:PassRole; codestar:CreateProject"),
    (passed("appstream"), "pass {} to a new AppStream image builder", "iam:PassRole; appstream:CreateImageBuilder"),
    (passed("states"), "pass {} to a new state machine", "iam:PassRole; states:CreateStateMachine + StartExecution"),
    (passed("ssm"), "pass {} to an SSM automation", "iam:PassRole; ssm:StartAutomationExecution"),

    (running("lambda", Function), "change {}", "lambda:UpdateFunctionCode / UpdateFunctionConfiguration"),
    (running("ec2", Instance), "run commands on {}", "ssm:SendCommand / StartSession / CreateAssociation / ec2-instance-connect:SendSSHPublicKey"),
    (running("ec2", Instance), "change the user data of {}", "ec2:ModifyInstanceAttribute + StopInstances + StartInstances"),
    (running("ec2", LaunchTemplate), "change {}", "ec2:CreateLaunchTemplateVersion + ModifyLaunchTemplate"),
    (running("cloudformation", Stack), "update {}", "cloudformation:UpdateStack"),
    (running("cloudformation", Stack), "run a change set on {}", "cloudformation:CreateChangeSet + ExecuteChangeSet"),
    (running("sagemaker", Notebook), "open {}", "sagemaker:CreatePresignedNotebookInstanceUrl"),
    (running("sagemaker", Notebook), "change the start script of {}", "sagemaker:UpdateNotebookInstance + StopNotebookInstance + StartNotebookInstance; CreateNotebookInstanceLifecycleConfig"),
    (running("codebuild", BuildProject), "start a build of {}", "codebuild:StartBuild / StartBuildBatch"),
    (running("glue", DevEndpoint), "add a key to {}", "glue:UpdateDevEndpoint"),
    (running("tasks.apprunner", AppService), "change {}", "apprunner:UpdateService"),
    (running("bedrock-agentcore", CodeInterpreter), "run code in {}", "bedrock-agentcore:StartCodeInterpreterSession + InvokeCodeInterpreter"),

    (Edit(Write(User)), "write an inline policy on {}", "iam:PutUserPolicy"),
    (Edit(Write(Role)), "write an inline policy on {}", "iam:PutRolePolicy"),
    (Edit(Write(Group)), "write an inline policy on {}", "iam:PutGroupPolicy"),
    (Edit(Attach(User)), "attach {}", "iam:AttachUserPolicy"),
    (Edit(Attach(Role)), "attach {}", "iam:AttachRolePolicy"),
    (Edit(Attach(Group)), "attach {}", "iam:AttachGroupPolicy"),
    (Edit(AttachNew(User)), "attach {}", "iam:AttachUserPolicy; CreatePolicy @policy"),
    (Edit(AttachNew(Role)), "attach {}", "iam:AttachRolePolicy; CreatePolicy @policy"),
    (Edit(AttachNew(Group)), "attach {}", "iam:AttachGroupPolicy; CreatePolicy @policy"),
    (Edit(Rewrite), "rewrite {}", "iam:CreatePolicyVersion"),
    (Edit(Revert), "go back to a stored version of {}", "iam:SetDefaultPolicyVersion"),
    (Edit(Join), "add {}", "iam:AddUserToGroup"),
    (Edit(Create(Role)), "create {} that allows everything", "iam:CreateRole + PutRolePolicy / AttachRolePolicy"),
    (Edit(Create(User)), "create {} that allows everything", "iam:CreateUser + CreateAccessKey / CreateLoginProfile + PutUserPolicy / AttachUserPolicy"),
    (Edit(CreateEmpty(Role)), "create {}", "iam:CreateRole"),
    (Edit(CreateEmpty(User)), "create {}", "iam:CreateUser + CreateAccessKey / CreateLoginProfile"),
    (Edit(JoinAndWrite), "add {}, and give that everything", "iam:AddUserToGroup + PutGroupPolicy / AttachGroupPolicy"),
    (Edit(JoinNewAndWrite), "add {}, and give that everything", "iam:CreateGroup + AddUserToGroup + PutGroupPolicy / AttachGroupPolicy"),
    (Edit(Unbound(User)), "remove the boundary of {}", "iam:DeleteUserPermissionsBoundary"),
    (Edit(Unbound(Role)), "remove the boundary of {}", "iam:DeleteRolePermissionsBoundary"),
    (Edit(Rebound(User)), "replace the boundary of {}", "iam:PutUserPermissionsBoundary"),
    (Edit(Rebound(Role)), "replace the boundary of {}", "iam:PutRolePermissionsBoundary"),
    (Edit(DeleteDeny(User)), "remove the Deny in {}", "iam:DeleteUserPolicy / PutUserPolicy"),
    (Edit(DeleteDeny(Role)), "remove the Deny in {}", "iam:DeleteRolePolicy / PutRolePolicy"),
    (Edit(DeleteDeny(Group)), "remove the Deny in {}", "iam:DeleteGroupPolicy / PutGroupPolicy"),
    (Edit(DetachDeny(User)), "detach {}", "iam:DetachUserPolicy"),
    (Edit(DetachDeny(Role)), "detach {}", "iam:DetachRolePolicy"),
    (Edit(DetachDeny(Group)), "detach {}", "iam:DetachGroupPolicy"),
    (Edit(Leave), "remove {}", "iam:RemoveUserFromGroup"),
];

pub(super) struct Step {
    pub(super) position: usize,
    pub(super) aim: Aim,
    pub(super) words: &'static str,
    /// The actions on the target, by their index in the table. The step needs one action of each list.
    pub(super) on_target: Vec<Vec<usize>>,
    pub(super) elsewhere: Vec<Vec<usize>>,
    /// The type of the resource for the first list of `elsewhere`. Empty for any.
    pub(super) first_type: &'static str,
}

pub(super) struct Table {
    pub(super) steps: Vec<Step>,
    /// Each action as it is spelled, and in lower case.
    pub(super) actions: Vec<(String, String)>,
    pub(super) tagging: std::ops::Range<usize>,
}

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let (mut steps, mut actions) = (Vec::new(), Vec::<(String, String)>::new());
    for (position, &(aim, words, listed)) in ROWS.iter().enumerate() {
        let (listed, first_type) = listed.split_once(" @").unwrap_or((listed, ""));
        let mut service = "";
        let mut place_of = |action: &'static str| {
            let name;
            (service, name) = action.split_once(':').unwrap_or((service, action));
            let name = format!("{service}:{name}");
            actions.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
                actions.push((name.clone(), name.to_ascii_lowercase()));
                actions.len() - 1
            })
        };
        let [on_target, elsewhere] = <[&str; 2]>::from(listed.split_once("; ").unwrap_or((listed, "")))
            .map(|all| all.split_terminator(" + ").map(|any| any.split(" / ").map(&mut place_of).collect()).collect());
        steps.push(Step { position, aim, words, on_target, elsewhere, first_type });
    }
    let tagging = actions.len()..actions.len() + TAGGING.len();
    actions.extend(TAGGING.map(|name| (name.to_owned(), name.to_ascii_lowercase())));
    assert!(actions.len() <= Actions::BITS as usize);
    Table { steps, actions, tagging }
});

pub(super) fn name_of(action: usize) -> &'static str {
    &TABLE.actions[action].0
}

pub(super) fn set_of<'a>(lists: impl IntoIterator<Item = &'a Vec<usize>>) -> Actions {
    lists.into_iter().flatten().fold(0, |all, action| all | 1 << action)
}

impl Step {
    pub(super) fn actions(&self) -> Actions {
        set_of(self.on_target.iter().chain(&self.elsewhere))
    }

    /// Whether `granted` has all the actions that the step needs.
    pub(super) fn is_within(&self, granted: Actions) -> bool {
        self.on_target.iter().chain(&self.elsewhere).all(|any| set_of([any]) & granted != 0)
    }
}

impl Change {
    /// The kind of identity whose own policies or boundary the change is made to.
    pub(super) fn holder(self) -> Option<IdentityKind> {
        match self {
            Write(kind) | Attach(kind) | AttachNew(kind) | Unbound(kind) | Rebound(kind) => Some(kind),
            DeleteDeny(kind) | DetachDeny(kind) => Some(kind),
            Join | JoinAndWrite | JoinNewAndWrite | Leave => Some(Group),
            Rewrite | Revert | Create(_) | CreateEmpty(_) => None,
        }
    }

    /// Whether the change only adds to what a principal's policies allow.
    pub(super) fn is_adding(self) -> bool {
        matches!(self, Write(_) | Attach(_) | AttachNew(_) | Join | JoinAndWrite | JoinNewAndWrite)
    }

    /// Whether the change can give more access to an existing user, or role, as `kind` says.
    pub(super) fn reaches(self, kind: IdentityKind) -> bool {
        !matches!(self, Create(_) | CreateEmpty(_))
            && self.holder().is_none_or(|own| own == kind || (own, kind) == (Group, User))
    }
}

impl IdentityKind {
    pub(super) fn noun(self) -> &'static str {
        ["user", "role", "group"][self as usize]
    }
}

/// A workload kind's noun, and the service and resource type in its ARN.
pub(super) fn words_for(kind: WorkloadKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        AppService => ("App Runner service", "apprunner", "service/"),
        BuildProject => ("CodeBuild project", "codebuild", "project/"),
        CodeInterpreter => ("code interpreter", "bedrock-agentcore", "code-interpreter-custom/"),
        DevEndpoint => ("Glue endpoint", "glue", "devEndpoint/"),
        Function => ("Lambda function", "lambda", "function:"),
        Instance => ("instance", "ec2", "instance/"),
        LaunchTemplate => ("launch template", "ec2", "launch-template/"),
        Notebook => ("notebook", "sagemaker", "notebook-instance/"),
        Stack => ("CloudFormation stack", "cloudformation", "stack/"),
    }
}
