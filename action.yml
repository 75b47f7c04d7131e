name: mutgrade
description: Mutation-test a pull request, with gates, annotations and a job summary

inputs:
  working-directory:
    description: The project's root
    default: .
  since:
    description: >-
      Judge only what changed since this git revision. `auto` is the base of a pull request or
      merge queue, and on other events none. Empty judges everything.
    default: auto
  min-score:
    description: Fail under this score, in percent
  against:
    description: Fail if the score is lower than that of this stored report
  arguments:
    description: More paths and flags, split and quoted as in a shell, with nothing expanded
  shard:
    description: K/N, to judge one part and leave the gates and the summary to `merge`
  merge:
    description: A glob of the shards' reports, to join them in place of a run
  cache:
    description: Whether to keep verdicts between runs
    default: "true"
  binary:
    description: The mutgrade program to use. Without it, the action builds its own checkout.

outputs:
  score:
    description: The score in percent. Empty with nothing to count.
    value: ${{ steps.judge.outputs.score }}
  missed:
    description: How many mutants the tests missed
    value: ${{ steps.judge.outputs.missed }}
  exit-code:
    description: 0 passed, 1 a gate failed, 2 wrong usage, 3 could not judge, 130 interrupted
    value: ${{ steps.judge.outputs.exit-code }}
  report:
    description: The path of the JSON report. Empty if there is none.
    value: ${{ steps.judge.outputs.report }}
  html:
    description: The path of the HTML report. Empty if there is none, and for a shard.
    value: ${{ steps.judge.outputs.html }}
  binary:
    description: The path of the program
    value: ${{ steps.plan.outputs.binary }}

runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_JOB_INDEX: ${{ strategy.job-index }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: exec python3 -BE "$GITHUB_ACTION_PATH/action" plan

    - id: built
      if: steps.plan.outputs.build-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.binary }}
        key: ${{ steps.plan.outputs.build-key }}

    - if: steps.plan.outputs.build-key != '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      env:
        INPUT_BINARY: ${{ steps.plan.outputs.binary }}
      run: exec python3 -BE "$GITHUB_ACTION_PATH/action" build

    - if: steps.plan.outputs.build-key != '' && steps.built.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.binary }}
        key: ${{ steps.plan.outputs.build-key }}

    - if: steps.plan.outputs.cache-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.cache-path }}
        key: ${{ steps.plan.outputs.cache-key }}
        restore-keys: ${{ steps.plan.outputs.cache-prefix }}

    - id: judge
      shell: bash
      env:
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_BINARY: ${{ steps.plan.outputs.binary }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_MIN_SCORE: ${{ inputs.min-score }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: exec python3 -BE "$GITHUB_ACTION_PATH/action" judge

    # A failed gate or a cancelled job leaves verdicts too.
    - if: always() && steps.plan.outputs.cache-key != '' && steps.judge.outputs.has-cache == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.cache-path }}
        key: ${{ steps.plan.outputs.cache-key }}
