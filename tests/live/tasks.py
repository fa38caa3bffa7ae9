"""Small tasks with checkable results, for a real model. TUNING shaped our prompts; HELD_OUT did not."""

import json
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Task(NamedTuple):
    prompt: str
    files: Callable[[], dict]
    check: Callable[[str, Path], bool]
    attach: str = ""


def says(*words):
    return lambda answer, folder: all(word.lower() in answer.lower().replace(",", "") for word in words)


def passes(code):
    return lambda answer, folder: (
        not subprocess.run([sys.executable, "-B", "-c", code], cwd=folder, capture_output=True).returncode
    )


def log(lines, planted, seed=0):
    draw = random.Random(seed)
    rows = [
        f"2026-03-01 {n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02} INFO worker-{draw.randrange(8)} "
        f"handled request {draw.randrange(10**6)} in {draw.randrange(900)} ms"
        for n in range(lines)
    ]
    for at, text in planted.items():
        rows[at] = f"{rows[at][:19]} {text}"
    return "\n".join(rows) + "\n"


def people(count):
    cities = ["Oslo", "Lima", "Pune", "Kyiv", "Cork", "Baku", "Graz"]
    return "id,name,city,age\n" + "".join(f"{n},user{n},{cities[n * n % 7]},{20 + n % 53}\n" for n in range(count))


def orders(count):
    status = ["paid", "paid", "shipped", "open"]
    records = (
        {"order": f"A{n}", "status": "refunded" if n % 131 == 0 else status[n % 4], "total": n * 7 % 500}
        for n in range(count)
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def manual(planted):
    filler = "This section describes routine upkeep of the unit and how to record it.\n" * 12
    return "# Manual\n\n" + "".join(f"## Section {n}\n\n{filler}{planted.get(n, '')}\n\n" for n in range(120))


TUNING = {
    "log-needle": Task(
        "What is the tracking code of shipment 7731 in this log?",
        lambda: {"app.log": log(150_000, {71_234: "INFO courier shipment 7731 has tracking code QX-90417"})},
        says("QX-90417"),
        "app.log",
    ),
    "log-failure": Task(
        "Why did the service stop?",
        lambda: {"app.log": log(40_000, {17_000: "FATAL cannot open /srv/data/index.db: permission denied"})},
        says("permission"),
        "app.log",
    ),
    "log-count": Task(
        "How many lines of this log contain the word retrying?",
        lambda: {"app.log": log(150_000, dict.fromkeys(range(100, 150_000, 4055), "INFO queue retrying the job"))},
        says("37"),
        "app.log",
    ),
    "log-line": Task(
        "Which user is named on line 12346 of this log?",
        lambda: {"app.log": log(30_000, {12_345: "INFO session opened by marisol"})},
        says("marisol"),
        "app.log",
    ),
    "csv-lookup": Task(
        "In people.csv, which city does user4242 live in?", lambda: {"people.csv": people(9000)}, says("Oslo")
    ),
    "manual": Task(
        "According to this manual, what torque do the flange bolts need?",
        lambda: {"manual.md": manual({77: "Tighten the flange bolts to 46 Nm."})},
        says("46"),
        "manual.md",
    ),
    "read-setting": Task(
        "Which port does config.py set?", lambda: {"config.py": "HOST = 'localhost'\nPORT = 8431\n"}, says("8431")
    ),
    "fix-operator": Task(
        "Fix the bug in calc.py: add must return the sum.",
        lambda: {"calc.py": "def add(a, b):\n    return a - b\n"},
        passes("from calc import add; assert add(2, 3) == 5"),
    ),
    "change-value": Task(
        "Change TIMEOUT in settings.py to 45.",
        lambda: {"settings.py": "DEBUG = False\nTIMEOUT = 10\nRETRIES = 3\n"},
        passes("import settings as s; assert (s.TIMEOUT, s.RETRIES) == (45, 3)"),
    ),
    "new-file": Task(
        "Create square.py with a function square(x) that returns x times x.",
        dict,
        passes("from square import square; assert square(7) == 49"),
    ),
}

HELD_OUT = {
    "log-invoice": Task(
        "Who approved invoice 5520, according to this log?",
        lambda: {"audit.log": log(120_000, {30_303: "INFO billing invoice 5520 approved by okonkwo"}, seed=1)},
        says("okonkwo"),
        "audit.log",
    ),
    "log-exception": Task(
        "Which module is missing?",
        lambda: {"ci.log": log(20_000, {9_100: "ModuleNotFoundError: No module named 'lxml'"}, seed=2)},
        says("lxml"),
        "ci.log",
    ),
    "jsonl-count": Task(
        "How many orders in this file are refunded?", lambda: {"orders.jsonl": orders(6000)}, says("46"), "orders.jsonl"
    ),
    "jsonl-lookup": Task(
        "What is the total of order A3333 in orders.jsonl?", lambda: {"orders.jsonl": orders(6000)}, says("331")
    ),
    "manual-filter": Task(
        "How often does this manual say to swap the pollen filter?",
        lambda: {"manual.md": manual({31: "Replace the pollen filter every 19 months."})},
        says("19"),
        "manual.md",
    ),
    "find-definition": Task(
        "Which file in this project defines parse_header?",
        lambda: {
            "a.py": "X = 1\n",
            "lib/wire.py": "def parse_header(data):\n    return data[:4]\n",
            "lib/util.py": "Y = 2\n",
        },
        says("wire.py"),
    ),
    "run-script": Task(
        "Run answer.py and tell me what it prints.", lambda: {"answer.py": "print(sum(range(77)) * 3)\n"}, says("8778")
    ),
    "fix-comparison": Task(
        "is_adult in people.py is wrong for age 18, which should count as adult. Fix it.",
        lambda: {"people.py": "def is_adult(age):\n    return age > 18\n"},
        passes("from people import is_adult as f; assert f(18) and not f(17)"),
    ),
    "rename": Task(
        "Rename the function greet to welcome in hello.py.",
        lambda: {"hello.py": "def greet(name):\n    return 'Hi ' + name\n"},
        passes("from hello import welcome; assert welcome('A') == 'Hi A'"),
    ),
    "add-function": Task(
        "Add a function double(x) that returns twice x to maths.py, and keep what is there.",
        lambda: {"maths.py": "def half(x):\n    return x / 2\n"},
        passes("from maths import double, half; assert double(4) == 8 and half(4) == 2"),
    ),
}


def attempt(task, folder):
    """Whether the command, with the model that the environment names, does the task; and its events."""
    for name, content in task.files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    options = ["--output", "jsonl", "--max-iterations", "8", "-q", *(["-f", task.attach] if task.attach else [])]
    done = subprocess.run(
        [sys.executable, "-m", "praisonctx", *options, task.prompt],
        cwd=folder,
        input="",
        capture_output=True,
        text=True,
    )
    events = [json.loads(line) for line in done.stdout.splitlines()]
    return events[-1]["status"] == "done" and task.check(events[-1]["result"], folder), events
