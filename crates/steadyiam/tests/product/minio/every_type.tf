# Every type that the provider serves. The tests edit each "first".
locals {
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["s3:PutObject", "s3:GetObject"], Resource = "arn:aws:s3:::data/first*" }]
  })
  pick     = "first"
  policies = { first = minio_iam_policy.named.name, second = minio_iam_policy.generated.name }
  users    = { first = minio_iam_user.ana.name, second = minio_iam_user.bo.name }
  groups   = { first = minio_iam_group.ops.name, second = minio_iam_group.audit.name }
  levels   = { first = "public-read", second = "public-write" }
}

resource "minio_iam_user" "ana" { name = "ana" }
resource "minio_iam_user" "bo" { name = "bob" }
resource "minio_iam_user" "cy" {
  name         = "cyd"
  disable_user = local.pick == "second"
}
resource "minio_iam_group" "dev" {
  name          = "dev"
  disable_group = local.pick == "second"
}
resource "minio_iam_group" "ops" { name = "ops" }
resource "minio_iam_group" "audit" { name = "audit" }

resource "minio_iam_policy" "named" {
  name   = "named"
  policy = local.policy
}
resource "minio_iam_policy" "generated" { policy = local.policy }
resource "minio_iam_group_policy" "dev" {
  group  = minio_iam_group.dev.name
  policy = local.policy
}

resource "minio_iam_user_policy_attachment" "ana" {
  user_name   = minio_iam_user.ana.name
  policy_name = local.policies[local.pick]
}
resource "minio_iam_group_policy_attachment" "dev" {
  group_name  = minio_iam_group.dev.name
  policy_name = local.policies[local.pick]
}
resource "minio_iam_user_policy_attachments_exclusive" "bo" {
  user_name    = minio_iam_user.bo.name
  policy_names = [local.policies[local.pick]]
}
resource "minio_iam_group_policy_attachments_exclusive" "ops" {
  group_name   = minio_iam_group.ops.name
  policy_names = [local.policies[local.pick]]
}
resource "minio_iam_group_membership" "dev" {
  name  = "developers"
  group = minio_iam_group.dev.name
  users = [local.users[local.pick]]
}
resource "minio_iam_group_user_attachment" "ops" {
  group_name = minio_iam_group.ops.name
  user_name  = local.users[local.pick]
}
resource "minio_iam_user_group_membership" "cy" {
  user   = minio_iam_user.cy.name
  groups = [local.groups[local.pick]]
}

resource "minio_iam_service_account" "ana" {
  target_user = minio_iam_user.ana.name
  name        = "first"
  policy      = local.policy
}
resource "minio_accesskey" "bo" {
  user        = minio_iam_user.bo.name
  description = "first"
  policy      = local.policy
}

resource "minio_s3_bucket" "data" {
  bucket = "data"
  tags   = { Team = "first + more" }
}
resource "minio_s3_bucket" "generated" {
  object_locking = true
  acl            = local.levels[local.pick]
}
resource "minio_s3_bucket" "open" {
  bucket = "open"
  acl    = local.levels[local.pick]
}
resource "minio_s3_bucket_policy" "data" {
  bucket = minio_s3_bucket.data.id
  policy = replace(local.policy, "\"Effect\"", "\"Principal\":\"*\",\"Effect\"")
}
resource "minio_s3_bucket_anonymous_access" "generated" {
  bucket      = minio_s3_bucket.generated.id
  access_type = local.levels[local.pick]
  timeouts { create = "1m" }
}

resource "minio_s3_bucket" "shared" { bucket = "shared" }
resource "minio_s3_bucket_policy_statement" "shared" {
  bucket = minio_s3_bucket.shared.bucket
  policy = jsonencode({ Version = "2012-10-17", Statement = [
    { Sid = "Read", Effect = "Allow", Principal = "*", Action = "s3:GetObject", Resource = "arn:aws:s3:::shared/*" }
  ] })
}
