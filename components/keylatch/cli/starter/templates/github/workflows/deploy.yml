name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      refresh:
        description: Refresh first, which repairs drift
        type: boolean
        default: false
      allow-data-loss:
        description: Deploy even if the preview loses data
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  stacks:
    name: Find the stacks
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      stacks: ${{ steps.stacks.outputs.stacks }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: stacks
        run: bash .github/scripts/stacks.sh
        env:
          KEYLATCH_STACKS: ${{ vars.KEYLATCH_STACKS }}

  dev:
    needs: stacks
    if: contains(fromJSON(needs.stacks.outputs.stacks), 'dev')
    uses: ./.github/workflows/up.yml
    permissions:
      contents: read
      id-token: write
      pull-requests: read
    with:
      stack: dev
      refresh: ${{ inputs.refresh == true }}
      allow-data-loss: ${{ inputs.allow-data-loss == true }}

  # Give the environment prod required reviewers. This also runs where dev is not set up.
  prod:
    needs: [stacks, dev]
    if: >-
      !cancelled() && needs.stacks.result == 'success'
      && (needs.dev.result == 'success' || needs.dev.result == 'skipped')
      && contains(fromJSON(needs.stacks.outputs.stacks), 'prod')
    uses: ./.github/workflows/up.yml
    permissions:
      contents: read
      id-token: write
      pull-requests: read
    with:
      stack: prod
      refresh: ${{ inputs.refresh == true }}
      allow-data-loss: ${{ inputs.allow-data-loss == true }}
