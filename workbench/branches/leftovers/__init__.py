"""Find what still tests or names a dropped release, for a person to finish."""
