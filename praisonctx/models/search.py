"""Web search through litellm's providers."""

import json
import os
from http.client import HTTPException

from praisonctx.cancel import CancelToken
from praisonctx.errors import ToolError
from praisonctx.messages import Json
from praisonctx.models.helper_link import HelperLink
from praisonctx.models.routing import Route
from praisonctx.models.transport import Transport, events

_TIMEOUT = 60  # seconds for the provider; we wait twice as long for the helper, which may have to load first


def search_web(provider: str, url: str | None, keep_warm: float, query: str, cancel: CancelToken) -> list[Json]:
    """Return the results that a search provider gives for the query, or raise `ToolError`."""
    helper = HelperLink(Route(provider, "litellm", provider, base_url=url), keep_warm)
    transport = Transport(helper.connect)
    body = helper.wrap({"query": query, "search_provider": provider, "max_results": 8}, _TIMEOUT, dict(os.environ))
    try:
        with transport.request("/search", body, {}, _TIMEOUT * 2, cancel) as (response, _):
            first_event = next((data for data in events(response) if data), None)
            if first_event is None:
                raise ToolError("The search failed: there was no answer.")
            answer = json.loads(first_event)
    except (OSError, HTTPException, ValueError) as error:
        raise ToolError(f"The search failed: {error}.") from error
    finally:
        transport.close()
        helper.close()
    if "error" in answer:
        raise ToolError(f"The search failed: {answer['error']['message']}")
    return list(answer["results"])
