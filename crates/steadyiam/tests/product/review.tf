variable "tag" { default = "a" }
variable "action" { default = "s3:GetObject" }
variable "wide" { default = false }

resource "aws_iam_user" "app" {
  name = "app"
  tags = { team = var.tag }
}

data "aws_iam_policy_document" "each" {
  for_each = { steady = "iam:GetUser", growing = var.action }
  statement {
    actions   = [each.value]
    resources = [aws_iam_user.app.arn]
  }
}

module "policy" {
  source   = "./policy"
  for_each = toset(["steady", "growing"])
  document = data.aws_iam_policy_document.each[each.key].json
}

data "aws_iam_policy_document" "merged" {
  source_policy_documents = [data.aws_iam_policy_document.each["growing"].json]
}

resource "aws_iam_policy" "merged" {
  policy = data.aws_iam_policy_document.merged.json
}

resource "aws_iam_policy" "secret" {
  policy = sensitive(jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = var.action, Resource = "arn:aws:s3:::hush" }] }))
}

resource "aws_iam_role" "open" {
  name = "open"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = var.wide ? "*" : "arn:aws:iam::111122223333:root" } }]
  })
}

resource "aws_iam_group" "new" {
  count = var.wide ? 1 : 0
  name  = "new"
}

resource "aws_iam_policy" "late" {
  count  = var.wide ? 1 : 0
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "iam:GetGroup", Resource = aws_iam_group.new[0].arn }] })
}

resource "aws_iam_user_policy_attachment" "read" {
  user       = aws_iam_user.app.name
  policy_arn = "arn:aws:iam::aws:policy/Amazon${var.wide ? "S3" : "SQS"}ReadOnlyAccess"
}
