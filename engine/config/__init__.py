"""Settings, addresses and folders."""
