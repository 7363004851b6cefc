resource "aws_iam_role" "app" {
  name                = "app"
  assume_role_policy  = local.trust
  managed_policy_arns = [local.admin]
  inline_policy {
    name   = "listed-inline"
    policy = local.allow
  }
}
