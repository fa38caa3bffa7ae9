"""What a provider's error means, and whether another try could help."""

import json
import re
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any
lazy from email.utils import mktime_tz, parsedate_tz

from praisonctx.errors import ContextOverflowError, ProviderError, StaleReasoningError
from praisonctx.text import one_line

# Each provider words these errors in its own way.
_TOO_LONG = (
    r"(?i)context[ _](?:length|size|window|limit)"
    r"|ContextWindowExceeded"
    r"|(?:prompt|input|request) (?:is )?too (?:long|large)"
    r"|too many (?:input )?tokens"
    r"|exceeds the maximum number of tokens"
    r"|maximum (?:prompt|model) length"
)
_STATED_WINDOW = (
    r"(?i)(?:\"n_ctx\": ?"  # "n_ctx": 4096
    r"|(?:context|prompt) (?:length|size|window) (?:is |of |\()(?:only )?"  # context length is 4096
    r"|tokens > "  # 5000 tokens > 4096
    r"|tokens allowed \()"  # tokens allowed (4096)
    r"(\d{3,})"
)
_STALE_REASONING = r"(?i)invalid .?signature.? in .?thinking|thinking.{0,40}cannot be modified|encrypted.content"
_OUT_OF_CREDIT = r"insufficient_quota|billing_hard_limit"

_ERROR_STATUSES = range(400, 600)


class Transient(ProviderError):
    """A failure that is worth up to `retries` more tries, the next after `wait` seconds if the provider said so."""

    def __init__(self, message: str, retries: int = 4, wait: float | None = None) -> None:
        super().__init__(message)
        self.retries = retries
        self.wait = wait


def failure(status: int, body: str, retry_after: str | None = None) -> ProviderError:
    """Return the error to raise for a response with this status and body."""
    reason = one_line(_explanation(body), 600) or "no reason given"
    message = f"The provider answered {status}: {reason}"
    if _is_overflow(status, body):
        return ContextOverflowError(message, _stated_window(body))
    if status == HTTPStatus.BAD_REQUEST and re.search(_STALE_REASONING, body):
        return StaleReasoningError(message)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return ProviderError(f"{message} Check the API key; `praisonai doctor` shows which ones are set.")
    if _is_transient(status, body):
        return Transient(message, wait=_seconds_to_wait(retry_after))
    return ProviderError(message)


def failure_in_stream(error: Any) -> ProviderError:
    """Return the error to raise for a chunk's `error` field."""
    details = error if isinstance(error, dict) else {}
    status = details.get("code")
    if not isinstance(status, int) or status not in _ERROR_STATUSES:
        status = HTTPStatus.INTERNAL_SERVER_ERROR
    return failure(status, json.dumps({"error": error}), details.get("retry_after"))


def _is_overflow(status: int, body: str) -> bool:
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return True
    if status == HTTPStatus.TOO_MANY_REQUESTS:  # a rate limit can speak of too many tokens as well
        return False
    return bool(re.search(_TOO_LONG, body))


def _stated_window(body: str) -> int | None:
    stated = re.search(_STATED_WINDOW, body)
    return int(stated[1]) if stated else None


def _is_transient(status: int, body: str) -> bool:
    if re.search(_OUT_OF_CREDIT, body):
        return False
    if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS):
        return True
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR


def _explanation(body: str) -> str:
    """Return the message in a JSON error, or the whole body if it has none."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(body)["error"]
        return error if isinstance(error, str) else str(error["message"])
    return body


def _seconds_to_wait(retry_after: str | None) -> float | None:
    """Return the wait that a Retry-After header asks for, whether it holds seconds or a date."""
    if not retry_after:
        return None
    if re.fullmatch(r"\d+(?:\.\d+)?", str(retry_after)):
        return float(retry_after)
    date = parsedate_tz(str(retry_after))
    if not date:
        return None
    return max(mktime_tz(date) - time.time(), 0)
