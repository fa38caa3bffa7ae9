"""What a call means when the model words it as it would for another agent's tools."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from praisonctx.messages import Json, ToolCall
from praisonctx.tools.tool import Tool

# Names are compared in small letters and without punctuation, so `readfile` also covers `read_file` and `ReadFile`.
_OTHER_TOOL_NAMES = {
    "shell": "bash sh exec terminal execcommand executecommand executebash runcommand runshellcommand runterminalcmd "
    "shellcommand localshell containerexec",
    "file_read": "read readfile view viewfile openfile cat ls list listdir listdirectory notebookread",
    "file_write": "write writefile writetofile createfile",
    "file_edit": "edit editfile multiedit replace strreplace searchreplace",
    "file_search": "grep rg search searchfiles grepsearch searchfilecontent glob find findfiles",
    "web_fetch": "fetch fetchurl",
    "update_plan": "todowrite writetodos",
    "execute_code": "python runpython",
}
_TOOLS_THAT_FIND_FILES = ("glob", "find", "findfiles")  # their `pattern` is a glob
_EDITORS = ("strreplaceeditor", "strreplacebasededittool")  # their `command` says which of our tools is meant
_EDITOR_COMMANDS = {"view": "file_read", "create": "file_write", "str_replace": "file_edit"}

_OTHER_ARGUMENT_NAMES = {
    "path": "filepath file filename targetfile absolutepath relativepath notebookpath dir dirpath directory folder",
    "content": "contents filetext filecontent text",
    "old": "oldstring oldstr oldtext search find",
    "new": "newstring newstr newtext replace replacement",
    "all": "replaceall",
    "offset": "startline linestart start",
    "limit": "maxlines numlines",
    "command": "cmd script",
    "background": "runinbackground isbackground",
    "pattern": "regex query",
    "glob": "include includepattern filepattern",
    "context": "contextlines c a b",
    "files_only": "fileswithmatches l",
    "ignore_case": "i caseinsensitive",
    "steps": "plan todos",
    "start_line": "offset",
    "id": "artifact artifactid job jobid",
    "job": "jobid id",
    "artifact": "artifactid id",
}
_NAMES_OF_A_FOLDER = ("workdir", "cwd", "workingdirectory", "workingdir", "directory", "dirpath")
_NAMES_OF_A_LAST_LINE = ("endline", "lineend", "end")
# These tell the user why the call is made, or ask for what we do anyway.
_WITHOUT_EFFECT = ("description", "explanation", "justification", "reason", "title", "instruction", "n", "linenumbers")
_CAPS_ON_RESULTS = ("limit", "headlimit", "maxresults")

_EXPANDED_START = r"(?s)(~|\$TMPDIR)(?:/|$)(.*)"  # of a folder
_SUFFIXES_OF_TYPES = {"python": "py", "rust": "rs", "ruby": "rb", "js": "{js,jsx,mjs,cjs}", "ts": "{ts,tsx}"}
_LEAST_MILLISECONDS = 10_000  # nobody waits for that many seconds
_OPERATORS = ("&&", "||", "|", "2>&1")  # `>` and `;` may well be arguments, as of grep and find


def as_meant(call: ToolCall, tools: Mapping[str, Tool]) -> ToolCall:
    """Return the call in the terms of our own tools. A call to one of the user's stays as it is."""
    arguments = dict(call.arguments)
    name = call.name if call.name in tools else _tool_meant(call.name, arguments, tools)
    if name not in tools:
        return call
    if tools[name].is_ours:
        arguments = renamed(arguments, tools[name].schema["parameters"]["properties"])
        if adapt := _ADAPTERS.get(name):
            adapt(arguments)
    return replace(call, name=name, arguments=arguments)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z\d]", "", name.lower())


def _tool_meant(given: str, arguments: Json, tools: Mapping[str, Tool]) -> str:
    plain = _plain(given.removeprefix("functions."))
    if plain in _EDITORS:
        return _EDITOR_COMMANDS.get(str(arguments.pop("command", "")), given)
    for name, tool in tools.items():
        if plain == _plain(name):
            return name
        if tool.is_ours and plain in _OTHER_TOOL_NAMES.get(name, "").split():
            if plain in _TOOLS_THAT_FIND_FILES and "pattern" in arguments and "glob" not in arguments:
                arguments["glob"] = arguments.pop("pattern")
            return name
    return given


def renamed(arguments: Json, parameters: Mapping[str, Any]) -> Json:
    """Return the arguments under the names of these parameters. An unknown one stays, to be reported."""
    meanings = {other: name for name in parameters for other in _OTHER_ARGUMENT_NAMES.get(name, "").split()}
    meanings |= {_plain(name): name for name in parameters}
    result = {name: value for name, value in arguments.items() if name in parameters and value is not None}
    for given, value in arguments.items():
        name = meanings.get(_plain(given), given)
        if value is None or _plain(given) in _WITHOUT_EFFECT:
            continue
        if result.setdefault(name, value) == value:
            continue
        if name == "context" and isinstance(value, int) and isinstance(result[name], int):  # as with -A and -B
            result[name] = max(value, result[name])
        else:
            result[given] = value
    return result


def _take(arguments: Json, *plain_names: str) -> Any:
    """Remove the argument that has one of these names, and return its value or None."""
    return next((arguments.pop(name) for name in arguments if _plain(name) in plain_names), None)


def _adapt_timeout(arguments: Json) -> None:
    with suppress(ValueError, TypeError):
        if milliseconds := _take(arguments, "timeoutms"):
            arguments["timeout"] = float(milliseconds) / 1000
        elif float(arguments.get("timeout", 0)) >= _LEAST_MILLISECONDS:
            arguments["timeout"] = float(arguments["timeout"]) / 1000


def _adapt_shell(arguments: Json) -> None:
    _adapt_timeout(arguments)
    if isinstance(arguments.get("commands"), list) and "command" not in arguments:
        arguments["command"] = " && ".join(map(str, arguments.pop("commands")))
    command = arguments.get("command")
    if isinstance(command, list) and command:
        command = arguments["command"] = _command_line([str(word) for word in command])
    folder = _take(arguments, *_NAMES_OF_A_FOLDER)
    if folder and folder != "." and isinstance(command, str):
        could_go_on_without = re.search(r"[;\n]|\|\||(?<![&>])&(?![&>])", command)
        joint = " || exit\n" if could_go_on_without else " && "
        start = re.match(_EXPANDED_START, str(folder))
        place = f"{start[1]}/{shlex.quote(start[2])}" if start else shlex.quote(str(folder))
        arguments["command"] = f"cd {place}{joint}{command}"


def _command_line(words: list[str]) -> str:
    """Return the line for a program with its arguments, a shell with its script, or several whole commands."""
    if len(words) == 3 and re.fullmatch(r"(?:.*/)?(?:ba|z)?sh -l?c", " ".join(words[:2])):
        return words[2]
    if " " in words[0]:
        return " && ".join(words)
    return " ".join(word if word in _OPERATORS else shlex.quote(word) for word in words)


def _adapt_read(arguments: Json) -> None:
    if not arguments:  # as a tool that lists a folder is called
        arguments["path"] = "."
    last = _take(arguments, *_NAMES_OF_A_LAST_LINE)
    with suppress(ValueError, TypeError):
        if view_range := _take(arguments, "viewrange"):
            arguments["offset"], last = view_range
        if last is not None and int(last) > 0:
            arguments["limit"] = int(last) - max(int(arguments.get("offset", 1)), 1) + 1
    if isinstance(arguments.get("symbol"), list):
        arguments["symbol"] = ",".join(map(str, arguments["symbol"]))


def _adapt_write(arguments: Json) -> None:
    content = arguments.get("content")
    is_json_file = str(arguments.get("path")).endswith((".json", ".ipynb"))
    if isinstance(content, dict) or (isinstance(content, list) and is_json_file):
        arguments["content"] = json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _adapt_edit(arguments: Json) -> None:
    edits = arguments.get("edits")
    if isinstance(edits, str):
        with suppress(ValueError):
            edits = json.loads(edits)
    if isinstance(edits, dict):
        edits = [edits]
    if isinstance(edits, list):
        fields = dict.fromkeys(("old", "new", "all"))
        arguments["edits"] = [renamed(edit, fields) if isinstance(edit, dict) else edit for edit in edits]


def _adapt_search(arguments: Json) -> None:
    _take(arguments, *_CAPS_ON_RESULTS)
    if arguments.get("multiline") is False:
        del arguments["multiline"]
    if "glob" not in arguments and (kind := _take(arguments, "type")):
        arguments["glob"] = f"*.{_SUFFIXES_OF_TYPES.get(str(kind), kind)}"
    if _take(arguments, "outputmode") == "files_with_matches":
        arguments["files_only"] = True
    if _take(arguments, "casesensitive") is False:
        arguments["ignore_case"] = True
    if _take(arguments, "literal", "fixedstrings") is True:
        arguments["pattern"] = re.escape(str(arguments.get("pattern", "")))


def _adapt_fetch(arguments: Json) -> None:
    _take(arguments, "prompt")  # the model reads the page itself


_ADAPTERS: dict[str, Callable[[Json], None]] = {
    "shell": _adapt_shell,
    "job_wait": _adapt_timeout,
    "file_read": _adapt_read,
    "file_write": _adapt_write,
    "file_edit": _adapt_edit,
    "file_search": _adapt_search,
    "web_fetch": _adapt_fetch,
}
