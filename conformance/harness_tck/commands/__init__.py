"""One module per subcommand, each with a typer function named `command`."""
