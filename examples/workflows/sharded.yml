# The same as pull-request.yml, split among four machines, with the gate on the whole.
name: Mutation tests in shards

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # `since` needs the history
          persist-credentials: false
      - run: npm ci # or whatever your tests need
      - id: mutgrade
        uses: OWNER/REPOSITORY@REF
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.mutgrade.outputs.report }}
          overwrite: true

  merge:
    needs: shard
    # GitHub counts a skipped job as passed, so this one must run, and fail, when a shard has failed.
    if: always()
    runs-on: ubuntu-latest
    steps:
      # The summary shows the sources.
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - uses: OWNER/REPOSITORY@REF
        with:
          merge: ${{ runner.temp }}/shards/*.json
          min-score: 80
