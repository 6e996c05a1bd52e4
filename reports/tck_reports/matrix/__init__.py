"""The capability matrix: backends against requirements, as a site, Markdown, JSON and badges."""
