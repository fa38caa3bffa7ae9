"""What a provider's error means, and whether another try could help."""

import json
import re
import time
from contextlib import suppress
from typing import Any

from praisonctx.errors import ContextOverflowError, ProviderError, StaleReasoningError
from praisonctx.text import one_line

_TOO_LONG = re.compile(
    r"(?i)context[ _](?:length|size|window|limit)|ContextWindowExceeded"
    r"|(?:prompt|input|request) (?:is )?too (?:long|large)"
    r"|too many (?:input )?tokens|exceeds the maximum number of tokens|maximum (?:prompt|model) length"
)
_STATED_WINDOW = re.compile(
    r"(?i)(?:\"n_ctx\": ?|(?:context|prompt) (?:length|size|window) (?:is |of |\()(?:only )?"
    r"|tokens > |tokens allowed \()(\d{3,})"
)
_STALE_REASONING = re.compile(
    r"(?i)invalid .?signature.? in .?thinking|thinking.{0,40}cannot be modified|encrypted.content"
)
_OUT_OF_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit")


class Transient(ProviderError):
    """Worth up to `retries` more tries, the next after `wait` seconds if the provider said so."""

    def __init__(self, message: str, retries: int = 4, wait: float | None = None) -> None:
        super().__init__(message)
        self.retries, self.wait = retries, wait


def failure(status: int, body: str, retry_after: str | None = None) -> ProviderError:
    message = f"The provider answered {status}: {one_line(_explanation(body), 600) or 'no reason given'}"
    if status == 413 or (status != 429 and _TOO_LONG.search(body)):
        stated = _STATED_WINDOW.search(body)
        return ContextOverflowError(message, int(stated[1]) if stated else None)
    if status == 400 and _STALE_REASONING.search(body):
        return StaleReasoningError(message)
    if status in (401, 403):
        return ProviderError(f"{message} Check the API key; `praisonai doctor` shows which ones are set.")
    if (status in (408, 409, 429) or status >= 500) and not _OUT_OF_CREDIT.search(body):
        return Transient(message, wait=_seconds(retry_after))
    return ProviderError(message)


def failure_in_stream(error: Any) -> ProviderError:
    details = error if isinstance(error, dict) else {}
    status = details.get("code")
    valid = isinstance(status, int) and 400 <= status < 600
    return failure(status if valid and status else 500, json.dumps({"error": error}), details.get("retry_after"))


def _explanation(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(body)["error"]
        return str(error if isinstance(error, str) else error["message"])
    return body


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    if re.fullmatch(r"\d+(?:\.\d+)?", str(retry_after)):
        return float(retry_after)
    from email.utils import mktime_tz, parsedate_tz

    date = parsedate_tz(str(retry_after))
    return max(mktime_tz(date) - time.time(), 0) if date else None
