name: Access review
on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-24.04
    defaults:
      run:
        # The stack's folder.
        working-directory: .
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper adds to what the CLI prints, which steadyiam reads.
          terraform_wrapper: false
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: us-east-1
      - name: Install steadyiam from where you keep its archive
        env:
          ARCHIVE: ${{ vars.STEADYIAM_ARCHIVE_URL }}
        shell: bash
        run: curl -fsSL "$ARCHIVE" | sudo tar -xz -C /usr/local --strip-components=1
      - run: terraform init -input=false
      - run: steadyiam run -- terraform plan -input=false -out=saved
      # From the base branch, so that a pull request cannot waive itself.
      - run: git fetch --depth=1 origin "$GITHUB_BASE_REF"
      - run: git show FETCH_HEAD:steadyiam.toml > "$RUNNER_TEMP/rules"
      # The review then also sees what is made outside this stack.
      - run: aws iam get-account-authorization-details --output json > "$RUNNER_TEMP/account"
      - run: steadyiam review saved --lookup --with "$RUNNER_TEMP/account" --rules "$RUNNER_TEMP/rules" --format markdown > review.md
      - run: gh pr comment "$NUMBER" --body-file review.md
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
      - run: steadyiam review saved --fail-on high --lookup --with "$RUNNER_TEMP/account" --rules "$RUNNER_TEMP/rules"
