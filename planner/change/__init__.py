"""`change`: new versions of what is stored, carried through its dependents and proposed as a whole."""
