# A policy on each service that is reported to shuffle them.
provider "aws" { s3_use_path_style = true }

data "aws_caller_identity" "me" {}

locals {
  roles = [for name in ["a", "e", "l", "p", "w"] : "arn:aws:iam::111122223333:role/${name}"]
  policy = { for service, resource in {
    kms = "*", ecr = "*", sqs = "*", sns = "*", secretsmanager = "*", codeartifact = "*", s3 = "arn:aws:s3:::*"
    } : service => jsonencode({
      Version = "2012-10-17"
      Statement = [
        { Sid = "Own", Effect = "Allow", Action = "${service}:*", Resource = resource, Principal = { AWS = data.aws_caller_identity.me.account_id } },
        { Sid       = "Use", Effect = "Allow", Action = ["${service}:Get*", "${service}:List*"], Resource = resource, Principal = { AWS = local.roles },
          Condition = { Bool = { "aws:SecureTransport" = true } } },
      ]
  }) }
}

resource "aws_kms_key" "key" { policy = local.policy.kms }
resource "aws_kms_alias" "key" {
  name          = "alias/key"
  target_key_id = aws_kms_key.key.key_id
}

resource "aws_s3_bucket" "inline" {
  bucket = "inline-${data.aws_caller_identity.me.account_id}"
  policy = local.policy.s3
}
resource "aws_s3_bucket" "apart" { bucket = "apart-${data.aws_caller_identity.me.account_id}" }
resource "aws_s3_bucket_policy" "apart" {
  bucket = aws_s3_bucket.apart.id
  policy = local.policy.s3
}

resource "aws_ecr_repository" "app" { name = "app" }
resource "aws_ecr_repository_policy" "app" {
  repository = aws_ecr_repository.app.name
  policy     = local.policy.ecr
}

resource "aws_sns_topic" "events" {
  name   = "events"
  policy = local.policy.sns
}

resource "aws_secretsmanager_secret" "db" { name = "db" }
resource "aws_secretsmanager_secret_policy" "db" {
  secret_arn = aws_secretsmanager_secret.db.arn
  policy     = local.policy.secretsmanager
}

resource "aws_codeartifact_domain_permissions_policy" "packages" {
  domain          = "packages"
  policy_document = local.policy.codeartifact
}

resource "aws_sqs_queue" "jobs" {
  name = "jobs"
  # Without a Version, stock alone waits for ever on what SQS gives back.
  policy = jsonencode({ Statement = jsondecode(local.policy.sqs).Statement })
}
