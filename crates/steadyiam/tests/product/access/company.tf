# Larkspur, a small online shop: its people, services, storage and organisation.

data "aws_caller_identity" "current" {}

data "aws_region" "current" {}

locals {
  account_id   = data.aws_caller_identity.current.account_id
  account_root = "arn:aws:iam::${local.account_id}:root"
  region       = data.aws_region.current.region

  staff = {
    amara  = ["admins"]
    jonas  = ["admins"]
    bao    = ["developers"]
    carla  = ["developers"]
    dmitri = ["developers", "analysts"]
    elena  = ["analysts"]
  }

  deploy_subjects = [
    "repo:larkspur-shop/orders-api:ref:refs/heads/main",
  ]

  tags = {
    Company   = "larkspur"
    ManagedBy = "terraform"
  }
}

# People

resource "aws_iam_group" "team" {
  for_each = toset(["admins", "developers", "analysts"])

  name = each.key
}

resource "aws_iam_user" "staff" {
  for_each = local.staff

  name = each.key
  path = "/staff/"
  tags = local.tags
}

resource "aws_iam_user_group_membership" "staff" {
  for_each = local.staff

  user   = aws_iam_user.staff[each.key].name
  groups = [for team in each.value : aws_iam_group.team[team].name]
}

resource "aws_iam_group_policy_attachment" "admins" {
  group      = aws_iam_group.team["admins"].name
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}

resource "aws_iam_group_policy_attachment" "analysts" {
  group      = aws_iam_group.team["analysts"].name
  policy_arn = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
}

data "aws_iam_policy_document" "developers" {
  statement {
    sid = "Observe"
    actions = [
      "cloudwatch:GetMetricData",
      "cloudwatch:ListMetrics",
      "ecs:Describe*",
      "ecs:List*",
      "logs:DescribeLogGroups",
      "logs:FilterLogEvents",
    ]
    resources = ["*"]
  }

  statement {
    sid       = "EditAssets"
    actions   = ["s3:ListBucket", "s3:GetObject*", "s3:PutObject", "s3:DeleteObject*"]
    resources = [aws_s3_bucket.assets.arn, "${aws_s3_bucket.assets.arn}/*"]
  }

  statement {
    sid       = "UseSandbox"
    actions   = ["sts:AssumeRole"]
    resources = [aws_iam_role.sandbox.arn]
  }
}

resource "aws_iam_policy" "developers" {
  name   = "developers"
  policy = data.aws_iam_policy_document.developers.json
}

resource "aws_iam_group_policy_attachment" "developers" {
  group      = aws_iam_group.team["developers"].name
  policy_arn = aws_iam_policy.developers.arn
}

data "aws_iam_policy_document" "guardrail" {
  statement {
    sid       = "NoIdentityChanges"
    effect    = "Deny"
    actions   = ["iam:*", "organizations:*"]
    resources = ["*"]
  }

  statement {
    sid       = "NoCustomerFiles"
    effect    = "Deny"
    actions   = ["s3:*"]
    resources = ["${aws_s3_bucket.uploads.arn}/customers/*"]
  }
}

resource "aws_iam_policy" "guardrail" {
  name   = "guardrail"
  policy = data.aws_iam_policy_document.guardrail.json
}

resource "aws_iam_group_policy_attachment" "guardrail" {
  group      = aws_iam_group.team["developers"].name
  policy_arn = aws_iam_policy.guardrail.arn
}

resource "aws_iam_role" "break_glass" {
  name                 = "break-glass"
  max_session_duration = 3600

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { AWS = [for name in ["amara", "jonas"] : aws_iam_user.staff[name].arn] }
      Condition = { Bool = { "aws:MultiFactorAuthPresent" = "true" } }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "break_glass" {
  role       = aws_iam_role.break_glass.name
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}

# The sandbox role may do whatever its boundary lets through.

resource "aws_iam_policy" "sandbox_boundary" {
  name = "sandbox-boundary"

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect = "Allow"
      Action = ["dynamodb:*", "s3:*"]
      Resource = [
        "arn:aws:dynamodb:${local.region}:${local.account_id}:table/sandbox-*",
        "arn:aws:s3:::larkspur-sandbox-*",
      ]
    }]
  })
}

resource "aws_iam_role" "sandbox" {
  name                 = "sandbox"
  permissions_boundary = aws_iam_policy.sandbox_boundary.arn

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { AWS = local.account_root }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "sandbox" {
  role       = aws_iam_role.sandbox.name
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}

# Storage

data "aws_iam_policy_document" "data_key" {
  statement {
    sid       = "Account"
    actions   = ["kms:*"]
    resources = ["*"]

    principals {
      type        = "AWS"
      identifiers = [local.account_root]
    }
  }

  statement {
    sid       = "Services"
    actions   = ["kms:Decrypt", "kms:GenerateDataKey"]
    resources = ["*"]

    principals {
      type        = "AWS"
      identifiers = [aws_iam_role.orders_api.arn, aws_iam_role.thumbnailer.arn]
    }
  }
}

resource "aws_kms_key" "data" {
  description = "Customer uploads"
  policy      = data.aws_iam_policy_document.data_key.json
}

resource "aws_kms_alias" "data" {
  name          = "alias/larkspur-data"
  target_key_id = aws_kms_key.data.key_id
}

resource "aws_s3_bucket" "uploads" {
  bucket = "larkspur-uploads"
}

resource "aws_s3_bucket_server_side_encryption_configuration" "uploads" {
  bucket = aws_s3_bucket.uploads.id

  rule {
    apply_server_side_encryption_by_default {
      sse_algorithm     = "aws:kms"
      kms_master_key_id = aws_kms_key.data.arn
    }
  }
}

resource "aws_s3_bucket_public_access_block" "uploads" {
  bucket                  = aws_s3_bucket.uploads.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

data "aws_iam_policy_document" "uploads" {
  statement {
    sid       = "TlsOnly"
    effect    = "Deny"
    actions   = ["s3:*"]
    resources = [aws_s3_bucket.uploads.arn, "${aws_s3_bucket.uploads.arn}/*"]

    principals {
      type        = "*"
      identifiers = ["*"]
    }

    condition {
      test     = "Bool"
      variable = "aws:SecureTransport"
      values   = ["false"]
    }
  }
}

resource "aws_s3_bucket_policy" "uploads" {
  bucket = aws_s3_bucket.uploads.id
  policy = data.aws_iam_policy_document.uploads.json
}

resource "aws_s3_bucket" "assets" {
  bucket = "larkspur-assets"
}

resource "aws_s3_bucket_public_access_block" "assets" {
  bucket                  = aws_s3_bucket.assets.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_policy" "assets" {
  bucket = aws_s3_bucket.assets.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "Cdn"
        Effect    = "Allow"
        Action    = "s3:GetObject"
        Resource  = "${aws_s3_bucket.assets.arn}/*"
        Principal = { Service = "cloudfront.amazonaws.com" }
        Condition = { StringEquals = { "AWS:SourceArn" = "arn:aws:cloudfront::${local.account_id}:distribution/E2QWRUHAPOMQZL" } }
      },
    ]
  })
}

resource "aws_ecr_repository" "app" {
  name                 = "larkspur/app"
  image_tag_mutability = "IMMUTABLE"
}

resource "aws_ecr_repository_policy" "app" {
  repository = aws_ecr_repository.app.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "Pull"
      Effect    = "Allow"
      Action    = ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
      Principal = { Service = "lambda.amazonaws.com" }
      Condition = { ArnLike = { "aws:SourceArn" = "arn:aws:lambda:${local.region}:${local.account_id}:function:*" } }
    }]
  })
}

# Services

data "aws_iam_policy_document" "service_trust" {
  for_each = toset(["ecs-tasks", "lambda"])

  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["${each.key}.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "orders_api" {
  name               = "orders-api"
  assume_role_policy = data.aws_iam_policy_document.service_trust["ecs-tasks"].json
  tags               = local.tags
}

resource "aws_iam_policy" "orders_api" {
  name = "orders-api"

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect   = "Allow"
        Action   = ["s3:GetObject", "s3:PutObject"]
        Resource = "${aws_s3_bucket.uploads.arn}/customers/*"
      },
      {
        Effect   = "Allow"
        Action   = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query", "dynamodb:UpdateItem"]
        Resource = "arn:aws:dynamodb:${local.region}:${local.account_id}:table/orders"
      },
    ]
  })
}

resource "aws_iam_role_policy_attachment" "orders_api" {
  role       = aws_iam_role.orders_api.name
  policy_arn = aws_iam_policy.orders_api.arn
}

resource "aws_iam_role" "thumbnailer" {
  name               = "thumbnailer"
  assume_role_policy = data.aws_iam_policy_document.service_trust["lambda"].json
  tags               = local.tags
}

resource "aws_iam_role_policy_attachment" "thumbnailer_logs" {
  role       = aws_iam_role.thumbnailer.name
  policy_arn = "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
}

resource "aws_iam_role_policy" "thumbnailer" {
  name = "thumbnails"
  role = aws_iam_role.thumbnailer.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "s3:GetObject", Resource = "${aws_s3_bucket.uploads.arn}/products/*" },
      { Effect = "Allow", Action = "s3:PutObject", Resource = "${aws_s3_bucket.assets.arn}/thumbnails/*" },
    ]
  })
}

resource "aws_lambda_function" "thumbnailer" {
  function_name = "thumbnailer"
  role          = aws_iam_role.thumbnailer.arn
  package_type  = "Image"
  image_uri     = "${aws_ecr_repository.app.repository_url}:thumbnailer-1.4.2"
  memory_size   = 512
  timeout       = 30

  image_config {
    command = ["thumbnailer.handler"]
  }
}

resource "aws_lambda_permission" "uploads" {
  statement_id   = "Uploads"
  function_name  = aws_lambda_function.thumbnailer.function_name
  action         = "lambda:InvokeFunction"
  principal      = "s3.amazonaws.com"
  source_arn     = aws_s3_bucket.uploads.arn
  source_account = local.account_id
}

data "aws_iam_policy_document" "jobs_boundary" {
  statement {
    actions   = ["s3:GetObject", "s3:PutObject"]
    resources = ["${aws_s3_bucket.uploads.arn}/reports/*"]
  }

  statement {
    actions   = ["dynamodb:Query", "dynamodb:Scan"]
    resources = ["arn:aws:dynamodb:${local.region}:${local.account_id}:table/*"]
  }
}

resource "aws_iam_policy" "jobs_boundary" {
  name   = "jobs-boundary"
  policy = data.aws_iam_policy_document.jobs_boundary.json
}

resource "aws_iam_role" "reports" {
  name                 = "nightly-reports"
  assume_role_policy   = data.aws_iam_policy_document.service_trust["ecs-tasks"].json
  permissions_boundary = aws_iam_policy.jobs_boundary.arn
}

resource "aws_iam_role_policy" "reports" {
  name = "reports"
  role = aws_iam_role.reports.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "s3:*Object", Resource = "${aws_s3_bucket.uploads.arn}/*" },
      { Effect = "Allow", Action = "dynamodb:Scan", Resource = "*" },
    ]
  })
}

# Deployments

resource "aws_iam_openid_connect_provider" "github" {
  url             = "https://token.actions.githubusercontent.com"
  client_id_list  = ["sts.amazonaws.com"]
  thumbprint_list = ["6938fd4d98bab03faadb97b34396831e3780aea1"]
}

data "aws_iam_policy_document" "deploy_trust" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]

    principals {
      type        = "Federated"
      identifiers = [aws_iam_openid_connect_provider.github.arn]
    }

    condition {
      test     = "StringEquals"
      variable = "token.actions.githubusercontent.com:aud"
      values   = ["sts.amazonaws.com"]
    }

    condition {
      test     = "StringLike"
      variable = "token.actions.githubusercontent.com:sub"
      values   = local.deploy_subjects
    }
  }
}

resource "aws_iam_role" "deploy" {
  name               = "github-deploy"
  assume_role_policy = data.aws_iam_policy_document.deploy_trust.json
}

data "aws_iam_policy_document" "deploy" {
  statement {
    actions   = ["ecr:GetAuthorizationToken"]
    resources = ["*"]
  }

  statement {
    actions = [
      "ecr:BatchCheckLayerAvailability",
      "ecr:BatchDeleteImage",
      "ecr:CompleteLayerUpload",
      "ecr:InitiateLayerUpload",
      "ecr:PutImage",
      "ecr:UploadLayerPart",
    ]
    resources = [aws_ecr_repository.app.arn]
  }

  statement {
    actions   = ["s3:PutObject"]
    resources = ["${aws_s3_bucket.assets.arn}/static/*"]
  }
}

resource "aws_iam_role_policy" "deploy" {
  name   = "deploy"
  role   = aws_iam_role.deploy.id
  policy = data.aws_iam_policy_document.deploy.json
}

# Vendors

resource "aws_iam_role" "costwatch" {
  name = "vendor-costwatch"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { AWS = "arn:aws:iam::444455556666:root" }
      Condition = { StringEquals = { "sts:ExternalId" = "larkspur-7f3a9c21" } }
    }]
  })
}

resource "aws_iam_role_policy" "costwatch" {
  name = "read-costs"
  role = aws_iam_role.costwatch.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["ce:GetCostAndUsage", "ce:GetCostForecast", "ec2:DescribeInstances", "tag:GetResources"]
      Resource = "*"
    }]
  })
}

# Organisation

resource "aws_organizations_organization" "this" {
  feature_set          = "ALL"
  enabled_policy_types = ["SERVICE_CONTROL_POLICY"]
}

resource "aws_organizations_organizational_unit" "workloads" {
  name      = "workloads"
  parent_id = aws_organizations_organization.this.roots[0].id
}

resource "aws_organizations_account" "staging" {
  name      = "larkspur-staging"
  email     = "aws-staging@larkspur.example"
  parent_id = aws_organizations_organizational_unit.workloads.id
}

data "aws_iam_policy_document" "baseline" {
  statement {
    sid       = "StayInOrganisation"
    effect    = "Deny"
    actions   = ["organizations:LeaveOrganization"]
    resources = ["*"]
  }

  statement {
    sid       = "KeepAuditTrail"
    effect    = "Deny"
    actions   = ["cloudtrail:DeleteTrail", "cloudtrail:StopLogging"]
    resources = ["*"]
  }

  statement {
    sid         = "ApprovedRegions"
    effect      = "Deny"
    not_actions = ["cloudfront:*", "iam:*", "organizations:*", "route53:*", "sts:*", "support:*"]
    resources   = ["*"]

    condition {
      test     = "StringNotEquals"
      variable = "aws:RequestedRegion"
      values   = ["us-east-1", "eu-west-1"]
    }
  }
}

resource "aws_organizations_policy" "baseline" {
  name    = "baseline"
  content = data.aws_iam_policy_document.baseline.json

  depends_on = [aws_organizations_organization.this]
}

resource "aws_organizations_policy_attachment" "baseline" {
  policy_id = aws_organizations_policy.baseline.id
  target_id = aws_organizations_organizational_unit.workloads.id
}
