name: Tribunal verify
description: Checks that a pull request is shown to work, with no model and no secret.
inputs:
  version:
    description: The release to use, such as v0.1.0. By default, the tag that `uses` names.
  archive:
    description: The path of a release archive that an earlier step has fetched, in place of a download.
  label:
    description: The label that stands for the rulings, when someone with write access adds it.
    default: tests-approved
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        ARCHIVE: ${{ inputs.archive }}
        SOURCE: ${{ github.action_repository }}
        VERSION: ${{ inputs.version || github.action_ref }}
        GH_TOKEN: ${{ github.token }}
    - id: rulings
      if: github.event.action == 'labeled' && github.event.label.name == inputs.label
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/rulings.sh"'
      env:
        SENDER: ${{ github.event.sender.login }}
        GH_TOKEN: ${{ github.token }}
    # This step runs the change's code, and so gets no token.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/verify.sh"'
      env:
        HEAD: ${{ github.event.pull_request.head.sha }}
        BASE: ${{ github.event.pull_request.base.sha }}
        ALLOWED_BY: ${{ steps.rulings.outputs.by }}
