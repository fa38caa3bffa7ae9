"""How much redaction hides, how little else it changes, and its speed.

python -m tests.benchmarks.redaction recall [tuning|held-out] | files FOLDER | speed
"""

import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

from praisonctx.redaction.redactor import Redactor
from praisonctx.text import shared_length
from tests.benchmarks.harness import heading, row
from tests.benchmarks.secret_samples import samples
from tests.helpers import fake, fake_key
from tests.live.tasks import log

MB = 10**6
PIECE = 256 * 1024
SURVIVING = 8  # this many characters of a secret in a row count as a leak
SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".yaml", ".yml", ".lock", ".sum", "-lock.json")


def leaks(sample):
    """Whether a part of the secret survives that is not also in the text around it."""
    hidden, around = Redactor().text(sample.text), sample.text.replace(sample.secret, "\0")
    length = min(SURVIVING, len(sample.secret))
    pieces = (sample.secret[at : at + length] for at in range(len(sample.secret) - length + 1))
    return any(piece in hidden and piece not in around for piece in pieces)


def recall(half="held-out"):
    """The misses go to stderr."""
    totals, hidden = Counter(), Counter()
    for sample in samples(half):
        totals[sample.group] += 1
        if leaks(sample):
            print(sample.label, repr(sample.text[:200]), sep="\t", file=sys.stderr)
        else:
            hidden[sample.group] += 1
    heading("Samples", "Count", "Hidden (%)")
    for group, total in totals.items():
        row(group, total, 100 * hidden[group] / total)


def files(folder):
    """Print each line that changes in the source and lock files under a folder, for a person or a model to judge."""
    count = changed = 0
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names if name.endswith(SUFFIXES)):
            if path.is_symlink():
                continue
            data = path.read_bytes()
            hidden = Redactor().data(data)
            count += 1
            changed += hidden != data
            for old, new in zip(data.split(b"\n"), hidden.split(b"\n"), strict=True) if hidden != data else ():
                if old != new:
                    at = shared_length(old, new)
                    print(path, old[max(at - 60, 0) : at], old[at : at + 80], sep="\t")
    print(f"{changed:,} of {count:,} files changed", file=sys.stderr)


def shapes():
    generator = random.Random(0)

    def each(template):
        return "".join(template.format(n=n, key=f"{generator.getrandbits(128):032x}") for n in range(60_000))

    return {
        "An ordinary log": log(14_000, {}),
        "A log in colour": "tests/test_app.py::test_one \x1b[32mPASSED\x1b[0m\x1b[32m   [ 12%]\x1b[0m\n",
        "Base64, in lines": "".join(fake(76, seed=n) + "\n" for n in range(5000)),
        "Base64, on one line": fake(MB),
        "Minified script dense in `token=`": each("var token=e.token||t[{n}];a.token=f(token);token=a{n},"),
        "Code dense in secrets' names": each("password = get_password({n})\ntoken = next_token({n})\n"),
        "Unclosed key headers": "-----BEGIN RSA " + "PRIVATE KEY-----\n",
        "Repeated prefixes": "sk-ghp_eyJ-AKIA://a:",
        "UTF-16": log(2000, {}).encode("utf-16-le").decode(),
        "A log with the same token on each line": each("12:00:01 INFO GET /api/items/{n} 200 12ms key " + fake_key() + "\n"),
        "Records that each have a secret of their own": each('{{"id": {n}, "name": "user {n}", "api_key": "{key}"}}\n'),
        "Nothing but different tokens": each("ghp_{key}abcd\n"),
        "Nothing but different URLs with passwords": each("redis://:{key}@host\n"),
        "Nothing but different labels of passwords": each('"password": "Enter the {key} one",\n'),
        "Nothing but different passwords": each("password=x{n}y!\n"),
    }  # fmt: skip


def megabytes_a_second(data):
    stream = Redactor([fake_key(1)]).stream()
    began = time.perf_counter()
    for at in range(0, len(data), PIECE):
        stream.feed(data[at : at + PIECE])
    stream.feed(b"", final=True)
    return len(data) / MB / (time.perf_counter() - began)


def speed():
    heading("Shape (MB/s)", "10 MB", "40 MB")
    Redactor().text("password=warm1up \x1b[m\0")
    for name, unit in shapes().items():
        data = unit.encode() * (40 * MB // len(unit) + 1)
        row(name, megabytes_a_second(data[: 10 * MB]), megabytes_a_second(data[: 40 * MB]))


if __name__ == "__main__":
    {"recall": recall, "files": files, "speed": speed}[sys.argv[1]](*sys.argv[2:])
