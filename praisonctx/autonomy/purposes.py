"""Telling when a call is repeated on purpose: to wait for something, or to measure it."""

import re

from praisonctx.messages import Json
from praisonctx.tools.tool import code_in

_SHORTEST_WAIT = 0.1  # seconds
_LEAST_SHARE_ASLEEP = 0.2  # of a call's time, if sleeping is all that shows it to be waiting

_TOOL_THAT_WAITS = r"(?i)(?<![a-z])(?:sleep|wait|poll|watch)(?![a-z])"
_START_OF_COMMAND = r"(?:^|[;&|(\n]|\b(?:do|then|sh|bash|timeout \S+) )\s*"
# A word for waiting counts as a program or a subcommand, but not in the name of a file or a test.
_WAITS = (
    rf"{_START_OF_COMMAND}(?:[\w./-]*/)?(?:wait|poll|watch)(?:[-_](?:for|until|on)|(?:\.\w+)?(?!\S))"
    rf"|{_START_OF_COMMAND}(?:inotifywait\b|sleep [^\d\s])"
    r"|(?s:\b(?:until|while|for) .*\bsleep\b)"
    r"|\b(?:kubectl|docker|compose|gh \w+|aws \w+|gcloud \w+|az \w+) (?:wait|watch)\b|\brollout status\b"
    r"| --(?:wait|watch|follow)(?![a-zA-Z]|=false)|\b(?:tail|logs) (?:\S+ )*-[fF]\b|\bsleep\([^\d]"
)
_SLEEP = r"(?<![\w./-])(?:time\.|asyncio\.)?sleep[ (](\d*\.?\d+)([mh]?)"
_SECONDS_IN = {"": 1, "m": 60, "h": 3600}

_COMMAND_THAT_MEASURES = (
    r"(?i)bench|hyperfine|timeit|profil|latency|throughput|measure|timing|speed|load.?test|--durations|time_total"
    r"|perf_counter|performance\.now|(?<![a-z])perf(?![a-z])|(?:^|[;&|({]\s*|/bin/)(?:time|wrk|ab|hey|k6|ping) "
    r"|^(?:uuidgen|mktemp)\b"
)
_OUTPUT_THAT_MEASURES = (
    r"(?i)\b(?:mean|median|avg|average|stdev|stddev|best of|p50|p9\d|latency|throughput)[ :=]+\d"
    r"|s per (?:loop|call|op|iter)|s/(?:op|iter)|±"
)
# A short output that gives a duration and no verdict has little else to say.
_LONGEST_BARE_TIMING = 200  # characters
_DURATION = r"\d ?(?:[nmµu]?s|secs?|seconds?)\b|(?i:elapsed|took|time)\W{1,3}\d+\.\d"
_FAILURE = r"(?i)[1-9]\d* fail|FAILED|error:"
_VERDICT = r"(?i)pass|fail|error|test|\bok\b|warning|cannot|not found"
_NUMBER_WORD = r"\d+|three|four|five|six|eight|ten|twenty|few|several|many|multiple"
_ASKS_FOR_REPEATS = (
    r"(?i)flak[ye]|intermittent|sometimes|occasionally|some of the time|now and then|at random|randomly|repeatedly"
    rf"|benchmark|\bspread\b|variance|\bnois[ey]\b|\b(?:{_NUMBER_WORD}) runs\b"
    rf"|\b(?:run|rerun|try|repeat|time|execute|measure|call)\b.{{0,60}}\b(?:{_NUMBER_WORD}) times\b"
)


def was_waiting(tool_name: str, arguments: Json, seconds: float) -> bool:
    """Return whether the call both took some time and reads as if it was meant to."""
    if seconds < _SHORTEST_WAIT:
        return False
    code = code_in(arguments)
    if re.search(_TOOL_THAT_WAITS, tool_name) or re.search(_WAITS, code):
        return True
    asleep = sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(_SLEEP, code))
    return asleep >= seconds * _LEAST_SHARE_ASLEEP


def measures(tool_name: str, arguments: Json, output: str, failed: bool) -> bool:
    """Return whether what differs from run to run in a call's output is what the call was made for."""
    if re.search(_OUTPUT_THAT_MEASURES, output):
        return True
    if failed or re.search(_FAILURE, output):
        return False
    if re.search(_COMMAND_THAT_MEASURES, tool_name) or re.search(_COMMAND_THAT_MEASURES, code_in(arguments)):
        return True
    is_short = len(output) <= _LONGEST_BARE_TIMING
    return is_short and re.search(_DURATION, output) is not None and not re.search(_VERDICT, output)


def asks_for_repeats(prompt: str) -> bool:
    """Return whether the user's words call for running something again and again, as "is it flaky?" does."""
    return re.search(_ASKS_FOR_REPEATS, prompt) is not None
