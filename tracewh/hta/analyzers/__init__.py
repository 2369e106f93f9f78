"""The module paths under `hta.analyzers` that notebooks import from."""
