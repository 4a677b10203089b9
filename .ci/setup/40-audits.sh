# pip-audit, which security-audit calls, at a pinned version.
debian npm nodejs npm
if [ ! -x "$BOSS_TOOLS/pip-audit/bin/pip-audit" ]; then
  uv venv --quiet --clear "$BOSS_TOOLS/pip-audit"
  uv pip install --quiet --python "$BOSS_TOOLS/pip-audit" pip-audit==2.10.1
fi
