# A change of `holder` gives each grant a new address. The old holders are destroyed before the new ones are created.
variable "holder" { default = "old" }

resource "terraform_data" "gate" { triggers_replace = var.holder }
resource "aws_iam_user" "it" { name = "Ci" }
resource "aws_iam_group" "it" { name = "Dev" }
resource "aws_iam_role" "it" {
  name               = "App"
  assume_role_policy = local.trust
}

resource "aws_iam_user_policy_attachment" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  user       = aws_iam_user.it.name
  policy_arn = local.admin
}
resource "aws_iam_group_policy_attachment" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  group      = aws_iam_group.it.name
  policy_arn = local.admin
}
resource "aws_iam_policy_attachment" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  name       = each.key
  roles      = [aws_iam_role.it.name]
  policy_arn = local.read
}
resource "aws_iam_role_policy" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  role       = aws_iam_role.it.name
  name       = "Own"
  policy     = local.allow
}
resource "aws_iam_user_group_membership" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  user       = aws_iam_user.it.name
  groups     = [aws_iam_group.it.name]
}
