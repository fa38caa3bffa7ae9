"""Files that are compressed, archived, in UTF-16 or with CR line ends give what the clean file gives."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import re
import tarfile
import tempfile
import zipfile
import zlib
from compression import zstd
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import ArtifactError, FileSystemArtifactStore, Project, StorageError, UsageError
from praisonctx.artifacts import writer
from praisonctx.runs.layout import disk_usage
from tests.helpers import fake, fake_key, stored_bytes, untagged, use, use_all, write
from tests.scripted import call

SHORT = "step 1 ok\nERROR: Zürich 🚂 is unreachable\nstep 3 ok\n".encode()
LONG = b"".join(b"step %d ok\n" % n for n in range(30_000)) + SHORT
TABLE = b"id;city\n" + b"".join(b"%d;Bern\n" % n for n in range(50))
PNG = b"\x89PNG\r\n\x1a\n" + bytes(100)
KEY_LINE = f"using {fake_key()}\n".encode()


def zipped(files, comment=b""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = comment
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def gzipped_as(name, content):
    data = io.BytesIO()
    with gzip.GzipFile(name, "wb", fileobj=data) as file:
        file.write(content)
    return data.getvalue()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


FORMS = {
    "gzip": lambda data: gzip.compress(data[:20], 1) + gzip.compress(data[20:], 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": bz2.compress,
    "zstd": zstd.compress,
    "zip": lambda data: zipped({"logs/": "", "logs/app.log": data, "__MACOSX/logs/._app.log": bytes(40)}),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16-be": lambda data: f"\ufeff{data.decode()}".encode("utf-16-be"),
    "utf-32": lambda data: data.decode().encode("utf-32"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "all-at-once": lambda data: gzip.compress(zipped({"app.log": data.decode().replace("\n", "\r").encode("utf-16")})),
}
every_form = pytest.mark.parametrize("pack", FORMS.values(), ids=FORMS)


@pytest.fixture
def store(tmp_path):
    return FileSystemArtifactStore(tmp_path / "store")


def add(store, data, name="input"):
    return store.store_file([data[at : at + 70_001] for at in range(0, len(data), 70_001)], {"name": name})


def exported(store, ref):
    with store.open(ref) as file:
        return b"".join(file.export())


def preview(store, ref):
    with store.open(ref) as file:
        return file.preview()


def attached(agent, model, *files):
    """What the model is told of the files, without ids, and the warnings that the user gets."""
    model.script("Done.")
    events = []
    result = agent.run("Look", files, on_event=events.append)
    assert result.result == "Done.", result.error
    [text] = re.findall(r"(?s)<attachment .*</attachment>", model.requests[-1]["messages"][-1]["content"])
    return without_ids(text), [event.message for event in events if event.type == "notice" and event.kind == "warning"]


def without_ids(text):
    return re.sub(r"artifact [0-9a-f]{10}", "artifact ID", text)


def keeps_no_original(store):
    return not list(store.base_dir.rglob("*.original")) and not list(store.base_dir.rglob(".draft*"))


@every_form
def test_the_model_gets_what_the_clean_file_gives(agent, model, pack):
    def everything_shown(data):
        write({"app.log": data})
        reads = use_all(agent, call("file_read", path="app.log"), call("file_read", path="app.log", offset=2, limit=1))
        shown = attached(agent, model, "app.log"), [without_ids(read) for read in reads]
        agent.reset()
        return shown

    for content in (SHORT + KEY_LINE, LONG):
        assert everything_shown(pack(content)) == everything_shown(content)
    assert fake_key() not in json.dumps(model.requests)


@every_form
def test_export_gives_the_original_unless_a_secret_was_hidden(store, pack):
    ref = add(store, original := pack(LONG + KEY_LINE))
    assert untagged(exported(store, ref).decode()) == f"{LONG.decode()}using [REDACTED:api-key]\n"
    assert keeps_no_original(store) and original[-50:] not in stored_bytes(store.base_dir)

    ref = add(store, original := pack(LONG))
    assert [match.line_number for match in store.grep(ref, "Zürich . is")] == [30_002]
    assert exported(store, ref) == original and not ref.warning


def test_the_command_reads_a_pipe_and_a_file(praisonai, model):
    original = zipped({"a.log": LONG, "b.log": b"all well\n"})
    model.script(call("artifact_grep", artifact="stdin", pattern="unreachable"), "Done.")
    assert praisonai("Find the error in this log", input=original).returncode == 0
    assert "30003:ERROR: Zürich" in model.results()[0]
    assert praisonai("artifacts", "export", "stdin", input=b"").stdout == original

    write({"app.log.gz": gzip.compress(LONG)[:-200]})
    added = praisonai("artifacts", "add", "app.log.gz")
    assert added.stderr == "warning: app.log.gz is cut short, so its end is missing.\n"
    assert praisonai("artifacts", "grep", added.stdout.strip(), "step 7 ").stdout == "8:step 7 ok\n"


def test_a_piped_prompt_should_be_utf_8(praisonai, model):
    model.script("Done.")
    assert b"not all UTF-8" in praisonai("run", input="Grüezi".encode("cp1252")).stderr
    assert model.requests[0]["messages"][-1]["content"].startswith("Gr\ufffdezi")
    assert b"not UTF-8 text" in praisonai("run", input="start\n".encode("utf-16") + KEY_LINE).stderr


def test_an_edit_keeps_cr_line_ends_and_a_compressed_file_is_not_overwritten(agent):
    write({"old.txt": "a\rb\rc\r", "app.log.gz": gzip.compress(SHORT)})
    use(agent, "file_edit", path="old.txt", old="a\nb", new="a\nx\nb")
    assert Path("old.txt").read_bytes() == b"a\rx\rb\rc\r"
    assert "Unpack it" in use(agent, "file_write", path="app.log.gz", content="text")


def test_any_binary_stream_can_be_attached(agent, model):
    write({"app.log": gzip.compress(SHORT)})
    with open("app.log", "rb", buffering=0) as unbuffered, tempfile.NamedTemporaryFile() as wrapped:
        wrapped.write(SHORT)
        wrapped.seek(0)
        agent.attach(unbuffered)
        assert attached(agent, model, wrapped)[0].count(SHORT.decode()) == 2
    for wrong in (io.StringIO("text"), 7):
        with pytest.raises(UsageError, match="stream"):
            agent.chat("Look", [wrong])


def test_the_original_of_a_short_attachment_is_kept_if_its_text_is_stored(agent, model):
    original = gzip.compress(random.Random(0).randbytes(15_000).hex("\n", 4).encode()[:32_000])
    attached(agent, model, io.BytesIO(original))
    assert exported(agent.store, "input") == original


@pytest.mark.parametrize(("name", "data"), [("data.csv.gz", gzip.compress(TABLE)), ("x.zip", zipped({"d.csv": TABLE}))])
def test_the_name_inside_says_what_the_content_is(store, name, data):
    assert "Table with 2 columns separated by ';'" in preview(store, add(store, data, name))


@pytest.mark.parametrize("pack", [zipped, lambda files: gzip.compress(tarred(files))], ids=["zip", "tar"])
def test_the_files_of_an_archive_go_under_their_names(store, pack):
    files = {"a.log": b"\xef\xbb\xbfno newline", "b.log.1.gz": gzip.compress(SHORT), "c.png": PNG, "d\ne": b"x\ry\r"}
    ref = add(store, original := pack(files))
    assert store.load(ref) == (
        f"==> a.log <==\nno newline\n==> b.log.1.gz <==\n{SHORT.decode()}"
        "==> c.png <==\n[Binary content of type image/png, left out.]\n==> d e <==\nx\ny\n"
    )
    assert "3: ==> b.log.1.gz <==\n7: ==> c.png <==" in preview(store, ref) and "5: ERROR" in preview(store, ref)
    assert exported(store, ref) == original


def test_a_zip_gives_its_text_whatever_else_it_holds(store):
    ref = add(store, original := zipped({"mimetype": "x", "Foo.class": bytes(50), "logs/a.log": SHORT}))
    assert store.grep(ref, "ERROR") and exported(store, ref) == original and not ref.warning


def test_the_links_of_a_tar_are_named(store):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, kind in (("hard", tarfile.LNKTYPE), ("soft", tarfile.SYMTYPE)):
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, "a.log"
            archive.addfile(entry)
    text = store.load(add(store, data.getvalue()))
    assert text == "==> hard <==\n[A link to a.log.]\n==> soft <==\n[A link to a.log.]\n"


def test_utf_16_with_no_mark_gets_a_hint(store):
    assert "may be UTF-16" in preview(store, add(store, SHORT.decode().encode("utf-16-le")))


PASSWORD = fake(10)
APPENDED = {
    "crlf": f"using {fake_key()}\r\nDB_PASSWORD={PASSWORD}\r\nERROR: no disk\r\n".encode(),
    "lf": f"ERROR: Zürich\nDB_PASSWORD={PASSWORD}\n".encode(),
    "no-line-end": f"ERROR DB_PASSWORD={PASSWORD} é".encode("cp1252"),
    "utf-16-again": "done ✓\n".encode() + f"ERROR: using {fake_key()}\r\n".encode("utf-16-le"),
}


@pytest.mark.parametrize("appended", APPENDED.values(), ids=APPENDED)
def test_what_was_appended_to_utf_16_is_read_and_redacted(agent, model, appended):
    write({"app.log": (original := "开始 start\r\n".encode("utf-16") + appended)})
    text, [warning] = attached(agent, model, "app.log")
    assert "app.log mixes encodings" in warning and warning in text
    assert "开始 start\r\n" in text and "ERROR" in text and "[REDACTED" in text
    kept = exported(agent.store, add(agent.store, original)).decode(errors="replace")
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        data = (text + kept).encode(encoding)
        assert fake_key().encode() not in data and PASSWORD.encode() not in data


def test_a_mixed_file_without_a_secret_is_exported_as_it_came(store):
    ref = add(store, original := "start\r\n".encode("utf-16") + b"done\n")
    assert store.load(ref) == "start\r\ndone\n" and "mixes encodings" in ref.warning
    assert exported(store, ref) == original


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_whose_bytes_look_like_ascii_stays_intact(store, encoding):
    for text in (
        "在上一步的基础上\n不上不下\r\n以上",
        "ただいま上にいます\nいまそちらにいきますのでまたあとで",
        "═" * 40,
        "ਗਲਤ ਅੰਤ",
    ):
        ref = add(store, f"\ufeff{text}".encode(encoding))
        assert store.load(ref) == text and not ref.warning


@pytest.mark.parametrize(
    "original",
    [
        zipped({"a.log": KEY_LINE * 3}) + zipped({"b.log": SHORT}),
        zipped({"b.log": SHORT}) + zipped({"a.log": KEY_LINE * 3})[:-30],
        zipped({"b.log": SHORT}) + gzip.compress(KEY_LINE * 3),
    ],
    ids=["zip-before", "cut-zip-after", "gzip-after"],
)
def test_what_a_zip_does_not_list_is_reported_and_not_kept(store, original):
    ref = add(store, original)
    assert "its index does not list" in ref.warning and store.grep(ref, "ERROR") and keeps_no_original(store)


@pytest.mark.parametrize(
    "pack",
    [lambda data: data, lambda data: data.decode().encode("utf-16"), lambda data: tarred({"a": data + b"!"})],
    ids=["text", "utf-16", "tar"],
)
def test_half_a_key_at_a_cut_is_not_kept(store, pack):
    start = fake_key()[:22]
    content = pack(f"step 1 ok\nusing {start}".encode()).partition(b"!")[0]
    compressor = zlib.compressobj(wbits=31)
    ref = add(store, compressor.compress(content) + compressor.flush(zlib.Z_SYNC_FLUSH))
    assert store.load(ref).endswith("step 1 ok\n") and "cut short" in ref.warning and keeps_no_original(store)


def test_compressed_binary_content_shows_its_own_type(agent):
    ref = add(agent.store, original := gzip.compress(PNG))
    assert "type image/png" in preview(agent.store, ref) and exported(agent.store, ref) == original
    assert "not text" in use(agent, "artifact_grep", artifact=ref.id, pattern="error")


HIDING_PLACES = {
    "binary-member": zipped({"a.log": SHORT, "b.db": bytes(900) + KEY_LINE}),
    "member-without-a-mark": zipped({"a.log": SHORT, "b.log": KEY_LINE.decode().encode("utf-16-le")}),
    "clutter": zipped({"a.log": SHORT, ".DS_Store": KEY_LINE}),
    "member-name": zipped({f"{fake_key()}.log": SHORT}),
    "comment": zipped({"a.log": SHORT}, comment=KEY_LINE),
    "package": zipped({"[Content_Types].xml": "<a/>", "word/document.xml": KEY_LINE}),
    "inner-package": tarred({"a.log": SHORT, "b.jar": zipped({"A.class": bytes(900) + KEY_LINE, "b": ""})}),
    "gzip-header": gzipped_as(fake_key(), SHORT),
    "compressed-binary": gzip.compress(bytes(900) + KEY_LINE),
    "after-xz": lzma.compress(SHORT) + gzip.compress(KEY_LINE),
    "after-xz-padding": lzma.compress(SHORT) + bytes(4) + lzma.compress(KEY_LINE * 3),
    "after-tar": tarred({"a.log": SHORT}) + gzip.compress(KEY_LINE),
    "after-damage": gzip.compress(SHORT) + b"junk" + gzip.compress(KEY_LINE),
    "after-utf-16": "a\n".encode("utf-16") + SHORT.decode().encode("utf-16-le") + KEY_LINE + b" ",
}


@pytest.mark.parametrize("original", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_no_original_is_kept_with_a_secret_in_a_part_that_is_not_shown(store, original):
    ref = add(store, original)
    assert keeps_no_original(store) and exported(store, ref) == Path(ref.path).read_bytes() != original
    assert fake_key().encode() not in stored_bytes(store.base_dir)


def test_nothing_unredacted_is_in_the_store_while_a_file_comes_in(store):
    original = gzip.compress(KEY_LINE + random.Random(0).randbytes(600_000).hex("\n", 40).encode())

    def pieces():
        for at in range(0, len(original), 100_000):
            yield original[at : at + 100_000]
            assert original[:50] not in stored_bytes(store.base_dir)

    store.store_file(pieces())


def test_without_redaction_the_original_is_always_kept(tmp_path):
    store = FileSystemArtifactStore(tmp_path, {"redact_secrets": False})
    assert exported(store, add(store, HIDING_PLACES["after-damage"])) == HIDING_PLACES["after-damage"]


@pytest.mark.parametrize(
    "whole",
    [gzip.compress(LONG), lzma.compress(LONG, preset=0), gzip.compress(tarred({"a": LONG})), FORMS["utf-16"](LONG)],
    ids=["gzip", "xz", "tar", "utf-16"],
)
def test_a_file_that_is_cut_short_gives_what_it_has_and_says_so(agent, model, whole):
    write({"cut": (original := whole[: len(whole) // 4 * 2 + 1])})
    text, [warning] = attached(agent, model, "cut")
    assert "cut is cut short" in warning and warning in text
    assert agent.store.grep("cut", "^step 9000 ") and exported(agent.store, "cut") == original
    assert warning in use(agent, "artifact_grep", artifact="cut", pattern="unreachable")
    assert warning in use(agent, "file_read", path="cut", limit=1)


def test_a_damaged_or_encrypted_member_does_not_hide_the_others(agent, model):
    archive = zipped({"a.log": SHORT, "b.log": b"all well\n"})
    encrypted = bytearray(archive)
    encrypted[archive.index(b"PK\x01\x02") + 8] |= 1
    for data, problem in ((flipped(archive, 50), "a.log is damaged"), (encrypted, "a.log is encrypted")):
        text, [warning] = attached(agent, model, io.BytesIO(data))
        assert problem in warning and problem in text and "all well" in text
    assert exported(agent.store, add(agent.store, bytes(encrypted))) == encrypted


def test_a_file_that_gives_nothing_is_refused(agent, praisonai):
    write({"logs.zip": zipped({"a.log": LONG})[:-30]})
    refused = praisonai("artifacts", "add", "logs.zip")
    assert refused.returncode == 2 and refused.stderr.startswith("praisonai: logs.zip is cut short")
    assert use(agent, "file_read", path="logs.zip").startswith("Error: logs.zip is cut short")


SAMPLES = [pack(SHORT * 3) for pack in FORMS.values()] + [tarred({"a": SHORT, "b": gzip.compress(SHORT)})[:3072]]


@given(st.sampled_from(SAMPLES), st.integers(0, 10**6), st.booleans())
def test_damage_anywhere_gives_a_result_or_a_message(data, place, is_cut):
    at = place % len(data)
    with tempfile.TemporaryDirectory() as folder:
        store = FileSystemArtifactStore(folder)
        try:
            assert preview(store, add(store, data[:at] if is_cut else flipped(data, at)))
        except ArtifactError as error:
            assert re.search("damaged|cut short|cannot read", str(error))


@pytest.mark.parametrize(
    "bomb",
    [
        gzip.compress(b"a\n" * 10**6),
        zipped({"a.log": SHORT, "left-out": bytes(2 * 10**6)}),
        zipped({f"{n}.gz": gzip.compress(bytes(200_000)) for n in range(10)}),
    ],
    ids=["text", "binary-member", "many-members"],
)
def test_a_bomb_stops_at_the_cap_and_leaves_nothing(agent, monkeypatch, bomb):
    monkeypatch.setattr(writer, "MAX_BYTES", 10**6)
    with pytest.raises(StorageError, match="cap"):
        add(agent.store, bomb)
    assert not list(agent.store.folder.glob("*"))
    write({"bomb": bomb})
    assert "passed the cap" in use(agent, "file_read", path="bomb", offset=1)


def test_layers_without_end_are_refused(store):
    data = SHORT
    for _ in range(20):
        data = gzip.compress(data)
    with pytest.raises(ArtifactError, match="packed more than"):
        add(store, data)


@pytest.mark.parametrize(
    "data", [b"a\r\nb\r\n", b"1%\r2%\rdone\nnext\n", b"1%\r" * 200_000 + b"done\n", b"BZh9 is text\n"]
)
def test_other_text_keeps_its_bytes(store, data):
    assert Path(add(store, data).path).read_bytes() == data and keeps_no_original(store)


def test_bytes_that_are_stored_as_bytes_are_not_unpacked(store):
    for pack in FORMS.values():
        assert store.load(store.store(data := pack(SHORT))) == data


def test_files_with_the_same_text_share_it_and_each_exports_its_own_bytes(store):
    originals = [LONG, gzip.compress(LONG), zstd.compress(LONG)]
    refs = [add(store, original) for original in [*originals, originals[1]]]
    assert [exported(store, ref) for ref in refs[:3]] == originals and refs[3].id == refs[1].id
    assert len({os.stat(ref.path).st_ino for ref in refs}) == 1
    store.delete_everywhere(refs[:3])
    assert disk_usage(store.base_dir) < 100


@pytest.mark.parametrize("remove", [lambda project, run: project.remove_runs(run), lambda project, _: project.prune(0)])
def test_an_original_goes_with_its_run(agent, model, remove):
    attached(agent, model, io.BytesIO(gzip.compress(LONG)))
    agent.close()
    remove(Project(), agent.run_id)
    assert disk_usage(agent.store.base_dir) < 100
