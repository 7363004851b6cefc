resource "aws_iam_role" "generated" {
  name_prefix        = "app-"
  assume_role_policy = local.trust
  tags               = { team = "a" }
}
resource "aws_iam_policy" "generated" { policy = local.allow }
resource "aws_iam_instance_profile" "generated" { name_prefix = "host-" }
resource "aws_iam_user" "fixed" { name = "fixed-user" }

# This user existed, so the journal has a void line for it.
resource "aws_iam_user" "refused" { name = "refused-user" }

resource "aws_iam_role_policy" "generated" {
  role   = aws_iam_role.generated.name
  policy = local.deny
}
resource "aws_iam_role_policy_attachment" "admin" {
  role       = aws_iam_role.generated.name
  policy_arn = local.admin
}
resource "aws_iam_user_group_membership" "elders" {
  user   = aws_iam_user.fixed.name
  groups = ["elders"]
}
