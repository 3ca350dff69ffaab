"""Settings from flags, the environment, the project's file and the user's."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Settings:
    db: str = ""
    provider: Literal["ollama", "openai"] = "ollama"
    model: str = ""
    fallback_model: str = ""
    host: str = ""
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    context: int = 4096
    model_timeout: float = 300.0
    parallel: int = 1
    effort: Literal["low", "normal", "high"] = "normal"
    attempts: int | None = None
    token_budget: int | None = None
    time_budget: float | None = None
    sandbox: Literal["auto", "landlock", "bubblewrap", "sandbox-exec", "limits"] = "auto"
    test_timeout: float = 10.0
    memory_mb: int = 1024
    embeddings: bool = False
