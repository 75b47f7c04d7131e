# Copy this to .github/workflows/, and name your copy of mutgrade in place of OWNER/REPOSITORY@REF.
name: Mutation tests

on:
  pull_request:
  # A run on main scores everything, and leaves a cache that every pull request can read.
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  mutgrade:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # `since` needs the history
          persist-credentials: false
      - run: npm ci # or whatever your tests need
      - id: mutgrade
        uses: OWNER/REPOSITORY@REF
        with:
          min-score: 80
      - if: always() && steps.mutgrade.outputs.html != ''
        uses: actions/upload-artifact@v7
        with:
          name: mutation-report
          path: ${{ steps.mutgrade.outputs.html }}
          overwrite: true
