"""One module for each `[deploy] target`. Each has a `deliver`, which `deploy/delivery.py` lists."""
