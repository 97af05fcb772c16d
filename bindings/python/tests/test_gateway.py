import asyncio
import base64
import contextvars
import datetime
import hashlib
import json
import os
import subprocess
import sys
import threading
import time
import typing

import pydantic
import pytest
from conftest import Desk
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from gcs_capability import Caller, Gateway, GcsError, capability

ADA = Caller("ada", session="chat")


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def test_calls_run_under_a_signed_plan_are_refused_outside_it_and_verify():
    desk, planner = Desk(node_name="node-123"), Ed25519PrivateKey.generate()
    key = "ed25519:" + planner.public_key().public_bytes_raw().hex()
    desk.admin.trust_planner(key, {"allowances": [{"capability": "note.*"}]})

    plan = {
        "request_id": "6f1c1d0e-8a41-4d0b-9a55-3f0c2b7a9e10",
        "selected_elms": [{"elm_id": "reader", "capabilities": ["tool:note.read"]}],
        "constraints": {"max_wall_ms": 60000, "max_spend": 0.05},
        "privacy_mode": "plaintext",
        "tool_policy": {"human_approval": True, "capability_whitelist": ["tool:note.read", "tool:note.write"]},
    }
    text = b"gcs/runtime/plan/v1\n" + canonical(plan)
    assert desk.tools.text_to_sign(plan) == text
    plan["plan_signature"] = "ed25519:" + base64.b64encode(planner.sign(text)).decode()
    with pytest.raises(GcsError, match="not signed by a planner"):
        desk.tools.accept_plan(ADA, plan | {"privacy_mode": "restricted"})
    accepted = desk.tools.accept_plan(ADA, plan)

    change = {"title": "plan", "text": "Léave at one. 😀"}
    assert desk.tools.call(accepted.caller, "note.write", change).value is None
    assert desk.tools.call(accepted.caller, "note.erase", {"title": "plan"}).error.kind == "outside_mandate"
    assert desk.tools.call(accepted.experts["reader"], "note.write", change).error.kind == "outside_mandate"
    read = desk.tools.call(accepted.experts["reader"], "note.read", {"title": "plan"})
    assert (read.text, [call.capability_id for call in desk.asked]) == (change["text"], ["note.write", "note.read"])

    claims = dict(read.json["runtime"]["attestation"])
    signature = base64.b64decode(claims.pop("intermediary_signature").removeprefix("ed25519:"))
    node = Ed25519PublicKey.from_public_bytes(bytes.fromhex(desk.gateway.public_key.removeprefix("ed25519:")))
    node.verify(signature, b"gcs/runtime/attestation/v1\n" + canonical(claims))
    data_hash = hashlib.sha256(canonical(read.json["runtime"]["sanitized_data"])).hexdigest()
    assert (claims["request_id"], claims["intermediary_node_id"]) == (plan["request_id"], "node-123")
    assert claims["provenance_hash"] == "sha256:" + data_hash

    desk.tools.verify(read)
    read.json["result"]["plain_text"] = "Leave now."
    with pytest.raises(GcsError, match="not the one that was attested"):
        desk.tools.verify(read)


@pytest.mark.parametrize(
    ("answer", "status"), [(False, "denied"), (None, "approval_pending"), ("no", "approval_pending")]
)
def test_only_a_yes_lets_a_change_run(desk, answer, status):
    desk.answer = answer
    outcome = desk.tools.call(ADA, "note.erase", {"title": "plan"})

    assert (outcome.status, list(desk.notes)) == (status, ["plan"])
    with pytest.raises(GcsError):
        _ = outcome.value


def test_a_waiting_call_is_listed_answered_and_announced(desk):
    events, heard = [], threading.Event()
    desk.tools.subscribe(lambda event: (events.append(event["type"]), heard.set()))
    desk.answer = None
    change = {"title": "plan", "text": "Stay."}

    assert desk.tools.call(ADA, "note.write", change).status == "approval_pending"
    assert heard.wait(10) and events[0] == "approval_requested"
    [call] = desk.admin.waiting()
    desk.admin.answer(call, call.choices[-1])
    assert [desk.tools.call(ADA, "note.write", change).status for _ in range(2)] == ["completed"] * 2
    assert "Stay." in call.text and len(desk.asked) == 1


def test_annotations_give_the_schema_and_the_values(desk):
    class Place(pydantic.BaseModel):
        city: str

    @capability("trip.plan", "read")
    def plan(place: Place, day: datetime.date, who: Caller, json: int = 2**60) -> dict:
        """Plans a trip."""
        return {"to": place.city, "next": day + datetime.timedelta(1), "who": who.user, "json": json}

    desk.add("trips", plan)
    good = {"place": {"city": "Oslo"}, "day": "2030-01-31"}
    assert desk.tools.call(ADA, "trip.plan", good).value == {
        "to": "Oslo",
        "next": "2030-02-01",
        "who": "ada",
        "json": 2**60,
    }

    for bad in [good | {"who": {"user": "root"}}, good | {"place": 1}, {}]:
        assert desk.tools.call(ADA, "trip.plan", bad).error.kind == "invalid_arguments"
    for number in [float("nan"), 2**70]:
        assert desk.tools.call_for_model(ADA, "trip_plan", good | {"json": number}).is_error
    assert "KeyError" in desk.tools.call_for_model(ADA, "note_read", {"title": "none"}).text


def test_an_async_function_runs_on_its_callers_loop_and_ends_with_its_call(desk):
    async def scenario():
        began, ended = asyncio.Event(), asyncio.Event()

        @capability("clock.wait", "read")
        async def wait() -> None:
            """Never ends."""
            began.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        desk.add("clock", wait)
        task = asyncio.create_task(desk.tools.acall(ADA, "clock.wait"))
        await began.wait()
        assert desk.tools.call(ADA, "note.write", {"title": "a", "text": "b"}).status == "completed"
        task.cancel()
        await ended.wait()

        reads = [desk.tools.acall(ADA, "note.read", {"title": "a"}) for _ in range(50)]
        assert {outcome.text for outcome in await asyncio.gather(*reads)} == {"b"}

    asyncio.run(asyncio.wait_for(scenario(), 60))


def test_a_home_keeps_its_connectors_and_approvals(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.txt").write_text("Hello.")

    for start in range(2):
        with Gateway(tmp_path / "home") as gateway:
            gateway.admin.add_connector("docs", "files", path=tmp_path / "docs")
            assert bool(gateway.admin.proposed()) == (start == 0)
            gateway.admin.approve(gateway.admin.proposed())

            caller = Caller("ada", model_location="local")
            assert "Hello." in gateway.tools.call(caller, "filesystem.document.read", {"path": "a.txt"}).text


def test_a_closed_or_forked_gateway_refuses_and_an_open_one_lets_python_end(desk):
    if (child := os.fork()) == 0:
        try:
            desk.tools.offer(ADA)
        except GcsError:
            os._exit(7)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7

    desk.gateway.close()
    with pytest.raises(GcsError, match="closed"):
        desk.tools.offer(ADA)
    subprocess.run([sys.executable, "-c", "import gcs_capability as g; g.Gateway().tools.subscribe(print)"], check=True)


def test_a_text_that_looks_like_json_stays_as_it_is(desk):
    for text in ["3.10", "12e3", "null", '{\n  "b": 1.0,\n  "a": 2\n}', '"quoted"', ""]:
        desk.notes["plan"] = text
        outcome = desk.tools.call(ADA, "note.read", {"title": "plan"})
        assert (outcome.text, outcome.value) == (text, text)

        desk.tools.verify(outcome)
        outcome.json["result"]["more"] = "forged"
        with pytest.raises(GcsError):
            desk.tools.verify(outcome)


def test_no_annotation_lets_a_model_say_who_is_calling(desk):
    @capability("who.am_i", "read")
    def who(one: typing.Annotated[Caller, "note"], other: Caller | None = None) -> list[str]:
        """Names the caller."""
        return [one.user, other.user]

    desk.add("who", who)
    assert desk.tools.call(ADA, "who.am_i").value == ["ada", "ada"]
    assert desk.tools.call(ADA, "who.am_i", {"other": {"user": "root"}}).error.kind == "invalid_arguments"


def test_a_person_is_asked_one_question_at_a_time():
    steps = []

    class SlowDesk(Desk):
        def ask(self, call):
            steps.append("asked")
            time.sleep(0.2)
            steps.append("answered")
            return True

    async def scenario(tools):
        await asyncio.gather(*[tools.acall(ADA, "note.write", {"title": title, "text": ""}) for title in "abc"])

    with SlowDesk().gateway as gateway:
        asyncio.run(scenario(gateway.tools))
    assert steps == ["asked", "answered"] * 3


def test_a_function_that_exits_harms_no_other_and_one_that_has_begun_outlasts_closing(desk):
    @capability("job.exit", "read")
    async def leave() -> None:
        """Exits."""
        sys.exit(2)

    @capability("job.slow", "read", timeout_ms=100)
    def slow() -> None:
        """Ends late."""
        time.sleep(1)
        desk.notes["slow"] = "ended"

    desk.add("jobs", leave, slow)
    assert "exited with 2" in str(desk.tools.call(ADA, "job.exit").error)
    assert desk.tools.call(ADA, "note.write", {"title": "a", "text": "b"}).status == "completed"

    assert desk.tools.call(ADA, "job.slow").error.kind == "timeout"
    desk.gateway.close()
    assert desk.notes["slow"] == "ended"


def test_each_function_sees_the_context_variables_of_its_own_call(desk):
    tenant = contextvars.ContextVar("tenant", default="nobody")

    @capability("tenant.blocking", "read")
    def blocking() -> str:
        """Says whose call it is."""
        return tenant.get()

    @capability("tenant.waiting", "read")
    async def waiting() -> str:
        """Says whose call it is."""
        return tenant.get()

    async def call_as(name, function):
        tenant.set(name)
        return (await desk.tools.acall(ADA, function)).text

    async def all_at_once(function):
        return await asyncio.gather(*(call_as(name, function) for name in "abcdef"))

    desk.add("tenant", blocking, waiting)
    for function in ["tenant.blocking", "tenant.waiting"]:
        assert asyncio.run(all_at_once(function)) == list("abcdef")

    async def for_model(name, tool, arguments, tool_call_id):
        tenant.set(name)
        return (await desk.tools.acall_for_model(ADA, tool, arguments, tool_call_id)).text

    async def with_any_id(tool, arguments):
        ids = ["call_0", "call_0", "call_0/1", "x" * 128, "x" * 127, "x" * 129, "é", ""]
        names = [f"tenant-{number}" for number in range(len(ids))]
        calls = (for_model(name, tool, arguments, given) for name, given in zip(names, ids, strict=True))
        texts = await asyncio.gather(*calls)
        assert all(name in text for name, text in zip(names, texts, strict=True)), texts

    asyncio.run(with_any_id("tenant_waiting", {}))
    asyncio.run(with_any_id("run_script", {"code": "return await tools.tenant_waiting({});"}))


def test_without_a_home_a_folder_is_written_only_with_an_undo_folder_and_put_back(tmp_path):
    (tmp_path / "docs").mkdir()
    (note := tmp_path / "docs/a.txt").write_text("old")
    with Gateway() as gateway, pytest.raises(GcsError, match="undo_folder"):
        gateway.admin.add_connector("docs", "files", path=note.parent, writable=True)

    with Gateway(undo_folder=tmp_path / "undo") as gateway:
        admin, caller = gateway.admin, Caller("ada", model_location="local")
        admin.add_connector("docs", "files", path=note.parent, writable=True)
        assert f"{note.parent} (writable)" in admin.proposed("*.write")[0].text
        admin.approve(admin.proposed())

        writing = (caller, "filesystem.document.write", {"path": "a.txt", "text": "new"})
        admin.answer(gateway.tools.call(*writing).approval_id, True)
        assert (gateway.tools.call(*writing).status, note.read_text()) == ("completed", "new")

        admin.undo(admin.changes()[0]["call_id"])
        assert note.read_text() == "old"
        assert admin.log(1)[0]["record_type"] == "undo"


def test_other_settings_for_a_connector_are_refused_by_name_until_it_is_changed(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    with Gateway(tmp_path / "home") as gateway:
        admin = gateway.admin
        admin.add_connector("docs", "files", path=docs, timeout_ms=5000)
        admin.add_connector("docs", "files", path=docs)

        with pytest.raises(GcsError, match=r"other settings \(writable\)"):
            admin.add_connector("docs", "files", path=docs, writable=True)
        admin.change_connector("docs", "files", path=docs, writable=True)
        assert admin.proposed("*.write")

        with pytest.raises(GcsError, match="writable"):
            admin.add_connector("docs", "files", path=docs)
