"""Remotes and forges: issues, pull requests, and what comes back from them."""
