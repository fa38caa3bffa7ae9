"""JSON and tables as people leave them still preview as what they are."""

import json

import pytest

from praisonctx import FileSystemArtifactStore

RECORD = '{"id": 1, "url": "https://example.com/a,]"}'
DOCUMENT = json.dumps([json.loads(RECORD)] * 20, indent=1)
RECORDS = f"{RECORD}\n" * 20


def previewed(text, name):
    store = FileSystemArtifactStore()
    with store.open(store.store(text, {"name": name})) as file:
        return file.preview()


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{DOCUMENT}\n```\n",
        f"// exported\n{DOCUMENT}",
        f"/* exported\n today */{DOCUMENT[:-2]}, // the last\n]",
        f"```\n{RECORDS}```\n",
        f"// exported\n{RECORDS}",
    ],
)
def test_json_with_comments_a_fence_or_trailing_commas_shows_its_shape_and_a_warning(text):
    shown = previewed(text, "stdin")
    assert 'url: string  seen: "https://example.com/a,]"' in shown and "Strict parsers will refuse" in shown
    assert "Strict" not in previewed(DOCUMENT, "stdin") + previewed(RECORDS, "stdin")


def test_a_table_is_sampled_past_its_blank_rows_and_spaces():
    shown = previewed('id, city\n\n1, "Bern, BE"\n' + "2, Chur\n" * 20 + ",\n\n", "a.csv")
    assert 'city: seen: "Bern, BE", "Chur"' in shown
    assert shown.endswith('1: id, city\n3: 1, "Bern, BE"\n4: 2, Chur\n5: 2, Chur\n23: 2, Chur')
