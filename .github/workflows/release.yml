name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest Linux images, since a binary needs the C library that it was built with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: cargo xtask dist
      - run: cargo xtask check-install
        if: matrix.runner == 'ubuntu-22.04'
      - name: Run the packed binary
        run: |
          tar -xzf target/dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components=1
          "$RUNNER_TEMP/bin/steadyiam" check examples/policies/new.json
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: |
            target/dist/*.tar.gz
            target/dist/mirror/**/*.zip
            target/dist/mirror/**/*_manifest.json

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Draft the release, with sums over all platforms
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir release
          find built -type f -exec cp {} release \;
          cd release
          for name in aws minio; do
            stem="terraform-provider-${name}_${GITHUB_REF_NAME#v}"
            sha256sum "$stem"_*.zip "${stem}_manifest.json" > "${stem}_SHA256SUMS"
          done
          sha256sum steadyiam_*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*
