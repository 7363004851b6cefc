# 8,000 roles, each with a policy of its own, and 2,000 users in 20 groups. One group is of administrators.
locals {
  services = toset(flatten([for team in range(80) : [for n in range(100) : "service-${team}-${n}"]]))
  people   = merge([for team in range(20) : { for n in range(100) : "person-${team}-${n}" => "team-${team}" }]...)
  teams    = toset(values(local.people))
}

resource "aws_iam_role" "service" {
  for_each           = local.services
  name               = each.key
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ecs-tasks.amazonaws.com" } }] })
}

resource "aws_iam_role_policy" "service" {
  for_each = aws_iam_role.service
  name     = "own"
  role     = each.value.id
  policy   = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ["s3:GetObject", "s3:PutObject"], Resource = "arn:aws:s3:::data/${each.key}/*" }] })
}

resource "aws_iam_group" "team" {
  for_each = local.teams
  name     = each.key
}

resource "aws_iam_group_policy" "team" {
  for_each = aws_iam_group.team
  group    = each.value.name
  policy   = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = each.key == "team-0" ? "*" : "logs:Get*", Resource = each.key == "team-0" ? "*" : "arn:aws:logs:*:*:log-group:${each.key}:*" }] })
}

resource "aws_iam_user" "person" {
  for_each = local.people
  name     = each.key
}

resource "aws_iam_user_group_membership" "person" {
  for_each = aws_iam_user.person
  user     = each.value.name
  groups   = [aws_iam_group.team[local.people[each.key]].name]
}
