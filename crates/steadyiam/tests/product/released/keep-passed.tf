# As keep.tf, for policies that stock writes.
variable "holder" { default = "old" }

provider "aws" { s3_use_path_style = true }

resource "terraform_data" "gate" { triggers_replace = var.holder }
resource "aws_ecr_repository" "it" { name = "app" }
resource "aws_s3_bucket" "it" { bucket = "released-logs" }

resource "aws_ecr_repository_policy" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  repository = aws_ecr_repository.it.name
  policy     = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Principal = "*", Action = "ecr:BatchGetImage" }] })
}
resource "aws_s3_bucket_policy" "it" {
  for_each   = toset([var.holder])
  depends_on = [terraform_data.gate]
  bucket     = aws_s3_bucket.it.bucket
  policy     = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Principal = "*", Action = "s3:*", Resource = ["arn:aws:s3:::released-logs", "arn:aws:s3:::released-logs/*"] }] })
}
