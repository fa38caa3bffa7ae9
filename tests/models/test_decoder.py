import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from praisonctx.models.decoder import Decoder

FIELDS = "choices delta content tool_calls index id function name arguments usage prompt_tokens finish_reason"
FIELDS += " thinking_blocks reasoning_details reasoning_items signature text provider_specific_fields reasoning"
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4),
)
DELTAS = st.dictionaries(st.sampled_from(FIELDS.split()), JSON, max_size=3).map(
    lambda delta: {"choices": [{"delta": delta}]}
)


@given(st.lists(JSON | DELTAS, max_size=4))
def test_any_chunks_give_a_reply_that_can_be_logged_or_a_value_error(chunks):
    decoder = Decoder(["ping"], print, print)
    for chunk in chunks:
        with suppress(ValueError):
            decoder.feed(chunk)
    message = decoder.reply("m", set()).message
    assert json.dumps([message.text, message.opaque, *(call.arguments for call in message.calls)])
    assert len({call.id for call in message.calls}) == len(message.calls)


@given(st.text(max_size=60), st.dictionaries(st.text(max_size=5), st.text(max_size=9), max_size=3), st.integers(1, 9))
def test_the_reply_does_not_depend_on_how_it_is_cut(text, arguments, size):
    shown, encoded = [], json.dumps(arguments)
    decoder = Decoder(["ping"], shown.append, print)
    deltas = [{"content": text[at : at + size]} for at in range(0, len(text), size)]
    deltas.append({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "ping"}}]})
    deltas += [
        {"tool_calls": [{"index": 0, "function": {"arguments": encoded[at : at + size]}}]}
        for at in range(0, len(encoded), size)
    ]
    for delta in deltas:
        decoder.feed({"choices": [{"delta": delta}]})
    message = decoder.reply("m", set()).message
    assert "".join(shown) == message.text.lstrip() == text.lstrip()
    assert [call.arguments for call in message.calls] == [arguments]
