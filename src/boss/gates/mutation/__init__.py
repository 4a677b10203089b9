"""Running the tests in a copy with probes, which watch the code and can break a function."""
