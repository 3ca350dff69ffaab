"""All text for the model, as TOML files."""
