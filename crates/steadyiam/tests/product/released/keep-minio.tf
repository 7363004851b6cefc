# As keep.tf, on MinIO.
variable "holder" { default = "old" }

resource "terraform_data" "gate" { triggers_replace = var.holder }
resource "minio_iam_user" "it" { name = "App" }
resource "minio_iam_group" "it" { name = "Dev" }
resource "minio_s3_bucket" "it" { bucket = "logs" }

resource "minio_iam_user_policy_attachment" "it" {
  for_each    = toset([var.holder])
  depends_on  = [terraform_data.gate]
  user_name   = minio_iam_user.it.name
  policy_name = "readonly"
}
resource "minio_iam_group_policy_attachment" "it" {
  for_each    = toset([var.holder])
  depends_on  = [terraform_data.gate]
  group_name  = minio_iam_group.it.name
  policy_name = "readonly"
}
resource "minio_iam_group_user_attachment" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  group_name = minio_iam_group.it.name
  user_name  = minio_iam_user.it.name
}
resource "minio_iam_policy" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  name       = "Canned"
  policy     = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::logs/*" }] })
}
resource "minio_s3_bucket_anonymous_access" "it" {
  for_each    = toset([var.holder])
  depends_on  = [terraform_data.gate]
  bucket      = minio_s3_bucket.it.bucket
  access_type = "public-read"
}
