# `one` and `two` are the same account. Only the notes in the state say so.
provider "aws" { alias = "one" }
provider "aws" { alias = "two" }
provider "aws" {
  alias      = "other"
  access_key = "AKIA900000000002TEST"
  secret_key = "unused"
}

resource "aws_iam_role_policy_attachment" "one" {
  provider   = aws.one
  role       = "app"
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}
resource "aws_iam_role_policy_attachment" "two" {
  provider   = aws.two
  role       = "app"
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}
resource "aws_iam_role_policy_attachment" "other" {
  provider   = aws.other
  role       = "app"
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}
