variable "list" {}
resource "aws_s3_bucket" "it" { bucket_prefix = "logs-" }
resource "aws_iam_role" "it" { name = "app" }
resource "aws_iam_policy" "it" {
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*", Condition = { StringEquals = { k = jsonencode(local.it) } } }] })
}
locals {
  it = EXPRESSION
}
