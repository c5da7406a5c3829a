name: CI
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The slower suites run once a week.
        command: >-
          ${{ fromJSON(github.event_name != 'schedule' && '[".ci/run"]' || '[
          "make gitops",
          "make olm-v1",
          "make recovery",
          "make recovery OLM=v0.28.0 KUBERNETES=1.29",
          "make e2e OLM=v0.25.0 KUBERNETES=1.29",
          "make e2e OLM=v0.28.0 KUBERNETES=1.29",
          "make e2e OLM=v0.30.0 KUBERNETES=1.31"
          ]') }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The compatibility tests build the last release.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      # The real-cluster suite runs a kubelet.
      - run: sudo --preserve-env env "PATH=$PATH" ${{ matrix.command }}
