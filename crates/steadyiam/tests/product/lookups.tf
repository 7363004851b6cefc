# Every data source, and every function, over the objects of every_type.tf.
data "aws_iam_policy" "by_arn" { arn = aws_iam_policy.named.arn }
data "aws_iam_policy" "by_name" {
  name        = aws_iam_policy.named.name
  path_prefix = "/team/"
}
data "aws_iam_role" "app" { name = aws_iam_role.app.name }
data "aws_iam_user" "ana" { user_name = aws_iam_user.ana.name }
data "aws_iam_group" "dev" { group_name = aws_iam_group_membership.dev.group }
data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_region" "china" { region = "cn-north-1" }
data "aws_region" "by_endpoint" { endpoint = "ec2.eu-west-1.amazonaws.com" }
data "aws_service_principal" "this" { service_name = "s3" }
data "aws_service_principal" "elsewhere" {
  for_each     = toset(["cn-north-1", "us-gov-west-1", "us-iso-east-1", "us-isob-east-1", "eusc-de-east-1"])
  service_name = "logs"
  region       = each.key
}
data "aws_iam_policy_document" "small" {
  statement { actions = ["s3:GetObject"] }
}

output "functions" {
  value = [
    provider::aws::arn_build("aws", "iam", "", "111122223333", "role/a"),
    provider::aws::arn_parse("arn:aws:sqs:eu-west-1:111122223333:a:b"),
    provider::aws::trim_iam_role_path("arn:aws:iam::111122223333:role/a/b/c"),
    provider::aws::user_agent("tool", "1.0", "note"),
  ]
}
