name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: write
  packages: write
jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      # make image and Helm both read Docker's login.
      - run: echo "$GH_TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
      - run: make release VERSION="$GITHUB_REF_NAME" IMG="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME" CHARTS="oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
