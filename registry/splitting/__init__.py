"""How a module becomes components."""
