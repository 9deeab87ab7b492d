name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        targets:
        - check-generated lint
        - test demo
        - test-clients test-sdks test-exports test-gateways test-browser
        - test-redis test-faults test-packaging
        - test-upgrade
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
        fetch-depth: 0 # test-upgrade builds an earlier commit
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
        cache-dependency-path: "**/go.sum"
    - uses: actions/setup-node@v4
      with:
        node-version: 20
    # hack/need gets the API server, Redis and the gateways with it.
    - uses: mamba-org/setup-micromamba@v2
    - run: make ${{ matrix.targets }} SHORT=1
