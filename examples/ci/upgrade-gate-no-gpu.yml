# May we move to this toolchain? Both are compiled on a hosted runner, which has Docker and no GPU.
# Errors appear on their lines, and the summary says which kernels changed.
name: Upgrade gate without a GPU
on:
  workflow_dispatch:
    inputs:
      from:
        description: The toolchain in use
        default: cuda-12.9
      to:
        description: The toolchain to move to
        default: cuda-13.0
      kernels:
        description: Which changes of kernels block
        type: choice
        options: [report, no-worse, identical]
permissions:
  contents: read
env:
  # A repository variable with what pip should install, such as git+URL@TAG.
  WORKBENCH_SOURCE: ${{ vars.WORKBENCH_SOURCE }}

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      FROM: ${{ inputs.from }}
      TO: ${{ inputs.to }}
      KERNELS: ${{ inputs.kernels }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          persist-credentials: false
      - run: pipx install "$WORKBENCH_SOURCE"
      - run: workbench gate "$FROM" "$TO" --device none --kernels "$KERNELS" --out gate
      - if: always()
        # The step above gave the verdict and wrote the summary.
        run: GITHUB_STEP_SUMMARY='' workbench report gate --format html > report.html || true
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: |
            gate/
            report.html
          overwrite: true
