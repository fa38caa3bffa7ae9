"""Reading a name and its value, in the syntax of any common language, settings file or command line."""

import re
import string

from praisonctx.redaction.verdicts import Setting

_QUOTE = r"""(?:[bruLNf@]?\\*["'`])"""
_CLOSING = r"""(?:\\*["'`]\]?|\[\d*\]|\]|\*\*)?"""  # of a name in quotes, brackets or bold, or of an array in C
_TYPE = r"(?:[: ] ?&?[A-Za-z][\w.\[\]?]*(?: \| \w+)?| \{ get;[ \w;]*\}| As String)"
_SETS = r"[ \t]*(?:=>|<-|\|\|=|:-|[:?]?=|:(?:\*\*)?)[ \t]*"
_WRAPPER = r"(?:(?:String::from|\[\]byte|Some|new String|Secret\w*(?:::new)?|Buffer\.from|aws\.String)\(|\((?=\r?\n))"
_NEXT_LINE = r"""(?:[|>]-?\r?\n[ \t]+|\r?\n[ \t]+(?=["'][^\n]{1,2000}["'][,;]?\r?\n))"""  # in YAML, or wrapped code
# A name is also followed by its value in a call, a comparison, a fallback, a command, a sentence and XML.
_CALLS = r"(?:\(|, ?|\)? ?(?:[=!]==?|\|\||\?\?|\?:|or) ?)"
_PRECEDES = r"(?:[ \t]+(?:is:? |to )?|>)"

ASSIGNMENT = re.compile(
    rf"""(?P<name>[\w.-]++)(?P<closing>{_CLOSING})"""
    rf"""(?:(?P<calls>{_CALLS})(?={_QUOTE})"""
    rf"""|(?P<sets>(?:{_TYPE}(?= ?= ?{_QUOTE}))?{_SETS})(?:{_WRAPPER}(?=\s*{_QUOTE}))?{_NEXT_LINE}?"""
    rf"""|(?P<precedes>{_PRECEDES})(?![`-]))"""
    # The value is the last group to match. Each group is named for the quotes around it.
    r"""(?:[bruLNf@]?(?:\\+"(?P<escaped>[^"\\\n]++)\\+["]"""
    r"""|"{3}(?P<triple>[^"\n]++)"{3}"""
    r"""|"(?P<double>(?:[^"\\\n]|\\.)++)["]"""
    r"""|'(?P<single>(?:[^'\\\n]|\\'(?![\s,;)])|''|\\)++)'"""
    r"""|`(?P<backtick>[^`\n]++)`)"""
    r"""|(?:<!\[CDATA\[)?(?P<bare>[^\s"'`\\=\0-\x1f][^\s"'`\\\0-\x1f]*+))""".encode()
)
CONTEXT = 120  # bytes that are read before a name, and after a word for the rest of its line

_NAME_CHARACTERS = (string.ascii_letters + string.digits + "_.-").encode()
_LINE_START = (
    rb"(?:[\n\0>#+-]|\d[:\t]|\xef\xbb\xbf)"  # the true start, or the end of what grep, cat -n or a diff put there
    rb"[ \t]*(?:(?:export|ENV|ARG|set|SET|local|readonly|declare -\w+)[ \t]+|\$env:)?"
)
_SETS_WITH_A_SPACE = rb"\b(?:ENV|setenv|setx|set(?: -\w+)?|define|login \S+) +"
_LONGEST_LINE_START = 32
_REST_OF_LINE = rb"[^\r\n\0]*?(?=[ \t]*[\r\n\0]|[ \t]+[#;])"
_PHRASE = rb"[A-Za-z]+(?: [A-Za-z\d!?]+){1,7}"
_END_OF_PARAMETER = rb"[&;,<]|[)\]}]+(?![\w!@#$%^*])|\.\Z"
_END_OF_ARGUMENT = rb"[&;,](?:\w+=|&|\Z)|</|[)\]}]+[,;.]?\Z|\.\Z"
_ELEMENT = rb"[^<\n]*?(?=(?:\]\]>)?</)"
_LOOKS_UP = rb"(?i)(?:^|[._])(?:get|read|load|fetch|find|has|is|ask|prompt|delete|remove|parse|lookup|create)\w*$"

Value = tuple[bytes, Setting]
_NOTHING = (b"", Setting.CODE)


class Assignment:
    """A match of `ASSIGNMENT`, which may start in the middle of the name."""

    def __init__(self, match: re.Match[bytes]) -> None:
        start, data = match.start(), match.string
        context = data[start - CONTEXT : start] if start > CONTEXT else b"\n" + data[:start]
        self.before = context.rstrip(_NAME_CHARACTERS)
        self.name = context[len(self.before) :] + match["name"]
        self.value_start = match.start(match.lastgroup or 0)
        self.sets = match["sets"] or b""
        self._closing = match["closing"]
        self._match = match
        self._is_option = self.name.startswith(b"-")
        self._is_variable = self.sets.strip() in (b"=", b"?=") and self.name.isupper()

    def value(self) -> Value:
        """Return the value and the setting in which it stands, or nothing if it is not the name's."""
        match = self._match
        if match.lastgroup != "bare":
            text = match[match.lastgroup or 0]
            return self._set_to(text) if self.sets else self._argument(text, match["calls"] or b"")
        if self._closing.endswith((b'"', b"]", b"`")) or match["calls"]:  # a number in JSON, or an expression
            return _NOTHING
        if b"=" not in self.sets and self._follows(rb"/|\D:"):  # the name is part of a path or of an address
            return _NOTHING
        if match["precedes"] == b">":
            element = self._rest(_ELEMENT)
            return (element, Setting.QUOTED) if self._follows(rb"[<:]") else _NOTHING
        return self._bare_value(match["bare"]) if self.sets else self._next_word(match["bare"])

    def _set_to(self, text: bytes) -> Value:
        is_next_attribute = self._closing.endswith(b'"') and re.match(rb" \w", self.sets)
        if is_next_attribute or self._follows(rb"""\? ?["'`]"""):  # or the other branch of a condition
            return _NOTHING
        if self._is_variable and self.sets == b"=":
            if self._match.lastgroup == "backtick":  # a shell runs that
                return _NOTHING
            return text, Setting.ENVIRONMENT
        is_constant_as_key = self.name.isupper() and self._follows(rb"[\[{]")
        return text, Setting.ARGUMENT if is_constant_as_key else Setting.QUOTED

    def _argument(self, text: bytes, calls: bytes) -> Value:
        if self.name.startswith(b"--"):
            return _NOTHING if text.startswith(b"--") else (text, Setting.QUOTED)
        if calls == b"(":
            is_only_argument = self._match.string.startswith(b")", self._match.end())
            belongs = is_only_argument and not re.search(_LOOKS_UP, self.name)
        elif calls.startswith(b","):  # the first two arguments of a call, and not any two items of a list
            if self.name.isupper() and self._follows(rb"""(?i:env[\w.]*|define)\( ?\\?["']"""):
                return text, Setting.ENVIRONMENT
            belongs = self._follows(rb"""\w\( ?\\?["']""")
        else:
            belongs = self._closing not in (b'"', b"'") or calls.startswith(b")")
        return (text, Setting.ARGUMENT) if belongs else _NOTHING

    def _next_word(self, word: bytes) -> Value:
        """Return a value that only a space parts from its name."""
        rest = self._rest(_REST_OF_LINE)
        if self._closing or (self._is_option and re.match(rb"[a-z]+ [a-z]+ ", rest)):  # a sentence about an option
            return _NOTHING
        if self._is_option or (rest == word and self._follows(_SETS_WITH_A_SPACE)):
            return word, Setting.OPTION
        if rest == word and self._follows(rb"\n[ \t]*"):
            return word, Setting.LINE
        is_stated = self._match["precedes"].strip().startswith(b"is") and re.search(rb"\d", word)
        return word.rstrip(b".,;:)"), Setting.LINE if is_stated else Setting.PROSE

    def _bare_value(self, word: bytes) -> Value:
        if self._follows(rb"\$\{"):  # a variable of a shell, or a property of Spring
            is_fallback = self.sets in (b":-", b":=") or (
                self.sets == b":" and word[:1].isalnum() and b"." in self.name
            )
            return (word.partition(b"}")[0], Setting.OPTION) if is_fallback else _NOTHING
        if line := self._whole_line(word):
            if self._is_variable and self.sets != b" = ":
                return line, Setting.ENVIRONMENT
            return line, Setting.CODE_OR_LINE if b" =" in self.sets or b":=" in self.sets else Setting.LINE
        parameter = re.split(_END_OF_PARAMETER, word, maxsplit=1)[0]
        if self.sets != b"=":
            return parameter, Setting.CODE
        if self._follows(rb"[?&]|[\w}];"):
            return parameter, Setting.OPTION
        if self._is_option or self._follows(rb"=") or (self._is_variable and not word.endswith(b",")):
            return re.split(_END_OF_ARGUMENT, word, maxsplit=1)[0], Setting.OPTION
        return parameter, Setting.OPTION if self._follows(rb"\w ") and parameter == word else Setting.CODE

    def _whole_line(self, word: bytes) -> bytes:
        """Return the whole value if the assignment fills a line, as in a settings file, and else nothing."""
        if not self._follows(_LINE_START) or re.search(rb"[&;]\w+=", word):
            return b""
        line = self._rest(_REST_OF_LINE)
        is_one_word = len(line.split()) == 1 and not re.search(rb"""[,;"'`]\Z|\\n""", line)
        return line if is_one_word or re.fullmatch(_PHRASE, line) else b""

    def _follows(self, pattern: bytes) -> bool:
        """Return whether the pattern comes right before the name."""
        return bool(re.search(rb"(?:%s)\Z" % pattern, self.before[-_LONGEST_LINE_START:]))

    def _rest(self, pattern: bytes) -> bytes:
        """Return what the pattern matches from the start of the value."""
        found = re.compile(pattern).match(self._match.string, self.value_start, self._match.end() + CONTEXT)
        return found[0] if found else b""
