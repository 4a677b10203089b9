"""Requirements, and checks that no builder sees, to measure Boss against one prompt. See docs/evals.md."""
