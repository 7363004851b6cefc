terraform {
  required_providers {
    aws = { source = "terraform.local/steadyiam/aws" }
  }
}

resource "aws_iam_user" "app" {
  name = "app"
  tags = { team = "web" }
}

locals {
  own_keys = provider::aws::policy_document({
    statement = [{ actions = ["iam:ListAccessKeys", "iam:GetUser"], resources = [aws_iam_user.app.arn] }]
  })
  read_logs = provider::aws::policy_document({
    statement = [{ actions = ["s3:GetObject"], resources = ["arn:aws:s3:::logs/*"] }]
  })
}

resource "aws_iam_policy" "app" {
  name   = "app"
  policy = provider::aws::policy_merge([local.own_keys, local.read_logs])
}

check "cannot_write_logs" {
  assert {
    condition     = !provider::aws::policy_allows(aws_iam_policy.app.policy, { action = "s3:PutObject", resource = "arn:aws:s3:::logs/a" })
    error_message = "The policy lets the app write logs."
  }
}

output "access" {
  value = provider::aws::policy_compare(local.read_logs, aws_iam_policy.app.policy).access
}

output "parts" {
  value = length(provider::aws::policy_split(aws_iam_policy.app.policy, 200))
}
