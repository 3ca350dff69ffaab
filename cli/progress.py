"""The terminal's listener: lasting lines for what happened, and one passing line for what is going on."""

import shutil
import sys
import textwrap
import threading
import time
from itertools import cycle
from typing import ClassVar, Self

from ..engine import events
from .output import colourful, command, count, harmless, note


class Display:
    current: ClassVar["Display"]
    """The one on the terminal now, so that a command can ask a question in the midst of progress."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._ticker: threading.Thread | None = None
        self._status = ""
        self._since = 0.0
        self._tenths: dict[str, int] = {}
        self._steps: list[str] = []
        self.acted: list[events.Acted] = []

    def __enter__(self) -> Self:
        Display.current = self
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self.clear()

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            if isinstance(event, events.Writing):
                doing = f"writing, {count(event.tokens, 'token')}" if event.tokens else "the model is reading"
                place = "" if event.step == "agent" else f"{event.step}, attempt {event.attempt}: "
                self._set(place + doing, restart=not event.tokens)
            elif isinstance(event, events.Progress):
                self._progress(event)
            else:
                self.clear()
                self._lasting(event)

    def ask(self, question: str) -> str:
        """Ctrl-D stops the command as Ctrl-C does: it must not pass for Enter, which takes a default."""
        with self._lock:
            self.clear()
            print(harmless(question), end="", file=sys.stderr, flush=True)
            line = ""
            try:
                line = sys.stdin.readline()
            finally:
                if not line.endswith("\n"):
                    note("")
            if not line:
                raise KeyboardInterrupt
            return line.strip()

    def clear(self) -> None:
        with self._lock:
            if self._status and self._ticker:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._status = ""

    def _lasting(self, event: events.Event) -> None:
        match event:
            case events.Notice(text):
                note(text, "dim")
            case events.Planned(steps):
                self._steps = [name for name, _ in steps]
                if len(steps) > 1:
                    note(f"Plan: {count(len(steps), 'step')}", "bold")
                    for number, (name, task) in enumerate(steps, 1):
                        note(f"  {number}. {name}: {headline(task)}".removesuffix(": "))
            case events.StepStarted(step, task):
                several = len(self._steps) > 1 and step in self._steps
                place = f"Step {self._steps.index(step) + 1}/{len(self._steps)}: {step}" if several else ""
                doing = "Building" if self._steps else "Changing"
                note(place or f"{doing}: {headline(task)}", "bold")
            case events.Attempted(step) if step.startswith("module "):
                note(f"  {step} written ({count(event.tokens_out, 'token')}, {event.seconds:.0f} s)", "dim")
            case events.Attempted():
                cost = f"{count(event.tokens_out, 'token')}, {event.seconds:.0f} s"
                verdict = "passed" if event.passed else "failed"
                label = f"{event.step}, " if len(self._steps) > 1 or event.step == "plan" else ""
                style = "green" if event.passed else "yellow"
                note(f"  {label}attempt {event.attempt} {verdict} ({cost})", style)
                if event.report:
                    note(textwrap.indent("\n".join(event.report.split("\n")[:4]), "    "), "dim")
            case events.Acted(tool, detail, result, ok):
                self.acted.append(event)
                note(f"{tool}: {headline(detail)}", "cyan")
                note(f"  {headline(result, 200)}", "dim" if ok else "yellow")
            case events.StepEnded(step, "blocked", _, reason):
                note(f"Skipped {step}: {reason}", "yellow")
            case events.RunEnded(run, "interrupted" | "error" as status):
                stopped = "Interrupted" if status == "interrupted" else "Stopped"
                way_on = f"`{command()} resume {run}` goes on from there"
                note(f"{stopped}. Finished steps are kept; {way_on}.", "yellow")

    def _progress(self, event: events.Progress) -> None:
        if not event.total:
            if event.total is None and event.label not in self._tenths and not colourful(sys.stderr):
                note(event.label)
            self._set(event.label if event.total is None else "", restart=event.label not in self._tenths)
            self._tenths[event.label] = 0
            return
        scale, unit = (1_000_000, " MB") if event.unit in ("B", "bytes") else (1, f" {event.unit}".rstrip())
        amount = f"{event.done // scale:,}/{event.total // scale:,}{unit}"
        share = min(event.done / event.total, 1)
        if share == 1:
            self.clear()
        elif colourful(sys.stderr):
            self._set(f"{event.label} {'━' * int(share * 20):─<20} {amount}", restart=not self._status)
        is_further = int(share * 10) > self._tenths.get(event.label, 0)
        if is_further and event.total > 20 and not colourful(sys.stderr):
            self._tenths[event.label] = int(share * 10)
            note(f"{event.label}: {amount}")

    def _set(self, status: str, *, restart: bool) -> None:
        if not status:
            self.clear()
        self._status = status
        self._since = time.monotonic() if restart else self._since
        if self._ticker is None and colourful(sys.stderr):
            self._ticker = threading.Thread(target=self._tick, daemon=True)
            self._ticker.start()

    def _tick(self) -> None:
        frames = cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
        while not self._closed.wait(0.15):
            with self._lock:
                if self._status:
                    seconds = time.monotonic() - self._since
                    line = f"  {next(frames)} {harmless(self._status)} ({seconds:.0f} s)"
                    width = shutil.get_terminal_size().columns - 1
                    print(f"\r\x1b[K{line[:width]}", end="", file=sys.stderr, flush=True)


def headline(task: str, width: int = 100) -> str:
    line = " ".join(task.split())
    return line if len(line) <= width else line[: width - 3] + "..."
