"""Asks the agent small questions about files, in order and with one registry, and checks its answers.

The questions were written by a model for this benchmark.
"""

import argparse
import re
import tempfile
from pathlib import Path

from harness import with_model
from loopback import serve
from proxy import Proxy

from toolcrib.engine import events
from toolcrib.planner import Toolcrib, UnsolvedError

FILES = {
    "notes.txt": "buy milk and eggs\ncall the plumber\nbuy stamps\nwater the plants and the lawn\n" * 7,
    "story.txt": "the fox ran and the hound ran after the fox\n" * 9 + "then everyone slept\n",
    "numbers.txt": "".join(f"{n * 37 % 101}\n" for n in range(1, 81)),
    "app.log": "".join(f"{'ERROR' if n % 7 == 0 else 'INFO'} request {n} handled\n" for n in range(1, 121)),
    "prices.csv": "item,price\npen,3\nbook,12\nlamp,40\nmug,7\n" + "".join(f"clip{n},1\n" for n in range(40)),
    "config.json": '{"name": "demo", "motto": "' + "slow and steady " * 12 + '", "port": 8431}\n',
}
QUESTIONS = {
    "How many different words are in notes.txt?": "11",
    "How many different words are in story.txt?": "9",
    "How many lines does app.log have?": "120",
    "How many lines of app.log contain ERROR?": "17",
    "What is the sum of the numbers in numbers.txt?": "4033",
    "What is the largest number in numbers.txt?": "100",
    "What is the longest word in story.txt?": "everyone",
    "Which word occurs most often in story.txt?": "the",
    "What is the total of the price column in prices.csv?": "102",
    "What is the port in config.json?": "8431",
}


def is_right(answer: str, wanted: str) -> bool:
    """A number must be the last one in the answer, and a word its last or a quoted one."""
    if wanted.isdigit():
        return [float(n) for n in re.findall(r"\d+(?:\.\d+)?", answer.replace(",", ""))[-1:]] == [int(wanted)]
    return wanted in re.findall(r"['\"](\w+)", answer) + re.findall(r"\w+", answer.lower())[-1:]


def show(event: events.Event) -> None:
    if isinstance(event, events.Acted):
        print(f"    {event.tool}: {event.detail[:200]!r} -> {event.result[:200]!r}", flush=True)


def main() -> None:
    options = with_model(argparse.ArgumentParser(description=__doc__))
    proxy, right = Proxy(options.host, options.cache), 0
    with serve(proxy.answer) as host, tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        db = Path(folder, "registry.db")
        with Toolcrib(db, provider="ollama", host=host, model=options.model, listener=show) as crib:
            for question, wanted in QUESTIONS.items():
                print(question, flush=True)
                try:
                    answer = crib.ask(question, folder=folder)
                except UnsolvedError:
                    answer = ""
                right += is_right(answer, wanted)
                print(f"    {'right' if is_right(answer, wanted) else 'wrong'}: {answer!r}", flush=True)
    print(f"{right} of {len(QUESTIONS)} right, {proxy.cost['tokens_out']:,} tokens written")


if __name__ == "__main__":
    main()
