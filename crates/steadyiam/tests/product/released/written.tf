# Each resource changes in one way when `new` is set.
variable "new" { default = false }

resource "aws_iam_role" "text" {
  name               = "text"
  assume_role_policy = local.trust
  description        = var.new ? "new" : "old"
}
resource "aws_iam_role" "number" {
  name                 = "number"
  assume_role_policy   = local.trust
  max_session_duration = var.new ? 7200 : 3600
}
resource "aws_iam_role" "trust_policy" {
  name               = "trust-policy"
  assume_role_policy = var.new ? replace(local.trust, "ec2", "lambda") : local.trust
}
resource "aws_iam_policy" "policy" {
  name = "policy"
  policy = var.new ? local.allow : jsonencode({ Version = "2012-10-17", Id = "old", Statement = [
    { Sid = "Read", Effect = "Allow", Action = ["s3:List*", "s3:GetObject"], Resource = ["arn:aws:s3:::b/*", "arn:aws:s3:::b"] },
    { Effect = "Deny", NotAction = "s3:*", Resource = "*", Condition = { Bool = { "aws:SecureTransport" = false } } },
  ] })
}
resource "aws_iam_user" "larger_set" {
  name                = "larger-set"
  managed_policy_arns = var.new ? [local.read, local.admin] : [local.read]
}
resource "aws_iam_user" "smaller_set" {
  name                = "smaller-set"
  managed_policy_arns = var.new ? [local.read] : [local.read, local.admin]
}
resource "aws_iam_user" "tags" {
  name = "tags"
  tags = { team = var.new ? "new" : "old" }
}
resource "aws_iam_role" "inline_policy" {
  name               = "inline-policy"
  assume_role_policy = local.trust
  inline_policy {
    name   = "own"
    policy = var.new ? local.deny : local.allow
  }
}
resource "aws_iam_group" "created" {
  count = var.new ? 1 : 0
  name  = "created"
}
