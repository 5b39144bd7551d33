name: Lint

on: pull_request

permissions:
  contents: read

jobs:
  lintrunner:
    name: lintrunner
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      # If mypy needs the project's dependencies, install them here.
      - uses: <<action>>
<<if_archive>>        with:
<<if_archive>>          task: lint
