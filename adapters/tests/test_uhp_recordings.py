"""The UHP adapter against traffic that was recorded on HarnessRouter and SuperQode."""

import base64
import hashlib
import json
from pathlib import Path

import httpx
import jsonschema
import pytest

from tck_adapters import ExecutionRecord, Refused, Restriction, Setup, Target, TurnRequest
from tck_adapters.backends.uhp.adapter import Uhp

SHARED = Path(__file__).parents[3] / "shared" / "backends"
RECORDINGS = SHARED / "uhp-exchanges"
CATALOGUES = {
    "harnessrouter": ("harnessrouter-discovery-and-errors", "harnessrouter-harnesses-and-bases"),
    "superqode": ("superqode-basics",),
}

pytestmark = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not here")


def exchanges(name):
    steps = json.loads((RECORDINGS / f"{name}.json").read_bytes())["steps"]
    return [step for step in steps if "request" in step]


def reply_of(step):
    reply = step["response"]
    if "body_base64" in reply:
        return httpx.Response(reply["status"], content=base64.b64decode(reply["body_base64"]))
    return httpx.Response(reply["status"], json=reply["json"])


class Replay:
    """Gives each request its recorded answers in order, and then the last one again."""

    def __init__(self, steps, server="harnessrouter"):
        self.steps, self.sent = list(steps), []
        self.usual = [
            step
            for name in CATALOGUES[server]
            for step in exchanges(name)
            if step["request"]["path"] in ("/v1/uhp", "/v1/bases", "/v1/harnesses")
            and step["response"]["status"] == 200
        ]

    def __call__(self, request):
        self.sent.append(request)
        line = (request.method, request.url.raw_path.decode())
        for steps in (self.steps, self.usual):
            if fitting := [
                s for s in steps if (s["request"]["method"], s["request"]["path"]) == line
            ]:
                if len(fitting) > 1 and steps is self.steps:
                    steps.remove(fitting[0])
                return reply_of(fitting[0])
        return httpx.Response(404, json={"detail": "Not Found"})

    def bodies(self, path):
        return [
            json.loads(r.content) for r in self.sent if (r.method, r.url.path) == ("POST", path)
        ]


def target(**options):
    return Target(endpoint="http://uhp.test/v1/", options=options, variables={"UHP_API_KEY": "k"})


@pytest.fixture
def opened(respx_mock, tmp_path):
    def open_on(replay, options=None, **fields):
        respx_mock.route().side_effect = replay
        adapter = Uhp()
        adapter.pause_s = 0
        where = target(poll_s=0, **{"base": "claude-code"} if options is None else options)
        adapter.open(Setup(target=where, home=tmp_path, workspace=tmp_path, env={}, **fields))
        return adapter

    return open_on


def start(adapter, id="one", **fields):
    return adapter.start(TurnRequest(turn_id=id, prompt="work", **fields))


def tasks_of(name):
    return [step for step in exchanges(name) if step["request"]["path"] == "/v1/responses"]


@pytest.mark.parametrize("path", sorted(RECORDINGS.glob("*.json")), ids=lambda path: path.stem)
def test_every_recorded_response_gives_the_state_that_it_holds(opened, path):
    states = {"running": "unknown", "in_progress": "unknown", "incomplete": "failed"}
    for step in exchanges(path.stem):
        body = step["response"].get("json") or {}
        if "sse" in step["response"]:
            last = step["response"]["sse"].strip().splitlines()[-1]
            body = json.loads(last.removeprefix("data: "))["response"]
        if body.get("object") == "response":
            read = {"method": "GET", "path": f"/v1/responses/{body['id']}"}
            adapter = opened(Replay([{"request": read, "response": {"status": 200, "json": body}}]))
            record = adapter.reconcile(ExecutionRecord(turn_id="one", remote_turn_id=body["id"]))
            assert record.remote_terminal_state == states.get(body["status"], body["status"])
            assert record.work_stopped == "unknown"
            assert len(adapter.events("one", 0, 0).events) >= len(body["output"])


@pytest.mark.parametrize(
    ("base", "word"), [("claude-code", "denied"), ("codex", "instruction-only")]
)
def test_the_servers_label_is_its_claim(respx_mock, base, word):
    respx_mock.route().side_effect = Replay([])
    claims = Uhp().describe(target(base=base)).claims
    assert claims["tools.direct-call"].word == claims["tools.file-write"].word == word


def test_a_server_without_labels_or_files_claims_neither(respx_mock):
    respx_mock.route().side_effect = Replay([], "superqode")
    description = Uhp().describe(target())
    assert "tools.direct-call" not in description.claims
    assert "artifacts" not in description.facets and "cancel" in description.facets
    assert description.restricts == ()


def test_requests_fit_the_schema_and_match_those_that_restricted_the_server(opened):
    steps = exchanges("harnessrouter-tool-claude-code-disabled")
    replay = Replay(steps)
    adapter = opened(replay, restrictions=(Restriction(kind="shell"),))
    start(adapter)
    (harness,), (task,) = replay.bodies("/v1/harnesses"), replay.bodies("/v1/responses")
    assert harness | {"name": "t"} == steps[0]["request"]["json"]
    assert task["metadata"] == steps[1]["request"]["json"]["metadata"]
    assert replay.sent[-1].headers["idempotency-key"] == "one"
    schema = json.loads((SHARED / "uhp-schemas" / "uhp-2026-08-11.schema.json").read_bytes())
    for body, name in ((harness, "HarnessCreate"), (task, "CreateResponseRequest")):
        jsonschema.validate(body, {"$defs": schema["$defs"], "$ref": f"#/$defs/{name}"})
    kinds = [event.kind for event in adapter.events("one", 0, 0).events]
    assert kinds == ["tool-call", "tool-result", "text"], "the server marks no refusal"


def test_a_restriction_that_the_server_drops_gives_a_warning(opened):
    replay = Replay(exchanges("harnessrouter-tool-claude-code-control"))
    adapter = opened(replay, restrictions=(Restriction(kind="shell"),))
    start(adapter)
    assert adapter.events("one", 0, 0).events[0].text == "the server did not store Bash as disabled"


def test_a_cancel_that_left_the_command_running_does_not_allow_a_retry(opened):
    adapter = opened(Replay(exchanges("harnessrouter-cancel-response-claude-code")))
    assert start(adapter).local_turn_state == "running"
    assert adapter.events("one", 0, 0).record.remote_terminal_state == "unknown"
    record = adapter.cancel("one")
    assert (record.remote_cancel_ack, record.remote_terminal_state) == ("acknowledged", "cancelled")
    assert record.automatic_reexecution == "blocked-pending-reconciliation"


def test_cancelling_a_finished_task_leaves_it_completed(opened):
    adapter = opened(Replay(exchanges("harnessrouter-create-sync")))
    start(adapter)
    record = adapter.cancel("one")
    assert record.local_turn_state == record.remote_terminal_state == "completed"


def test_a_completed_task_is_read_again_until_its_output_is_there(opened):
    create, read = exchanges("harnessrouter-create-background")[1:3]
    early = read | {"response": {"status": 200, "json": read["response"]["json"] | {"output": []}}}
    adapter = opened(Replay([create, early, read]))
    start(adapter)
    assert adapter.events("one", 0, 0).record.local_turn_state == "running"
    progress = adapter.events("one", 0, 30)
    assert (len(progress.events), progress.record.local_turn_state) == (3, "completed")


def test_a_session_that_is_named_only_later_reaches_the_record(opened):
    create, read = exchanges("harnessrouter-create-background")[1:3]
    body = create["response"]["json"]
    bare = create | {"response": {"status": 200, "json": body | {"metadata": {}}}}
    adapter = opened(Replay([bare, read]))
    assert adapter.reconcile(start(adapter)).remote_session_id == body["metadata"]["session_id"]


def test_a_busy_session_is_a_start_that_did_not_happen(opened):
    replay = Replay(exchanges("superqode-cancel-response"), "superqode")
    adapter = opened(replay, {})
    first, second = start(adapter), start(adapter, "two")
    assert replay.bodies("/v1/responses")[1]["previous_response_id"] == first.remote_turn_id
    assert (second.local_turn_state, second.automatic_reexecution) == ("failed", "allowed")
    assert "session_busy" in adapter.events("two", 0, 0).events[-1].text


def test_a_key_that_is_already_used_is_no_proof_that_nothing_runs(opened):
    record = start(opened(Replay(tasks_of("harnessrouter-idempotency")[2:])))
    assert (record.local_turn_state, record.work_stopped) == ("unknown", "unknown")


def test_a_mistyped_harness_in_the_options_is_never_sent(opened):
    with pytest.raises(Refused, match="no harness chrn_typo"):
        opened(Replay([]), {"harness": "chrn_typo"})


def test_the_route_names_a_declared_substitute_and_ignored_fields(opened):
    adapter = opened(Replay(tasks_of("harnessrouter-model-and-unknown-ids")), model="gpt-5.4")
    route = adapter.route(start(adapter))
    assert (route.requested_model, route.served_model) == ("gpt-5.4", "claude-sonnet-4.6")
    assert route.ignored_fields is None
    adapter = opened(Replay(tasks_of("superqode-basics"), "superqode"), {})
    assert adapter.route(start(adapter, fields={"tools": []})).ignored_fields == ("tools",)


def read_back_of(task):
    body = task["response"]["json"]
    session = f"/v1/sessions/{body['metadata']['session_id']}/turns"
    turns = {"status": 200, "json": {"turns": [{"id": body["id"]}]}}
    return [
        task | {"request": {"method": "GET", "path": f"/v1/responses/{body['id']}"}},
        {"request": {"method": "GET", "path": session}, "response": turns},
    ]


def test_receipts_have_the_recorded_bytes_and_a_failed_download_is_missing(opened, tmp_path):
    steps = exchanges("harnessrouter-files-exact-bytes")
    adapter = opened(Replay([*steps, *read_back_of(steps[1])]))
    delivery = adapter.collect(start(adapter), tmp_path / "in")
    digests = {receipt.path: receipt.sha256 for receipt in delivery.receipts}
    assert digests["a.bin"] == hashlib.sha256(bytes(range(256)) * 2 + b"\r\n\0").hexdigest()
    assert {"a b.txt", "sub/v.txt", "empty.bin", "lib.so", "game.apk"} < set(digests)
    assert "500" in {each.path: each.reason for each in delivery.missing}["é 日本.txt"]
    assert delivery.artifact_delivery == "not-confirmed"


def test_collecting_waits_for_the_citations_of_a_completed_task(opened, tmp_path):
    steps = exchanges("harnessrouter-files-exact-bytes")
    read, _ = read_back_of(steps[1])
    early = read | {"response": {"status": 200, "json": read["response"]["json"] | {"output": []}}}
    adapter = opened(Replay([*steps, early, early, read]))
    record = adapter.reconcile(
        ExecutionRecord(turn_id="one", remote_turn_id=read["response"]["json"]["id"])
    )
    assert "a.bin" in [receipt.path for receipt in adapter.collect(record, tmp_path).receipts]


def test_a_stale_listing_is_never_followed(opened, tmp_path):
    steps, stale = exchanges("harnessrouter-files-overwritten"), 0
    for at in range(0, len(steps), 4):
        task, plain, _, changed = steps[at : at + 4]
        replay = Replay([task, plain, changed, *read_back_of(task)])
        adapter = opened(replay)
        adapter.collect(start(adapter), tmp_path / str(at))
        (right,) = changed["response"]["json"]["files"]
        listed = {file["path"]: file["id"] for file in plain["response"]["json"]["files"]}
        stale += listed[right["path"]] != right["id"]
        downloads = [r.url.path for r in replay.sent if r.url.path.endswith("/content")]
        assert downloads == [right["download_url"]]
    assert stale == 2


def test_files_beyond_the_capture_cap_are_accounted_for(opened, tmp_path):
    steps = exchanges("harnessrouter-files-over-cap")
    adapter = opened(Replay([*steps, *read_back_of(steps[0])]))
    delivery = adapter.collect(start(adapter), tmp_path / "in")
    listed = {file["path"] for file in steps[1]["response"]["json"]["files"]}
    assert len(listed) >= 30
    assert {each.path for each in (*delivery.receipts, *delivery.missing)} == listed
