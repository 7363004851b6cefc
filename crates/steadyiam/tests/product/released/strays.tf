resource "aws_iam_user_policy_attachments_exclusive" "it" {
  user_name   = "Ci"
  policy_arns = []
}
resource "aws_iam_user_policies_exclusive" "it" {
  user_name    = "Ci"
  policy_names = []
}
resource "aws_iam_user_group_memberships_exclusive" "it" {
  user_name   = "Ci"
  group_names = []
}
