# The agent CLIs that the `clis` suite drives, at pinned versions, and what isolates them.
debian npm nodejs npm
debian bwrap bubblewrap
debian ip iproute2

export BOSS_TEST_CLIS="$BOSS_TOOLS/agent-clis"
agent_clis=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  opencode-ai@1.19.5
  @google/gemini-cli@0.72.0
)
if [ "$(cat "$BOSS_TEST_CLIS/installed" 2>/dev/null)" != "${agent_clis[*]}" ]; then
  mkdir -p "$BOSS_TEST_CLIS"
  # npm 12 runs no install script without this, and two of the programs would be stubs.
  echo 'allow-scripts=@anthropic-ai/claude-code,opencode-ai' >"$BOSS_TEST_CLIS/.npmrc"
  npm install --no-audit --no-fund --prefix "$BOSS_TEST_CLIS" "${agent_clis[@]}"
  echo "${agent_clis[*]}" >"$BOSS_TEST_CLIS/installed"
fi
