"""A failed request, and what the server's own words say about trying again."""

import re

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) (is )?too (long|large)|exceeds?.*context", re.I
)
_LASTING = re.compile(r"memory|unable to load|failed to load|grammar|schema|for format|quota|billing", re.I)
_WAIT = re.compile(r"(?:retry|try again) in (\d+(?:\.\d+)?)s\b", re.I)
_BY_THE_MINUTE = re.compile(r"per.?minute", re.I)
PATIENCE = "If it is only slow or busy, raise model_timeout (TOOLCRIB_MODEL_TIMEOUT)."


class ServerFault(Exception):
    """One failed request.

    `said` holds the server's words and `observed` our own; only the server's decide anything.
    `status` is the HTTP status and `wait` the seconds that the server asks for; each is 0 when there is none.
    `code` is the server's name for the error.
    """

    def __init__(
        self, said: str = "", status: int = 0, *, code: str = "", wait: float = 0.0, observed: str = ""
    ) -> None:
        self.is_bad_draw = code == "json_validate_failed"
        """Groq checks a reply against the schema only after it is written."""
        self.said = " ".join(said.split())[:4000]
        self.status = status
        asked = _WAIT.search(self.said)
        self.wait = wait or (float(asked[1]) if asked else 0.0)
        text = (self.said or observed)[:400]
        super().__init__(f"HTTP {status}: {text}" if status else text)

    @property
    def is_overflow(self) -> bool:
        return self.status not in (401, 403, 404, 429) and bool(_OVERFLOW.search(self.said))

    @property
    def is_out_of_memory(self) -> bool:
        return "memory" in self.said.lower()

    @property
    def is_busy(self) -> bool:
        """Waiting helps. A limit by the minute may speak of billing, just as an empty account does."""
        ends_soon = self.wait > 0 or bool(_BY_THE_MINUTE.search(self.said))
        return self.status in (429, 503) and (ends_soon or not _LASTING.search(self.said))

    @property
    def may_pass(self) -> bool:
        return (self.status in (0, 408) or self.status >= 500) and not _LASTING.search(self.said)

    @property
    def advice(self) -> str:
        if self.is_out_of_memory:
            return (
                "Choose a smaller model (TOOLCRIB_MODEL) or context (TOOLCRIB_CONTEXT), or free some memory."
            )
        if self.is_busy:
            return f"It asks for a wait of {self.wait:g} s. {PATIENCE}" if self.wait else PATIENCE
        if self.status in (402, 429):
            return "Check the account's credit and limits."
        if self.status in (401, 403):
            return "Check the API key (TOOLCRIB_API_KEY)."
        if self.status == 404:
            return "Check the model's name (TOOLCRIB_MODEL) and the server's address with `toolcrib doctor`."
        return "Check that the server is running and what its log says, or run `toolcrib doctor`."
