"""Components leave as a package or a wheel."""
