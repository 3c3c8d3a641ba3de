"""`branches raise`: the whole change that a new minimum calls for."""
