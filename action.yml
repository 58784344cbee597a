name: tfripple
description: Plan and apply the Terraform, OpenTofu and Terragrunt units that a change affects, in order
branding: {icon: git-merge, color: purple}

inputs:
  command:
    description: "The command to run, such as `affected`, `plan`, `apply`, `report` or `check`. `none` only puts tfripple on PATH."
    default: affected
  args:
    description: More arguments, split at white space. Quotes keep an argument together, and nothing is expanded.
  base:
    description: "`--base`: compare from the merge base with this revision, and not as the event says."
  head:
    description: "`--head`: read this commit, and not the one that is checked out."
  all:
    description: "`--all`, when `true`: select every unit."
  for:
    description: "`--for`: `plan` leaves out the order that only applying needs."
  max-waves:
    description: "`--max-waves`: fold the waves into this many matrices, from 1 to 10."
  max-jobs:
    description: "`--max-jobs`: batch a matrix into this many jobs, from 1 to 256."
  pack:
    description: "`--pack`: pack up to this many connected units into one job."
  batch:
    description: "`--batch`: the `batch` of a matrix entry."
  unit:
    description: "`--unit`, for each of the ids, which commas or line ends separate."
  stage:
    description: "`--stage`: the stage to apply."
  approve:
    description: "`--approve`, for each of the digests, which commas or line ends separate."
  refresh-only:
    description: "`--refresh-only`, when `true`: update only the state."
  branch:
    description: "`--branch`: the branch whose merges `apply` takes, if it is not the default branch."
  store:
    description: "`--store`: `ref` starts the ledger in a git ref, for which the job needs `contents: write`."
  forget:
    description: "`--forget`, for each of the removed units' ids, which commas or line ends separate."
  pinned:
    description: "`--pinned`: the output `pinned` of `command`."
  plan-json:
    description: "`--plan-json`, for each `[UNIT=]FILE`, which commas or line ends separate."
  post:
    description: "`--post`, when `true`: keep the pull request's comment or the drift issue up to date."
  download:
    description: Before the command, download the results in this run's artifacts whose names match this pattern.
  upload:
    description: After the command, even if it fails, upload the results that it wrote as an artifact of this name. `report` uploads all that it read.
  install-engines:
    description: When `true`, `plan` and `apply` download each version of terraform, tofu and Terragrunt that a unit asks for and PATH lacks.
    default: "true"
  cache:
    description: When `true`, providers, engines and a tfripple built from source are kept between runs.
    default: "true"
  working-directory:
    description: The directory to run in. Results are kept in its `.tfripple`.
    default: .
  token:
    description: The token with which missing commits are fetched and GitHub's API is called.
    default: ${{ github.token }}
  binary:
    description: The path of a tfripple to use as it is. The variable `TFRIPPLE_BINARY` does the same for a whole workflow.
  sha256:
    description: The SHA-256 that the downloaded tfripple must have, besides the one that its release lists.

outputs:
  has-affected:
    description: "`true` when a unit is affected, else `false`."
    value: ${{ steps.run.outputs.has-affected }}
  has-removed:
    description: "`true` when a unit is removed, else `false`."
    value: ${{ steps.run.outputs.has-removed }}
  unit-count:
    description: How many units are affected.
    value: ${{ steps.run.outputs.unit-count }}
  wave-count:
    description: How many of the wave matrices have jobs.
    value: ${{ steps.run.outputs.wave-count }}
  wave-0:
    description: The jobs of wave 0, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-0 }}
  wave-1:
    description: The jobs of wave 1, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-1 }}
  wave-2:
    description: The jobs of wave 2, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-2 }}
  wave-3:
    description: The jobs of wave 3, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-3 }}
  wave-4:
    description: The jobs of wave 4, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-4 }}
  wave-5:
    description: The jobs of wave 5, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-5 }}
  wave-6:
    description: The jobs of wave 6, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-6 }}
  wave-7:
    description: The jobs of wave 7, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-7 }}
  wave-8:
    description: The jobs of wave 8, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-8 }}
  wave-9:
    description: The jobs of wave 9, as JSON; `[]` when it has none.
    value: ${{ steps.run.outputs.wave-9 }}
  removed:
    description: The jobs for removed units, as JSON; `[]` when there are none.
    value: ${{ steps.run.outputs.removed }}
  matrix:
    description: One job for each affected unit, in order, as JSON. It is the empty string above 256 units.
    value: ${{ steps.run.outputs.matrix }}
  base:
    description: The commit at which the change starts; empty when every unit is selected.
    value: ${{ steps.run.outputs.base }}
  head:
    description: The commit at which the change ends.
    value: ${{ steps.run.outputs.head }}
  pinned:
    description: After `command`, the commit that the run's later jobs apply; empty when they apply nothing.
    value: ${{ steps.run.outputs.pinned }}
  stages:
    description: After `command`, the names of the stages to apply, as JSON; empty when `pinned` is.
    value: ${{ steps.run.outputs.stages }}
  binary:
    description: The path of the tfripple that ran.
    value: ${{ steps.download.outputs.binary }}

runs:
  using: composite
  steps:
    - id: download
      name: Download tfripple
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/download"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GIVEN_BINARY: ${{ inputs.binary }}
        GIVEN_SHA256: ${{ inputs.sha256 }}

    - name: Restore an earlier build
      if: ${{ steps.download.outputs.build-in != '' && inputs.cache == 'true' }}
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.download.outputs.build-in }}
        key: tfripple-build-${{ runner.os }}-${{ runner.arch }}-${{ steps.download.outputs.source }}

    - name: Build tfripple
      if: ${{ steps.download.outputs.build-in != '' }}
      shell: bash
      # In the action's own directory, so that the repository's Rust settings have no say.
      run: cd "$GITHUB_ACTION_PATH" && { test -x "$BINARY" || cargo install --locked --path . --root "$BUILD_IN"; }
      env:
        BINARY: ${{ steps.download.outputs.binary }}
        BUILD_IN: ${{ steps.download.outputs.build-in }}

    - name: Restore providers and engines
      if: >-
        ${{ inputs.cache == 'true' && (inputs.command == 'plan' || inputs.command == 'apply')
        && !contains(inputs.args, '--list') && !contains(inputs.args, '--finish') }}
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/tfripple/cache
        key: tfripple-tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('**/.terraform.lock.hcl', '**/.*-version', '**/.tool-versions') }}

    - name: Download earlier results
      if: ${{ inputs.download != '' }}
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.download }}
        merge-multiple: true
        path: ${{ inputs.working-directory }}/.tfripple
      env:
        ACTIONS_ARTIFACT_MAX_ARTIFACT_COUNT: "10000"

    - id: run
      name: Run tfripple
      if: ${{ inputs.command != 'none' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # With `exec`, the signal that cancels the job reaches tfripple, which lets the engine stop cleanly.
      run: exec bash "$GITHUB_ACTION_PATH/.github/action/run"
      env:
        # Under this name, tfripple hands the token to no engine or provider.
        TFRIPPLE_TOKEN: ${{ inputs.token }}
        TFRIPPLE_ACTION: ${{ steps.download.outputs.action }}
        INPUT_BINARY: ${{ steps.download.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_FOR: ${{ inputs.for }}
        INPUT_MAX_WAVES: ${{ inputs.max-waves }}
        INPUT_MAX_JOBS: ${{ inputs.max-jobs }}
        INPUT_PACK: ${{ inputs.pack }}
        INPUT_BATCH: ${{ inputs.batch }}
        INPUT_UNIT: ${{ inputs.unit }}
        INPUT_STAGE: ${{ inputs.stage }}
        INPUT_APPROVE: ${{ inputs.approve }}
        INPUT_REFRESH_ONLY: ${{ inputs.refresh-only }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_FORGET: ${{ inputs.forget }}
        INPUT_PINNED: ${{ inputs.pinned }}
        INPUT_PLAN_JSON: ${{ inputs.plan-json }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_INSTALL_ENGINES: ${{ inputs.install-engines }}

    - id: gather
      name: Gather the results
      if: ${{ always() && inputs.upload != '' && steps.run.outcome != 'skipped' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/gather"
      env:
        INPUT_COMMAND: ${{ inputs.command }}

    - name: Upload the results
      if: ${{ always() && steps.gather.outputs.results != '' }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.upload }}
        path: ${{ steps.gather.outputs.results }}
        overwrite: true
        if-no-files-found: ignore

    - name: Wait for the engines
      if: ${{ cancelled() && steps.run.outcome != 'skipped' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # A cancelled step is killed after ten seconds, and its engines may not have saved their states yet.
      run: '"$BINARY" wait'
      env:
        BINARY: ${{ steps.download.outputs.binary }}

    - id: rescue
      name: Look for a state that was not saved
      if: ${{ always() && (steps.run.outcome == 'failure' || steps.run.outcome == 'cancelled') }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/rescue"

    - name: Upload that state, encrypted
      if: ${{ always() && steps.rescue.outputs.path != '' }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.rescue.outputs.name }}
        path: ${{ steps.rescue.outputs.path }}
