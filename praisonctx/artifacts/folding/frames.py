"""Folding the frames of libraries in stack traces. The project's frames stay, and so does the one that raised."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from praisonctx.text import plural

SIGN = r'[ |]+File ".*", line \d|[ \t]+at .*[\d)]$|goroutine \d+ \[|stack backtrace:'


class _Format(NamedTuple):
    """How a language prints a trace."""

    clue: str  # is in any text that has such a trace
    frame: str  # starts with the newline before it, and has a group `place`
    library: str  # is found in the place of a library's frame
    raises_last: bool = False
    unwinding: str = ""  # is found in the frames that come before the one that raised


_PYTHON_LIBRARY = r"(?:site|dist)-packages/|/lib(?:64)?/python\d[\d.]*t?/|^<frozen "
_NODE_LIBRARY = r"node_modules/|(?:^|[ (])node:|\(<anonymous>\)$|\(index \d+\)$"
_GO_PACKAGES = (
    "bufio|bytes|context|crypto|database|encoding|fmt|internal|io|log|maps|math|net|os|reflect|regexp|runtime|slices"
    "|sort|strconv|strings|sync|syscall|testing|text|time"
)

_FORMATS = (
    _Format(
        'File "',
        r'\n(?P<margin>[ |]+)File "(?P<place>[^"\n]+)", line \d+.*(?:\n(?P=margin)  .*)*',
        _PYTHON_LIBRARY,
        raises_last=True,
    ),
    # pytest's short form.
    _Format(": in ", r"\n(?P<place>\S+|<frozen \S+):\d+: in \S+(?:\n    .*)*", _PYTHON_LIBRARY, raises_last=True),
    # Node puts the brace that opens an error's properties after the last frame.
    _Format("node", r"\n +(?:at|❯) (?P<place>.*(?::\d+\)?|<anonymous>\)|index \d+\)))(?=(?: \{)?$)", _NODE_LIBRARY),
    # In TAP, its frames have no `at`.
    _Format(
        "stack: |", r"\n {4,}(?!at )(?P<place>(?:\w[\w.<> \[\]]* \()?(?:\S+:\d+:\d+|<anonymous>)\)?)$", _NODE_LIBRARY
    ),
    _Format(
        ".go:",
        r"\n(?P<place>\S.*\n\t\S+\.(?:go|s):\d+).*",
        rf"/pkg/mod/|^(?:created by )?({_GO_PACKAGES})[./].*\n.*/src/\1/|/src/runtime/\w+\.(?:go|s):|\t_testmain\.go",
        unwinding=r"^(?:panic\(|runtime[./]|testing\.tRunner\.func)",
    ),
    _Format(
        "stack backtrace:",
        r"\n +\d+: +(?P<place>(?:0x[0-9a-f]+ - )?[\w<].*(?:\n {10,}at .*)?)",
        r"at /rustc/|/\.cargo/registry/|/rustlib/src/|^(?:0x\w+ - )?<?(?:std|core|alloc|__rustc)(?:\[\w+\])?::",
        unwinding=r"rust_begin_unwind|::panicking::|::backtrace|::fmt::|_failed\b",
    ),
    _Format(
        ".java:",
        r"\n[ \t]+at (?P<place>[\w.$/@<>-]+)\((?:\w+\.\w+:\d+|Native Method|Unknown Source)\).*",
        r"^(?:app//)?(?:java|javax|jdk|sun|kotlin|scala|junit|worker\.org"
        r"|org\.(?:junit|opentest4j|testng|gradle|mockito|springframework(?!\.samples)|apache\.maven|codehaus\.plexus))\.",
    ),
)

# pytest prints a function from its start to the line that failed, marked `>`, and only then says where it is.
_PYTEST_SOURCE = r"(?m)^(?:    .*\n)++(?P<rest>>.*\n(?:[ E].*\n|\n)*+(?P<place>\S+):\d+: )?"


def fold_frames(text: str) -> str:
    """Return the text with each run of library frames replaced by a count."""
    text = "\n" + re.sub(_PYTEST_SOURCE, _without_library_source, text)
    for form in _FORMATS:
        if form.clue not in text:
            continue
        pieces = []
        done = 0
        for trace in _traces(text, form):
            pieces += [text[done : trace[0].start()], _folded(trace, form)]
            done = trace[-1].end()
        text = "".join(pieces) + text[done:]
    return text.removeprefix("\n")


def _without_library_source(found: re.Match[str]) -> str:
    if found["place"] and re.search(_PYTHON_LIBRARY, found["place"]):
        return found["rest"]
    return found[0]


def _traces(text: str, form: _Format) -> Iterator[list[re.Match[str]]]:
    """Yield each unbroken run of frames."""
    trace: list[re.Match[str]] = []
    for frame in re.finditer(form.frame, text, re.MULTILINE):
        if trace and trace[-1].end() != frame.start():
            yield trace
            trace = []
        trace.append(frame)
    if trace:
        yield trace


def _folded(trace: list[re.Match[str]], form: _Format) -> str:
    raiser = _raiser(trace, form)

    def is_routine(frame: re.Match[str]) -> bool:
        return frame is not raiser and re.search(form.library, frame["place"]) is not None

    pieces = []
    for are_routine, group in groupby(trace, is_routine):
        frames = [frame[0] for frame in group]
        if are_routine:
            pieces.append(f"\n  [{plural(len(frames), 'library frame')}]")
        else:
            pieces += frames
    return "".join(pieces)


def _raiser(trace: list[re.Match[str]], form: _Format) -> re.Match[str]:
    if form.raises_last:
        return trace[-1]
    for frame in trace:
        if not form.unwinding or not re.search(form.unwinding, frame["place"]):
            return frame
    return trace[0]
