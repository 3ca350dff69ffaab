"""Imports the ollama package, whatever proxy the environment names.

On import the package makes a client that we never use, and fails if httpx cannot speak to that proxy.
"""

import os

_no_proxy = os.environ.get("no_proxy")  # The lower-case name outranks the other.
os.environ.update(no_proxy="*")
try:
    import ollama
finally:
    os.environ.pop("no_proxy")
    if _no_proxy is not None:
        os.environ.update(no_proxy=_no_proxy)

__all__ = ["ollama"]
