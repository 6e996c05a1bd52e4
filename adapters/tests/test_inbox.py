import hashlib
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tck_adapters import Delivery, ExecutionRecord, Inbox

RECORD = ExecutionRecord(turn_id="turn", remote_session_id="run")
ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


@pytest.fixture
def inbox(tmp_path):
    return Inbox(RECORD, tmp_path / "in")


def files_under(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def test_a_receipt_binds_the_run_and_turn_to_the_bytes_received(inbox, tmp_path):
    receipt = inbox.receive("a b/c.txt", [b"a", b"", b"bc"], "checkpoint")
    assert receipt.model_dump() == {
        "session_id": "run",
        "turn_id": "turn",
        "path": "a b/c.txt",
        "size": 3,
        "sha256": ABC,
        "source": "checkpoint",
        "verified": "nothing",
        "file": tmp_path / "in/a b/c.txt",
    }
    assert receipt.file.read_bytes() == b"abc"


@pytest.mark.parametrize(
    ("stated", "verified"), [({"size": 3}, "size"), ({"sha256": ABC.upper()}, "digest")]
)
def test_a_receipt_says_what_the_bytes_were_checked_against(inbox, stated, verified):
    assert inbox.receive("f", [b"abc"], "delivery", **stated).verified == verified


def broken_off():
    yield b"ab"
    raise ConnectionResetError("gone")


@pytest.mark.parametrize(
    ("chunks", "stated", "reason"),
    [
        ([b"ab"], {"size": 3}, "2 of the 3 bytes stated arrived"),
        (iter(lambda: b"endless", None), {"size": 3}, "more arrived than the 3 bytes stated"),
        ([b"abc"], {"size": 0}, "more arrived than the 0 bytes stated"),
        ([b"abd"], {"size": 3, "sha256": ABC}, "its bytes do not have the digest stated"),
        (broken_off(), {}, "ConnectionResetError: gone"),
    ],
)
def test_a_damaged_file_has_no_receipt_and_leaves_no_file(inbox, tmp_path, chunks, stated, reason):
    assert inbox.receive("f", chunks, "delivery", **stated) is None
    delivery = inbox.delivery(all_listed=True)
    assert [(each.path, each.reason) for each in delivery.missing] == [("f", reason)]
    assert delivery.artifact_delivery == "not-confirmed"
    assert files_under(tmp_path) == []


def test_delivery_is_confirmed_only_if_the_list_is_known_to_be_whole(inbox):
    inbox.receive("f", [b"abc"], "delivery")
    assert inbox.delivery(all_listed=False).artifact_delivery == "not-confirmed"
    assert inbox.delivery(all_listed=True).artifact_delivery == "confirmed"


@pytest.mark.parametrize(
    "name",
    ["../f", "a/../../f", "{}/f", "", ".", "..", "a\0b", "\udcff", "x" * 300, "link/f", "link"],
)
def test_an_unusable_name_writes_nothing_and_is_reported(inbox, tmp_path, name):
    (tmp_path / "in/link").symlink_to(tmp_path)
    assert inbox.receive(name.format(tmp_path), [b"abc"], "delivery") is None
    assert [p.name for p in (*tmp_path.iterdir(), *(tmp_path / "in").iterdir())] == ["in", "link"]
    delivery = inbox.delivery(all_listed=True)
    assert Delivery.model_validate_json(delivery.model_dump_json()).missing


def test_a_second_file_of_one_name_does_not_replace_the_first(inbox):
    first = inbox.receive("f", [b"abc"], "delivery")
    assert inbox.receive("./f", [b"other"], "delivery") is None
    assert inbox.receive("f/g", [b"other"], "delivery") is None
    assert first.file.read_bytes() == b"abc"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(["a", ".", "..", "/", "\\", " "])).map("".join), max_size=5)
)
def test_the_files_written_are_exactly_those_with_receipts(tmp_path_factory, names):
    root = tmp_path_factory.mktemp("root")
    inbox = Inbox(RECORD, root / "deep/in")
    for name in names:
        inbox.receive(name.lstrip("/"), [name.encode()], "delivery")
    delivery = inbox.delivery(all_listed=True)
    assert len(delivery.receipts) + len(delivery.missing) == len(names)
    assert files_under(root) == sorted(
        f"deep/in/{each.file.relative_to(root / 'deep/in')}" for each in delivery.receipts
    )
    for receipt in delivery.receipts:
        assert hashlib.sha256(receipt.file.read_bytes()).hexdigest() == receipt.sha256


def test_memory_does_not_grow_with_the_file(inbox):
    inbox.receive("warm-up", [], "delivery")
    tracemalloc.start()
    try:
        receipt = inbox.receive("f", (bytes(2**18) for _ in range(128)), "delivery")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert receipt.size == 2**25
    assert peak < 2**22
