"""Our own sparse suite: its cases, their oracle, and the client of the runners in `kernels/`."""
