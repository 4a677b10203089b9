"""One story or intent, from plan to commit."""
