"""The code that runs inside the sandbox. It may import only the standard library, pytest and itself."""
