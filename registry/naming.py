"""The file name of a component that was built by itself."""

import hashlib
import re
import sys


def module_name(key: str) -> str:
    """The private module of the component with this key.

    It depends on the key alone, and two keys never share one, even on a case-blind disk.
    """
    if "." in key:
        module, _, bare = key.rpartition(".")
        return f"{module_name(bare)}__{_stem(module)}_{_digest(key)}"
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()
    is_taken = f"_{key}" in sys.stdlib_module_names or key in ("pytest", "toolcrib")
    if re.fullmatch(r"[a-z][a-z0-9_]*", key) and not key.endswith(("_type", "_const")) and not is_taken:
        return f"_{key}"
    if re.fullmatch(r"(?:[A-Z][a-z][a-z0-9]*)+", key):
        return f"_{words}_type"
    if re.fullmatch(r"[A-Z][A-Z0-9_]*", key):
        return f"_{key.lower()}_const"
    return f"_{_stem(words)}_{_digest(key)}"


def _stem(text: str) -> str:
    return re.sub(r"[^a-z0-9_]", "", text.lower().replace(".", "_"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
