"""A suite that the user defines by commands: `[suite.NAME]`."""
