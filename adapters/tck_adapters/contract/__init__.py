"""The adapter contract: one module per facet, each with its protocol and its data."""
