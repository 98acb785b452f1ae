"""Commands: parse, call the Python API, print."""
