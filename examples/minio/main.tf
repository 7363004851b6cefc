terraform {
  required_providers {
    minio = { source = "terraform.local/steadyiam/minio" }
  }
}

resource "minio_s3_bucket" "wiki" { bucket = "wiki" }

data "minio_iam_policy_document" "public" {
  statement {
    actions   = ["s3:GetObject"]
    principal = "*"
    resources = ["${minio_s3_bucket.wiki.arn}/public/*", "${minio_s3_bucket.wiki.arn}/avatars/*"]
  }
}

resource "minio_s3_bucket_policy" "wiki" {
  bucket = minio_s3_bucket.wiki.bucket
  policy = data.minio_iam_policy_document.public.json
}

resource "minio_iam_user" "wiki" { name = "wiki" }

resource "minio_iam_policy" "wiki" {
  name = "wiki"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["s3:GetObject", "s3:PutObject", "s3:ListBucket", "s3:GetBucketLocation"]
      Resource = [minio_s3_bucket.wiki.arn, "${minio_s3_bucket.wiki.arn}/*"]
    }]
  })
}

resource "minio_iam_user_policy_attachments_exclusive" "wiki" {
  user_name    = minio_iam_user.wiki.name
  policy_names = [minio_iam_policy.wiki.name]
}
