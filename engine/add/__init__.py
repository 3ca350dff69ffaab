"""How the user's own code, or an export, becomes components."""
