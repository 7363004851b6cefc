# For a runner that cannot use `steadyiam run`: stock makes the bucket and the key, and steadyiam writes their policies.
terraform {
  required_providers {
    aws    = { source = "hashicorp/aws" }
    steady = { source = "terraform.local/steadyiam/aws" }
  }
}

data "aws_caller_identity" "me" {}

locals {
  account = data.aws_caller_identity.me.account_id
  readers = [for name in ["audit", "billing", "search"] : "arn:aws:iam::${local.account}:role/${name}"]
}

resource "aws_kms_key" "logs" {}

resource "aws_s3_bucket" "logs" {
  bucket = "logs-${local.account}"
}

# One resource owns the key's whole policy.
resource "aws_kms_key_policy" "logs" {
  provider = steady
  key_id   = aws_kms_key.logs.key_id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Sid = "Manage", Effect = "Allow", Principal = { AWS = local.account }, Action = "kms:*", Resource = "*" },
      { Sid = "Read", Effect = "Allow", Principal = { AWS = local.readers }, Action = "kms:Decrypt", Resource = "*" },
    ]
  })
}

# Each of these owns one statement of the bucket's policy. They could be in different modules or states.
resource "aws_s3_bucket_policy_statement" "read" {
  provider = steady
  bucket   = aws_s3_bucket.logs.bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid      = "Read", Effect = "Allow", Principal = { AWS = local.readers }, Action = "s3:GetObject"
      Resource = "${aws_s3_bucket.logs.arn}/*"
    }]
  })
}

resource "aws_s3_bucket_policy_statement" "tls" {
  provider = steady
  bucket   = aws_s3_bucket.logs.bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "OnlyTls", Effect = "Deny", Principal = "*", Action = "s3:*"
      Resource  = [aws_s3_bucket.logs.arn, "${aws_s3_bucket.logs.arn}/*"]
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })
}
