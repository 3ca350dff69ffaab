"""Python text, read and never run."""
