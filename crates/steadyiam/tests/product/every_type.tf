# One or more of every type that the provider serves. Each marked value is edited by the tests.
provider "aws" {
  default_tags {
    tags = { Stack = "first" }
  }
}

locals {
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["s3:PutObject", "s3:first"], Resource = "*" }]
  })
  trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = ["first.amazonaws.com", "ec2.amazonaws.com"] } }]
  })
  managed = { first = aws_iam_policy.named.arn, second = aws_iam_policy.generated.arn }
  users   = { first = aws_iam_user.ana.name, second = aws_iam_user.bo.name }
  groups  = { first = aws_iam_group.ops.name, second = aws_iam_group.audit.name }
  roles   = { first = aws_iam_role.app.name, second = aws_iam_role.owner.name }
  pick    = "first"
}

resource "aws_iam_policy" "named" {
  name        = "named"
  path        = "/team/"
  description = "Named"
  policy      = local.policy
  tags        = { Stack = "own" }
}
resource "aws_iam_policy" "generated" { policy = local.policy }

resource "aws_iam_user" "ana" {
  name                 = "ana"
  path                 = "/first/"
  permissions_boundary = local.managed[local.pick]
  tags                 = { Team = "first", Empty = "" }
}
resource "aws_iam_user" "bo" { name = "bo" }
resource "aws_iam_group" "dev" {
  name = "dev"
  path = "/first/"
}
resource "aws_iam_group" "ops" { name = "ops" }
resource "aws_iam_group" "audit" { name = "audit" }

resource "aws_iam_role" "app" {
  name_prefix          = "app-"
  description          = "first"
  max_session_duration = 7200
  permissions_boundary = local.managed[local.pick]
  assume_role_policy   = local.trust
}
resource "aws_iam_role" "owner" {
  name                = "owner"
  assume_role_policy  = local.trust
  managed_policy_arns = [local.managed[local.pick]]
  inline_policy {
    name   = "first"
    policy = local.policy
  }
}
resource "aws_iam_role" "bare" {
  assume_role_policy  = local.trust
  managed_policy_arns = []
  inline_policy {}
}
resource "aws_iam_instance_profile" "app" { role = local.roles[local.pick] }

resource "aws_iam_user_policy" "ana" {
  user   = aws_iam_user.ana.name
  policy = local.policy
}
resource "aws_iam_group_policy" "dev" {
  name_prefix = "dev-"
  group       = aws_iam_group.dev.name
  policy      = local.policy
}
resource "aws_iam_role_policy" "app" {
  name   = "own"
  role   = aws_iam_role.app.id
  policy = local.policy
}

resource "aws_iam_user_policy_attachment" "ana" {
  user       = aws_iam_user.ana.name
  policy_arn = local.managed[local.pick]
}
resource "aws_iam_group_policy_attachment" "dev" {
  group      = aws_iam_group.dev.name
  policy_arn = local.managed[local.pick]
}
resource "aws_iam_role_policy_attachment" "app" {
  role       = aws_iam_role.app.name
  policy_arn = local.managed[local.pick]
}

resource "aws_iam_group_membership" "dev" {
  name  = "developers"
  group = aws_iam_group.dev.name
  users = [local.users[local.pick]]
}
resource "aws_iam_user_group_membership" "bo" {
  user   = aws_iam_user.bo.name
  groups = [local.groups[local.pick]]
}

resource "aws_iam_policy" "audit" { policy = local.policy }
resource "aws_iam_policy_attachment" "audit" {
  name       = "audit"
  policy_arn = aws_iam_policy.audit.arn
  users      = [aws_iam_user.bo.name]
  groups     = [local.groups[local.pick]]
}

resource "aws_iam_user_policies_exclusive" "ana" {
  user_name    = aws_iam_user.ana.name
  policy_names = [aws_iam_user_policy.ana.name]
}
resource "aws_iam_group_policies_exclusive" "dev" {
  group_name   = aws_iam_group.dev.name
  policy_names = [aws_iam_group_policy.dev.name]
}
resource "aws_iam_role_policies_exclusive" "app" {
  role_name    = aws_iam_role.app.name
  policy_names = [aws_iam_role_policy.app.name]
}
resource "aws_iam_user_policy_attachments_exclusive" "ana" {
  user_name   = aws_iam_user.ana.name
  policy_arns = [aws_iam_user_policy_attachment.ana.policy_arn]
}
resource "aws_iam_group_policy_attachments_exclusive" "dev" {
  group_name  = aws_iam_group.dev.name
  policy_arns = [aws_iam_group_policy_attachment.dev.policy_arn]
}
resource "aws_iam_role_policy_attachments_exclusive" "app" {
  role_name   = aws_iam_role.app.name
  policy_arns = [aws_iam_role_policy_attachment.app.policy_arn]
}
