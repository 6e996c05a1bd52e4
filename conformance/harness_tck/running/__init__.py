"""Run the engine for the command: install, isolate in a worker, and gather the reports."""
