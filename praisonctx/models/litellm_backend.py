"""Every provider that does not speak chat completions, translated by litellm. Runs in the helper process."""

import gc
import os
import threading
from collections import UserDict
from collections.abc import Generator
from http import HTTPStatus
from typing import Any

from praisonctx.messages import Json
from praisonctx.models.decoder import ABORTED

_QUIET_AND_OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",  # else it loads .env files
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOG": "CRITICAL",
    "HF_HUB_OFFLINE": "1",
}


class _ThreadEnvironment(threading.local, UserDict[str, str]):
    """Stands in for `os.environ`, where litellm looks for keys and endpoints, so that each request has its own."""


class LitellmBackend:
    """Answers chat and search requests through litellm."""

    def __init__(self) -> None:
        os.environ.update(_QUIET_AND_OFFLINE)
        gc.disable()  # the import makes millions of objects and frees none
        import litellm

        gc.freeze()
        gc.enable()
        self._litellm: Any = litellm
        for switch in ("suppress_debug_info", "drop_params", "modify_params", "disable_hf_tokenizer_download"):
            setattr(litellm, switch, True)
        # litellm would report these as "stop", and half a reply would pass for an answer.
        reasons = getattr(litellm.litellm_core_utils.core_helpers, "_FINISH_REASON_MAP", {})
        reasons.update({reason: reason for reason in ABORTED})
        os.environ = _ThreadEnvironment(dict(os.environ))  # type: ignore[assignment]  # noqa: B003

    def serve(self, path: str, request: Json) -> Generator[Json]:
        """Yield the chunks of a reply, or the one answer to a search."""
        os.environ.clear()
        os.environ.update(request["environment"], **_QUIET_AND_OFFLINE)
        arguments = {name: value for name, value in request["arguments"].items() if value is not None}
        if path == "/search":
            yield self._litellm.search(**arguments).model_dump()
            return
        stream = self._litellm.completion(**arguments, num_retries=0, max_retries=0)
        for chunk in stream:
            fields = chunk.model_dump(exclude_none=True, warnings=False)
            # When a stream just ends, litellm makes up a finish reason.
            claims_to_finish = any(choice.get("finish_reason") for choice in fields["choices"])
            if claims_to_finish and not _provider_finished(stream):
                raise ConnectionError("the reply ended early")
            yield fields

    def describe(self, error: Exception) -> Json:
        cause = getattr(error, "original_exception", None) or error
        before_traceback = str(cause).partition("Traceback (most recent")[0]
        return {
            "code": getattr(cause, "status_code", HTTPStatus.INTERNAL_SERVER_ERROR),
            "message": before_traceback.replace("litellm.", ""),
            "retry_after": _response_headers(cause).get("retry-after"),
        }

    def forget(self) -> None:
        """Drop litellm's cached clients, which hold keys."""
        self._litellm.in_memory_llm_clients_cache.flush_cache()


def _provider_finished(stream: Any) -> bool:
    return bool(stream.received_finish_reason or stream.intermittent_finish_reason)


def _response_headers(error: Exception) -> Any:
    """Return the headers of the response that caused the error, wherever litellm has put them."""
    if headers := getattr(error, "litellm_response_headers", None):
        return headers
    response = getattr(error, "response", None)
    return getattr(response, "headers", {})
