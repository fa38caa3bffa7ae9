import os
import random
import re
import string
import subprocess
import time
from pathlib import Path

from hypothesis import settings

from tests.scripted import ScriptedModel, call


def fake(length, alphabet=string.ascii_letters + string.digits, seed=0):
    """Characters that look like key material."""
    return "".join(random.Random(f"{seed}-{length}").choices(alphabet, k=length))


def fake_key(seed=0):
    return "sk-" + "proj-" + fake(48, seed=seed)


def private_key(line_end="\n", seed=0):
    """A key's text, and the lines of its body."""
    body = [fake(64, seed=seed + n) for n in range(5)] + [fake(11, seed=seed) + "="]
    return line_end.join(["-----BEGIN RSA " + "PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----", ""]), body


def untagged(text):
    """The text with each secret's placeholder as [REDACTED:kind]."""
    return re.sub(r"(\[REDACTED:[a-z-]+)-[0-9a-f]{8}\]", r"\1]", text)


def git(*arguments, cwd="."):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True, text=True).stdout


def write(files, root="."):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def repository(files, root="."):
    write(files, root)
    git("init", "-q", cwd=root)
    git("add", "-A", cwd=root)
    git("commit", "-qm", "start", cwd=root)


def finished_calls(agent, *calls):
    """Have the agent's scripted model make these calls in one prompt, a step each. Gives their last events."""
    model, events = ScriptedModel.by_url[agent.settings.base_url], []
    model.script(*calls, "Done.")
    result = agent.run("Use the tools", on_event=events.append)
    assert result.result == "Done.", result.error
    return [event for event in events if event.type == "tool_finished" and not event.agent]


def use_all(agent, *calls):
    """What the model sees when it makes these calls in one prompt."""
    return [event.text for event in finished_calls(agent, *calls)]


def use(agent, tool, /, **arguments):
    """What the model sees when it makes this call."""
    [text] = use_all(agent, call(tool, **arguments))
    return text


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return value


def is_running(marker):
    """Whether a process has this word among its arguments."""
    listing = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True, check=True).stdout
    return f"sleep {marker}" in listing.splitlines()


def unique_seconds():
    return f"300.{os.getpid()}{random.randrange(10**6)}"


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def assert_well_formed(request):
    """Every call has its result, right after it, and no result lacks its call."""
    waiting = []
    for message in request["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        else:
            assert not waiting
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting


def extends(later, earlier):
    return later["messages"][: len(earlier["messages"])] == earlier["messages"]


BUGGY = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}


def fewer(divisor):
    """Settings for a property whose examples are slow."""
    return settings(max_examples=settings().max_examples // divisor)
