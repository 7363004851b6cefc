# 80 roles, each with a policy of its own, and 20 users in a group. The first team is of administrators.
variable "team" {}

resource "aws_iam_role" "service" {
  count              = 80
  name               = "${var.team}-service-${count.index}"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ecs-tasks.amazonaws.com" } }] })
  inline_policy {
    name   = "own"
    policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ["s3:GetObject", "s3:PutObject"], Resource = "arn:aws:s3:::${var.team}/${count.index}/*" }] })
  }
}

resource "aws_iam_group" "team" { name = var.team }

resource "aws_iam_group_policy" "team" {
  group  = aws_iam_group.team.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = var.team == "team-0" ? "*" : "logs:Get*", Resource = var.team == "team-0" ? "*" : "arn:aws:logs:*:*:log-group:${var.team}:*" }] })
}

resource "aws_iam_user" "person" {
  count = 20
  name  = "${var.team}-person-${count.index}"
}

resource "aws_iam_group_membership" "team" {
  name  = var.team
  group = aws_iam_group.team.name
  users = aws_iam_user.person[*].id
}
