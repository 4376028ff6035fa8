"""The ``pfa`` command: one module a subcommand. Heavy libraries load only inside the command that needs them."""
