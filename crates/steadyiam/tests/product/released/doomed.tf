# MinIO cannot detach a policy from a disabled user, so a destroy has to know that the user goes too.
resource "minio_iam_user" "it" { name = "App" }
resource "minio_iam_user_policy_attachment" "it" {
  user_name   = minio_iam_user.it.name
  policy_name = "readonly"
}
