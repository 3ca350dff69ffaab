"""Runs components in the sandbox, and says what their tests prove."""

from .evaluation import Session
from .results import Case, TestRun, Value, Verdict
from .verifier import Verifier

__all__ = ["Case", "Session", "TestRun", "Value", "Verdict", "Verifier"]
