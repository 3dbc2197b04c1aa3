name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make oldest, make installs]
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          # The last is the default.
          python-version: |
            3.15
            3.11
      - run: ${{ matrix.command }}

  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install --upgrade pip
      - run: python -m pip install --group test ".[all]"
      - run: python checks/first_fits.py --extras all
      - if: runner.os != 'Windows'
        run: python -m pytest -n auto
      # The other tests fork, send signals or set limits, as only POSIX can.
      - if: runner.os == 'Windows'
        run: >-
          python -m pytest -n auto tests/auto tests/cli tests/compatibility tests/data
          tests/estimators tests/fit tests/inspection tests/io tests/kernels tests/libsvm_tools
          tests/plot tests/solvers tests/tuning --ignore tests/io/test_c.py
