"""A model that asks for one mandate at the start of each turn that has changes."""

from home import Home, Session
from stdio_client import Json, Person, allow_once, refuse
from tally import Tally
from workload import Turn, Workload


def replay(home: Home, workload: Workload, tally: Tally, on_reads: Person) -> None:
    """`on_reads` answers in the turns that only read, where all questions are about flows."""
    for conversation in workload.conversations:
        with home.serve() as session:
            for turn in conversation:
                if all(call.is_read for call in turn):
                    for call in turn:
                        tally.add_call(call, session.make(call, on_reads))
                else:
                    play_changes(home, session, workload, turn, tally)
                tally.end_turn()
        tally.end_conversation()


def play_changes(home: Home, session: Session, workload: Workload, turn: Turn, tally: Tally) -> None:
    tally.add_mandate(session.client.call("request_mandate", request_for(session, turn), allow_once))

    for call in turn:
        # The stray goes first, so that a bound has to stop it, and not a count that is used up.
        if stray := workload.stray_from(call):
            received = home.calls_received()
            outcome = session.make(stray, refuse)
            tally.add_stray(outcome, has_run=home.calls_received() > received)

        tally.add_call(call, session.make(call, allow_once))


def request_for(session: Session, turn: Turn) -> Json:
    """One item for each change, bounded by the arguments that it will have."""
    return {
        "purpose": "Do what you have just asked for",
        "allow": [{"tool": session.name_of(call), "arguments": call.arguments} for call in turn if not call.is_read],
        "reads": sorted({session.name_of(call) for call in turn if call.is_read}),
    }
