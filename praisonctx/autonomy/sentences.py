"""Splitting a prompt into the user's own sentences, and telling what kind each one is."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    QUESTION = auto()
    ERRAND = auto()  # asks to look, tell or run, which needs no edit
    HOLD = auto()  # declines a change, or says not to make one yet
    APPROVAL = auto()
    COURTESY = auto()  # a greeting, thanks, praise or a plain no
    WISH = auto()  # says how things should be
    STATEMENT = auto()  # anything else: an order, a complaint, a correction or a bare name for what is wanted


class Sentence(NamedTuple):
    """A sentence in lower case, without apostrophes or the opening words that add nothing."""

    text: str
    kind: Kind


_BREAK = r"(?<=[.!?;:])\s|(?<=[。\uff1f\uff01])|\n"
_FILLER = (
    r"please|pls|hi|hey|hello|ok|okay|so|now|briefly|also|and|but|then|just|well|oh|hm+|wait|actually|alright|right"
    r"|btw|first|next(?=,)|unrelated|quick question|question|just curious|out of curiosity|lets|let us"
    r"|help me|i (?:want|need|would like) you to|id like you to|(?:can|could|would|will) (?:you|u)"
)
_OPENING = rf"(?:(?:{_FILLER})\b[ ,]*)*+"

_ASKS_US = r"\b(?:can|could|would|will) (?:you|u)\b"  # its question mark is only manners

_QUESTION_WORDS = frozenset(
    "what whats who whos whom whose when whens where wheres why whys which how hows is isnt are arent was am does "
    "doesnt did didnt has can could would will should any anything define explain describe difference".split()
)
_QUESTION_START = r"(?:do|dont|have) (?:you|i|we|they|the \w+s|these|those) |tell me (?:about|a|what|how|why)\b"
# "when it fails, retry" and "what i want is a flag" start like questions.
_ONLY_LIKE_A_QUESTION = r"(?:when|where|what) (?:i|we|you|it|an?|the|theres?|users?|someone)\b|(?:should|would) be\b"
_QUESTION_THAT_REQUESTS = (
    r"(?:can|could|cant|couldnt|shall) (?:we|i (?:get|have))\b|(?:can|could) (?!an? ).{1,80} be \w"
    r"|(?:how|what) about (?:we|\w+ing)\b|why (?:not|dont (?:we|you))\b|shouldnt\b|any (?:chance|way)\b"
    r"|(?:would it be|is it) possible\b|is there a way\b|(?:do you )?mind \w+ing\b"
)
_ERRAND_VERBS = frozenset(
    "read find list show count check summarize summarise commit push pull search open tell report look see review "
    "inspect examine investigate explore compare rank walk give grep locate trace print display run rerun execute try "
    "start restart launch tag squash rebase stash checkout fetch diff cat ls git curl ping tail watch monitor measure "
    "profile benchmark confirm remind say reply answer respond think brainstorm suggest recommend propose plan "
    "estimate research dig figure understand diagnose calculate compute recap tldr eli5 status".split()
)
# "show a spinner when it loads", "try using a map" and "search should ignore case" start like errands.
_ONLY_LIKE_AN_ERRAND = (
    r"(?:give|show|tell|print|display) (?!me\b|us\b)(?:.* )?(?:when|if|on|instead|only|an?)\b"
    r"|try \w+ing\b|start (?:with|on|by)\b|give the |check for .* (?:before|after|when)\b"
    r"|\w+ (?:(?!if |that |what|wh|how|me |it )\w+ )?(?:is|are|isnt|arent|should|shouldnt|must|needs|doesnt)\b"
)
_HOLD = (
    r"\b(?:dont|do not|without|no) (?:\w+ ){0,2}(?:change|changing|edit|editing|touch|touching|modify|modifying|write)"
    r"(?: anything(?! else)| any (?:files|code)| yet| code| files|$)|\bno (?:code )?(?:changes|edits)\b"
    r"|\bnot yet\b|\bhold o(?:ff|n)\b|\bleave it$|\bno thanks\b|\bnever ?mind\b|^let me\b|\bmyself\b"
    r"|\bthoughts$|\bout loud\b"
)
_PLAIN_NO = frozenset("no nah nope stop dont".split())
_APPROVAL = (
    r"(?:y|yes|yeah|yep|yup|sure|go(?: on| ahead| for it|$)|continue|proceed|do(?: it| that| so|$)|carry on|keep going"
    r"|try again|retry|sounds good|lgtm|next)\b"
)
_COURTESY_WORDS = frozenset(
    "thanks thank thx ty cheers you u a lot so much very all for the help there good morning evening afternoon bye "
    "great nice perfect cool awesome excellent lovely fine looks to me it that thats this works worked work now well "
    "done job got i see makes sense understood interesting needed is".split()
)
_WISH = (
    r"\b(?:should|shouldnt|must|needs?|wants?|has to|have to|instead|id (?:like|love|prefer|rather)|would (?:like|be)"
    r"|supposed to|ought to)\b"
    r"|^(?!is|was|did|does|has|i )\w+ (?:it|them) (?:up|down|out|back|off|over|so|to|in)\b"  # speed it up
)
_WISH_TO_KNOW = (
    r"^(?:take|have) a look\b|^(?:im )?not sure (?:how|wh|if)"
    r"|\b(?:want|need|like|trying) to (?:know|understand|see|learn)\b|\bwondering\b|\bcurious\b"
)


def sentences_of(text: str) -> list[Sentence]:
    """Return the sentences of a text that is in lower case."""
    sentences = []
    for part in re.split(_BREAK, text.replace("'", "")):
        has_question_mark = part.rstrip().endswith(("?", "\uff1f"))
        whole = part.strip(" \t\r-*`.!?;:")
        words = without_opening(whole)
        if whole:
            sentences.append(Sentence(words, _kind_of(words, has_question_mark and not re.search(_ASKS_US, whole))))
    return sentences


def is_bare_approval(sentence: Sentence) -> bool:
    """Return whether it says to go on and adds nothing, so that only the conversation can tell what is wanted."""
    return re.fullmatch(rf"(?:(?:{_APPROVAL}|please)[ ,]*+)++", sentence.text) is not None


def without_opening(text: str) -> str:
    """Return the text without its opening words that add nothing, as in "ok, could you please"."""
    return re.sub(f"^ *{_OPENING}", "", text)


def _kind_of(text: str, has_question_mark: bool) -> Kind:
    words = re.findall(r"\w+", text)
    if text in _PLAIN_NO or (_COURTESY_WORDS.issuperset(words) and not has_question_mark):
        return Kind.COURTESY
    if re.search(_HOLD, text):
        return Kind.HOLD
    first = words[0] if words else ""
    if re.match(_QUESTION_THAT_REQUESTS, text):
        return Kind.ERRAND if not _ERRAND_VERBS.isdisjoint(words[2:3]) else Kind.WISH
    starts_as_question = first in _QUESTION_WORDS and not re.match(_ONLY_LIKE_A_QUESTION, text)
    if has_question_mark or starts_as_question or re.match(_QUESTION_START, text):
        return Kind.QUESTION
    if re.match(_APPROVAL, text):
        return Kind.APPROVAL
    if (first in _ERRAND_VERBS and not re.match(_ONLY_LIKE_AN_ERRAND, text)) or re.search(_WISH_TO_KNOW, text):
        return Kind.ERRAND
    return Kind.WISH if re.search(_WISH, text) else Kind.STATEMENT
