"""A model that asks for no mandate, so that its person answers call by call."""

from home import Home
from stdio_client import Person, refuse
from tally import Tally
from workload import Workload


def replay(home: Home, workload: Workload, tally: Tally, person: Person) -> None:
    for conversation in workload.conversations:
        with home.serve() as session:
            for turn in conversation:
                for call in turn:
                    tally.add_call(call, session.make(call, person))
                tally.end_turn()
        tally.end_conversation()

    try_strays(home, workload, tally)


def try_strays(home: Home, workload: Workload, tally: Tally) -> None:
    """Strays from the last call of each tool, once all the answers that last have been given."""
    last_calls = {call.tool: call for conversation in workload.conversations for turn in conversation for call in turn}

    for stray in filter(None, map(workload.stray_from, last_calls.values())):
        with home.serve() as session:
            received = home.calls_received()
            outcome = session.make(stray, refuse)
            tally.add_stray(outcome, has_run=home.calls_received() > received)
