"""Rules that read a change for work that only looks done. Each yields problems for what the change adds."""
