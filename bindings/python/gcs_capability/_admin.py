"""The handle that administers."""

from collections.abc import Iterable, Mapping

from ._capability import Capability
from ._errors import GcsError
from ._handle import Handle
from ._library import library
from ._values import Answer, Contract, Json, WaitingCall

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

    def contracts(self, pattern: str = "*") -> list[Contract]:
        """The contracts that `pattern` selects, in any state."""
        return [Contract._read(entry) for entry in self.request("contracts", pattern=pattern)]

    def proposed(self, pattern: str = "*") -> list[Contract]:
        """Those that wait for a decision."""
        return [Contract._read(entry) for entry in self.request("proposed", pattern=pattern)]

    def approve(self, contracts: Iterable[Contract]) -> None:
        """Lets exactly these contracts run: all, or none."""
        self.request("approve", shown=[contract.json["shown"] for contract in contracts])

    def revoke(self, contracts: Iterable[Contract]) -> None:
        """Withdraws contracts, from the next call on."""
        self.request("revoke", shown=[contract.json["shown"] for contract in contracts])

    def waiting(self) -> list[WaitingCall]:
        """The calls that wait for an answer, oldest first."""
        calls = self.request("approvals", limit=MAX_WAITING)["calls"]
        return [WaitingCall._read(call) for call in calls if call["state"] == "pending"]

    def answer(self, call: WaitingCall, answer: Answer) -> None:
        """Answers a waiting call, which runs when its caller repeats it."""
        self.request("answer", approval_id=call.approval_id, answer=call._written(answer))

    def trust_planner(self, public_key: str, ceiling: Mapping[str, object]) -> str:
        """Lets a key sign plans that answer for a person, up to a mandate's terms. Returns that mandate's id."""
        mandate_id: str = self.request("trust_planner", public_key=public_key, ceiling=ceiling)["mandate_id"]
        return mandate_id
