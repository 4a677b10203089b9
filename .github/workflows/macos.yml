# Needs no secret and calls no model, so it runs in any fork: enable Actions there, then push or choose "Run workflow".
name: macOS

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

concurrency:
  group: macos-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Install a sleep that is not Apple's
        # Tests of orphans use it for any program of a project's. Apple's own hide their environment.
        run: |
          brew install coreutils
          mkdir "$RUNNER_TEMP/bin"
          ln -s "$(command -v gsleep)" "$RUNNER_TEMP/bin/sleep"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: ./test

  first-day:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Replay the demo, and open its app
        run: |
          ./boss demo "$RUNNER_TEMP/demo" --json >"$RUNNER_TEMP/demo.json"
          curl --fail --silent --show-error "$(jq -r .url "$RUNNER_TEMP/demo.json")" >/dev/null
      - name: Install Claude Code and Codex, and let doctor judge them with and without a key
        if: ${{ !cancelled() }}
        run: |
          git config --global user.name CI
          git config --global user.email ci@example.com
          npm install -g --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
          for agent in claude codex; do
            ./boss -C "$RUNNER_TEMP/empty" doctor --agent "$agent" | grep "$agent has no login"
            ANTHROPIC_API_KEY=dummy CODEX_API_KEY=dummy ./boss -C "$RUNNER_TEMP/empty" doctor --agent "$agent"
          done
