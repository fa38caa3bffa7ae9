"""Score the model that the environment names: python -m tests.benchmarks.answers tuning|held-out [TASK...]"""

import sys
import tempfile
import time
from pathlib import Path

from praisonctx.text import one_line
from tests.live.tasks import HELD_OUT, TUNING, attempt


def main(which, *names):
    tasks = {"tuning": TUNING, "held-out": HELD_OUT}[which]
    score = 0
    for name in names or tasks:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            passed, events = attempt(tasks[name], Path(folder))
        score += passed
        print(f"{'pass' if passed else 'FAIL'} {name} ({time.monotonic() - began:.0f} s)")
        for event in events:
            if event["type"] in ("tool_started", "tool_finished", "result"):
                said = event.get("arguments") or event.get("text") or event.get("error") or event.get("result")
                print(f"       {event.get('tool_name', 'answer')}: {one_line(str(said), 200)}", flush=True)
    print(f"{score} of {len(names or tasks)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
