"""The handle that administers."""

from collections.abc import Iterable, Mapping

from ._capability import Capability
from ._errors import GcsError
from ._handle import Handle
from ._library import library
from ._values import Answer, Caller, Contract, Json, WaitingCall

# The most that one listing gives.
MAX_WAITING = 10_000


class Admin(Handle):
    """Decides what may be called. Keep it from code that a model steers."""

    def __init__(self, address: int, functions: dict[str, dict[str, Capability]]) -> None:
        super().__init__(address, library.gcs_cap_administer_async)
        self._functions = functions

    def add_capabilities(self, name: str, capabilities: Iterable[Capability]) -> None:
        """Proposes functions as the connector `name`. Those that a home has approved, unchanged, stay approved."""
        given = list(capabilities)
        if not all(isinstance(one, Capability) for one in given):
            raise TypeError("a function needs the decorator @capability")

        # They are known before the library can ask for them.
        earlier = self._functions.get(name, {})
        self._functions[name] = earlier | {one.declaration["capability_id"]: one for one in given}
        try:
            self.request("add_capabilities", name=name, capabilities=[one.declaration for one in given])
        except GcsError:
            self._functions[name] = earlier
            raise

    def add_connector(self, name: str, kind: str, **settings: object) -> Json:
        """Proposes what a connector offers, and returns the report. The settings are those of gcs.toml."""
        report: Json = self.request("add_connector", name=name, config={"kind": kind, **settings})
        return report

    def change_connector(self, name: str, kind: str, **settings: object) -> Json:
        """Like `add_connector`, but replaces the settings that a home has. Unchanged contracts stay approved."""
        report: Json = self.request("change_connector", name=name, config={"kind": kind, **settings})
        return report

    def remove_connector(self, name: str) -> None:
        """Removes a connector with its contracts, approvals and credentials."""
        self.request("remove_connector", name=name)

    def contracts(self, pattern: str = "*") -> list[Contract]:
        """The contracts that `pattern` selects, in any state."""
        return [Contract._read(entry) for entry in self.request("contracts", pattern=pattern)]

    def proposed(self, pattern: str = "*") -> list[Contract]:
        """Those that wait for a decision."""
        return [Contract._read(entry) for entry in self.request("proposed", pattern=pattern)]

    def approve(self, contracts: Iterable[Contract]) -> None:
        """Lets exactly these contracts run: all, or none."""
        self.request("approve", shown=[contract.json["shown"] for contract in contracts])

    def reject(self, contracts: Iterable[Contract]) -> None:
        """Turns proposed contracts down."""
        self.request("reject", shown=[contract.json["shown"] for contract in contracts])

    def revoke(self, contracts: Iterable[Contract]) -> None:
        """Withdraws contracts, from the next call on."""
        self.request("revoke", shown=[contract.json["shown"] for contract in contracts])

    def waiting(self) -> list[WaitingCall]:
        """The calls that wait for an answer, oldest first."""
        calls = self.request("approvals", limit=MAX_WAITING)["calls"]
        return [WaitingCall._read(call) for call in calls if call["state"] == "pending"]

    def answer(self, call: WaitingCall | str, answer: Answer) -> None:
        """Answers a waiting call, or the one with this `approval_id`. It runs when its caller repeats it."""
        if isinstance(call, str):
            call = WaitingCall._read(self.request("approval", approval_id=call))
        self.request("answer", approval_id=call.approval_id, answer=call._written(answer))

    def mandates(self) -> list[Json]:
        """The mandates that stand, lasting answers among them, each with what it has `spent`."""
        mandates: list[Json] = self.request("mandates")
        return mandates

    def revoke_mandate(self, mandate_id: str) -> None:
        """Ends a mandate, and those derived from it."""
        self.request("revoke_mandate", mandate_id=mandate_id)

    def reset_session(self, caller: Caller) -> None:
        """Forgets what the caller's session has read. Do so only once its model has forgotten that too."""
        self.request("reset_session", user=caller.user, session=caller.session, workspace=caller.workspace)

    def changes(self) -> list[Json]:
        """The changes that calls made to files and notes, the newest first."""
        changes: list[Json] = self.request("changes")
        return changes

    def undo(self, call_id: str) -> None:
        """Puts back one of the `changes`. Raises if somebody has changed its file since."""
        if self.request("undo", call_id=call_id) == "changed_since":
            raise GcsError("conflict", "the file has changed since, and is left alone")

    def log(self, limit: int = 100, session: str | None = None) -> list[Json]:
        """The last records of the signed log."""
        records: list[Json] = self.request("log", limit=limit, session=session)
        return records

    def trust_planner(self, public_key: str, ceiling: Mapping[str, object]) -> str:
        """Lets a key sign plans that answer for a person, up to a mandate's terms. Returns that mandate's id."""
        mandate_id: str = self.request("trust_planner", public_key=public_key, ceiling=ceiling)["mandate_id"]
        return mandate_id
