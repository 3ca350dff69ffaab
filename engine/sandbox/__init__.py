"""Running untrusted code under confinement."""
