"""gate2: the running application."""
