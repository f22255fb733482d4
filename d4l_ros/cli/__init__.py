"""The `d4l` command: one module per subcommand."""
