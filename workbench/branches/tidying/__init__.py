"""Clean up after a pruned branch: its comment, the layout around it, and what only it used."""
