"""Claude Code's hooks.

They run on every tool call, under `python -I -S`, so they import nothing but the standard library and each
other. Even `typing` and `pathlib` each take about as long to import as Python takes to start.
"""
