"""The gate: judge reports by a policy, and keep its known failures and its pin."""
