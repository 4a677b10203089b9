# Copy this to .github/workflows/, and set the repository variable BOSS_SOURCE to the address of your
# copy of Boss, such as git+https://github.com/OWNER/NAME@COMMIT.
name: Boss gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # an edit may declare a removed test

permissions:
  contents: read

concurrency:
  group: boss-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Install Boss
        env:
          SOURCE: ${{ vars.BOSS_SOURCE }}
        run: |
          uv tool install "${SOURCE:?Set the repository variable BOSS_SOURCE}"
          uv tool dir --bin >> "$GITHUB_PATH"
      - name: Judge the change
        env:
          BASE: origin/${{ github.base_ref }}
          BODY: ${{ github.event.pull_request.body }}
        run: |
          mapfile -t removed < <(tr -d '\r' <<< "$BODY" | sed -n 's/^Removed-test: */--removed=/Ip')
          boss gate --base "$BASE" --annotate "${removed[@]}"
