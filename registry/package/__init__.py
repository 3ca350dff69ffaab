"""A closure as files: the package that is verified, exported and installed."""
