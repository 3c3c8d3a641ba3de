"""`branches suggest`: the `[branches]` facts that a tree shows."""
