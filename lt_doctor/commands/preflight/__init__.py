"""`preflight`, which finds out whether declared shapes, data and models will fit and compute rightly."""
