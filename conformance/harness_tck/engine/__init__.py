"""Drive a backend through scenarios, and judge what was observed."""
