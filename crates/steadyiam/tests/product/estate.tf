# A small company's IAM estate. hashicorp/aws 6.46.0 reaches an empty plan on moto after two applies.
provider "aws" {
  s3_use_path_style = true
  default_tags {
    tags = { ManagedBy = "terraform", Team = "platform" }
  }
}

data "aws_caller_identity" "me" {}
data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_iam_policy" "s3_read" { arn = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess" }

locals {
  account = data.aws_caller_identity.me.account_id
  root    = "arn:${data.aws_partition.this.partition}:iam::${local.account}:root"
  allow = { for k, a in {
    logs    = ["logs:PutLogEvents", "logs:CreateLogStream"]
    metrics = ["cloudwatch:PutMetricData"]
    traces  = ["xray:PutTraceSegments"]
    } : k => jsonencode({
      Version   = "2012-10-17"
      Statement = [{ Effect = "Allow", Action = a, Resource = "*" }]
  }) }
}

# ---- documents
data "aws_iam_policy_document" "trust_ec2" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com", "ecs-tasks.amazonaws.com"]
    }
  }
}

data "aws_iam_policy_document" "trust_people" {
  statement {
    sid     = "People"
    actions = ["sts:AssumeRole", "sts:TagSession"]
    principals {
      type        = "AWS"
      identifiers = [for u in aws_iam_user.person : u.arn]
    }
    condition {
      test     = "Bool"
      variable = "aws:MultiFactorAuthPresent"
      values   = ["true"]
    }
  }
}

data "aws_iam_policy_document" "base" {
  statement {
    sid       = "Work"
    actions   = ["s3:*", "logs:*", "sqs:*"]
    resources = ["*"]
  }
  statement {
    sid       = "Home"
    actions   = ["s3:GetObject"]
    resources = ["arn:aws:s3:::estate-home/&{aws:username}/*"]
  }
}

data "aws_iam_policy_document" "narrow" {
  statement {
    sid       = "Work"
    actions   = ["s3:*", "logs:*", "sqs:*", "kms:Decrypt"]
    resources = ["*"]
  }
}

data "aws_iam_policy_document" "boundary" {
  source_policy_documents   = [data.aws_iam_policy_document.base.json]
  override_policy_documents = [data.aws_iam_policy_document.narrow.json]
  statement {
    sid         = "HomeRegions"
    effect      = "Deny"
    not_actions = ["iam:*", "sts:*"]
    resources   = ["*"]
    condition {
      test     = "StringNotEquals"
      variable = "aws:RequestedRegion"
      values   = ["us-east-1", "eu-west-1"]
    }
  }
}

# ---- managed policies: named, prefixed, generated
resource "aws_iam_policy" "boundary" {
  name        = "estate-boundary"
  path        = "/guard/"
  description = "Permissions boundary"
  policy      = data.aws_iam_policy_document.boundary.json
  tags        = { Team = "security" }
}
resource "aws_iam_policy" "logs" {
  name_prefix = "estate-logs-"
  policy      = local.allow.logs
}
resource "aws_iam_policy" "metrics" {
  policy = local.allow.metrics
}
resource "aws_iam_policy" "audit" {
  name   = "estate-audit"
  policy = <<-JSON
    {
      "Version": "2012-10-17",
      "Statement": { "Effect": "Allow", "Action": "cloudtrail:LookupEvents", "Resource": "*" }
    }
  JSON
}

# ---- users and groups
resource "aws_iam_user" "person" {
  # No permissions_boundary here: moto 5.2.7 drops a user's boundary. aws_iam_role.app has one.
  for_each      = toset(["ana", "bo", "cy"])
  name          = "estate-${each.key}"
  path          = "/people/"
  force_destroy = true
  tags          = { Person = each.key }
}
resource "aws_iam_user" "ci" { name = "estate-ci" }

resource "aws_iam_group" "dev" {
  name = "estate-dev"
  path = "/teams/"
}
resource "aws_iam_group" "ops" { name = "estate-ops" }
resource "aws_iam_group" "auditors" { name = "estate-auditors" }

resource "aws_iam_group_membership" "dev" {
  name  = "estate-dev-members"
  group = aws_iam_group.dev.name
  users = [aws_iam_user.person["ana"].name, aws_iam_user.person["bo"].name]
}
resource "aws_iam_user_group_membership" "cy" {
  user   = aws_iam_user.person["cy"].name
  groups = [aws_iam_group.ops.name, aws_iam_group.auditors.name]
}

# ---- roles
resource "aws_iam_role" "app" {
  name                 = "estate-app"
  path                 = "/service/"
  description          = "Application runtime"
  assume_role_policy   = data.aws_iam_policy_document.trust_ec2.json
  permissions_boundary = aws_iam_policy.boundary.arn
  tags                 = { Service = "app" }
}
resource "aws_iam_role" "admin" {
  name_prefix           = "estate-admin-"
  max_session_duration  = 7200
  force_detach_policies = true
  assume_role_policy    = data.aws_iam_policy_document.trust_people.json
}
resource "aws_iam_role" "legacy" {
  assume_role_policy  = data.aws_iam_policy_document.trust_ec2.json
  managed_policy_arns = [aws_iam_policy.metrics.arn]
  inline_policy {
    name   = "traces"
    policy = local.allow.traces
  }
}
resource "aws_iam_instance_profile" "app" {
  name = "estate-app"
  role = aws_iam_role.app.name
  tags = { Service = "app" }
}

# ---- inline policies: named, prefixed, generated
resource "aws_iam_user_policy" "named" {
  name   = "logs"
  user   = aws_iam_user.ci.name
  policy = local.allow.logs
}
resource "aws_iam_user_policy" "prefixed" {
  name_prefix = "metrics-"
  user        = aws_iam_user.ci.name
  policy      = local.allow.metrics
}
resource "aws_iam_user_policy" "generated" {
  user   = aws_iam_user.ci.name
  policy = local.allow.traces
}
resource "aws_iam_group_policy" "named" {
  name   = "logs"
  group  = aws_iam_group.dev.name
  policy = local.allow.logs
}
resource "aws_iam_group_policy" "prefixed" {
  name_prefix = "metrics-"
  group       = aws_iam_group.dev.name
  policy      = local.allow.metrics
}
resource "aws_iam_group_policy" "generated" {
  group  = aws_iam_group.dev.name
  policy = local.allow.traces
}
resource "aws_iam_role_policy" "named" {
  name   = "logs"
  role   = aws_iam_role.app.id
  policy = local.allow.logs
}
resource "aws_iam_role_policy" "prefixed" {
  name_prefix = "metrics-"
  role        = aws_iam_role.app.id
  policy      = local.allow.metrics
}
resource "aws_iam_role_policy" "generated" {
  role   = aws_iam_role.app.id
  policy = local.allow.traces
}

# ---- attachments
resource "aws_iam_user_policy_attachment" "ci" {
  user       = aws_iam_user.ci.name
  policy_arn = aws_iam_policy.logs.arn
}
resource "aws_iam_group_policy_attachment" "dev" {
  group      = aws_iam_group.dev.name
  policy_arn = data.aws_iam_policy.s3_read.arn
}
resource "aws_iam_role_policy_attachment" "app" {
  role       = aws_iam_role.app.name
  policy_arn = aws_iam_policy.logs.arn
}
resource "aws_iam_policy_attachment" "audit" {
  name       = "estate-audit"
  policy_arn = aws_iam_policy.audit.arn
  users      = [aws_iam_user.person["ana"].name]
  groups     = [aws_iam_group.auditors.name]
  roles      = [aws_iam_role.admin.name]
}

# ---- exclusive ownership
resource "aws_iam_user_policies_exclusive" "ci" {
  user_name    = aws_iam_user.ci.name
  policy_names = [aws_iam_user_policy.named.name, aws_iam_user_policy.prefixed.name, aws_iam_user_policy.generated.name]
}
resource "aws_iam_group_policies_exclusive" "dev" {
  group_name   = aws_iam_group.dev.name
  policy_names = [aws_iam_group_policy.named.name, aws_iam_group_policy.prefixed.name, aws_iam_group_policy.generated.name]
}
resource "aws_iam_role_policies_exclusive" "app" {
  role_name    = aws_iam_role.app.name
  policy_names = [aws_iam_role_policy.named.name, aws_iam_role_policy.prefixed.name, aws_iam_role_policy.generated.name]
}
resource "aws_iam_user_policy_attachments_exclusive" "ci" {
  user_name   = aws_iam_user.ci.name
  policy_arns = [aws_iam_user_policy_attachment.ci.policy_arn]
}
resource "aws_iam_group_policy_attachments_exclusive" "dev" {
  group_name  = aws_iam_group.dev.name
  policy_arns = [aws_iam_group_policy_attachment.dev.policy_arn]
}
resource "aws_iam_role_policy_attachments_exclusive" "app" {
  role_name   = aws_iam_role.app.name
  policy_arns = [aws_iam_role_policy_attachment.app.policy_arn]
}

# ---- resource policies
data "aws_iam_policy_document" "key" {
  policy_id = "estate-key"
  statement {
    sid       = "Admin"
    actions   = ["kms:*"]
    resources = ["*"]
    principals {
      type        = "AWS"
      identifiers = [local.root]
    }
  }
  statement {
    sid       = "Use"
    actions   = ["kms:Decrypt", "kms:GenerateDataKey*"]
    resources = ["*"]
    principals {
      type        = "AWS"
      identifiers = [aws_iam_role.app.arn, aws_iam_role.admin.arn, aws_iam_user.ci.arn]
    }
  }
}
resource "aws_kms_key" "data" {
  description             = "estate data"
  enable_key_rotation     = true
  deletion_window_in_days = 7
  policy                  = data.aws_iam_policy_document.key.json
}
resource "aws_kms_alias" "data" {
  name          = "alias/estate-data"
  target_key_id = aws_kms_key.data.key_id
}
resource "aws_kms_key" "backup" { description = "estate backup" }
resource "aws_kms_key_policy" "backup" {
  key_id = aws_kms_key.backup.id
  policy = data.aws_iam_policy_document.key.json
}

resource "aws_s3_bucket" "data" { bucket = "estate-data" }
data "aws_iam_policy_document" "bucket" {
  statement {
    sid       = "TlsOnly"
    effect    = "Deny"
    actions   = ["s3:*"]
    resources = [aws_s3_bucket.data.arn, "${aws_s3_bucket.data.arn}/*"]
    principals {
      type        = "*"
      identifiers = ["*"]
    }
    condition {
      test     = "Bool"
      variable = "aws:SecureTransport"
      values   = ["false"]
    }
  }
  statement {
    sid       = "Readers"
    actions   = ["s3:GetObject"]
    resources = ["${aws_s3_bucket.data.arn}/*"]
    principals {
      type        = "AWS"
      identifiers = [aws_iam_role.app.arn, aws_iam_role.admin.arn]
    }
  }
}
resource "aws_s3_bucket_policy" "data" {
  bucket = aws_s3_bucket.data.id
  policy = data.aws_iam_policy_document.bucket.json
}

resource "aws_ecr_repository" "app" { name = "estate/app" }
resource "aws_ecr_repository_policy" "app" {
  repository = aws_ecr_repository.app.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "Pull"
      Effect    = "Allow"
      Principal = { AWS = [aws_iam_role.app.arn, aws_iam_user.ci.arn] }
      Action    = ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
    }]
  })
}

resource "aws_sns_topic" "events" { name = "estate-events" }
resource "aws_sns_topic_policy" "events" {
  arn = aws_sns_topic.events.arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "Publish"
      Effect    = "Allow"
      Principal = { AWS = aws_iam_role.app.arn }
      Action    = "SNS:Publish"
      Resource  = aws_sns_topic.events.arn
    }]
  })
}

resource "aws_sqs_queue" "jobs" { name = "estate-jobs" }
resource "aws_sqs_queue_policy" "jobs" {
  queue_url = aws_sqs_queue.jobs.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "sns.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.jobs.arn
      Condition = { ArnEquals = { "aws:SourceArn" = aws_sns_topic.events.arn } }
    }]
  })
}

resource "aws_secretsmanager_secret" "db" {
  name                    = "estate/db"
  recovery_window_in_days = 0
}
resource "aws_secretsmanager_secret_policy" "db" {
  secret_arn          = aws_secretsmanager_secret.db.arn
  block_public_policy = true
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { AWS = aws_iam_role.app.arn }
      Action    = "secretsmanager:GetSecretValue"
      Resource  = "*"
    }]
  })
}
