"""One package per suite. Each has `QUESTION`, and modules that declare its requirements."""
