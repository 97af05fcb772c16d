"""Lets an AI agent use any tool without being trusted with any."""

from ._admin import Admin
from ._capability import Capability, capability
from ._errors import GcsError
from ._gateway import Gateway
from ._tools import Tools
from ._values import AcceptedPlan, Answer, Caller, Choice, Contract, Offer, Outcome, Reply, Tool, WaitingCall

__all__ = [
    "AcceptedPlan",
    "Admin",
    "Answer",
    "Caller",
    "Capability",
    "Choice",
    "Contract",
    "Gateway",
    "GcsError",
    "Offer",
    "Outcome",
    "Reply",
    "Tool",
    "Tools",
    "WaitingCall",
    "capability",
]
