"""Running all the rules over some bytes. Hyperscan finds each rule's trigger, and the rule then looks closely."""

from functools import cache
from operator import itemgetter

import hyperscan

from praisonctx.redaction.assignments import ASSIGNMENT_RULES
from praisonctx.redaction.pairs import PAIR_RULE
from praisonctx.redaction.places import PLACE_RULES
from praisonctx.redaction.private_keys import KEY_RULES
from praisonctx.redaction.spans import Finding
from praisonctx.redaction.tokens import FORM_RULES, UNKNOWN_FORM_RULE
from praisonctx.scanner import Scanner

# Of two rules that find the same secret, the earlier one names its kind.
RULES = [*KEY_RULES, *FORM_RULES, *PLACE_RULES, PAIR_RULE, *ASSIGNMENT_RULES, UNKNOWN_FORM_RULE]

_DENSE = 500  # matches in one piece of input
_SAME_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_SHAPE_BEFORE = 48
_SHAPE_AFTER = 24


@cache
def _scanner() -> Scanner:
    triggers = [rule.trigger.encode() for rule in RULES]
    return Scanner(triggers, hyperscan.HS_FLAG_PREFILTER, cached=True)  # as a prefilter, it takes look-aheads too


def find_by_rules(data: bytes) -> list[Finding]:
    """Return the secrets in `data`, in no order. One that ends with the data is found only if a newline follows."""
    hits = sorted(_scanner().scan(data), key=itemgetter(2, 1))
    # Where matches are dense, they are mostly the same text with other numbers, which need be judged only once.
    shapes = data.translate(_SAME_DIGITS) if len(hits) > _DENSE else b""
    harmless = set()
    previous_ends = [0] * len(RULES)
    findings: list[Finding] = []
    for _, number, end in hits:
        rule, shape = RULES[number], shapes[end - _SHAPE_BEFORE : end + _SHAPE_AFTER]
        has_known_form = rule is UNKNOWN_FORM_RULE and findings and findings[-1][1] == end - 1
        if not has_known_form and (number, shape) not in harmless:
            found = [(*span, number, rule.kind) for span in rule.find(data, previous_ends[number], end)]
            findings += found
            if shape and rule.is_local and not found:
                harmless.add((number, shape))
        previous_ends[number] = end
    return findings
