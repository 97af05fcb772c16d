#!/usr/bin/env python3
"""Verifies an exported audit log with nothing but its public key.

Usage: verify_export.py EXPORT ed25519:KEY      (needs the packages `blake3` and `cryptography`)
"""
import json
import sys

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

DOMAINS = dict.fromkeys(["review", "removal", "credential"], "catalog") | dict.fromkeys(["grant", "session_reset"], "answer")
path, key = sys.argv[1:]
key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.removeprefix("ed25519:")))
heads, covered = {}, None
for line in open(path, "rb"):
    signed, signature = line.strip().removeprefix(b'{"record":').rsplit(b',"signature":"ed25519:', 1)
    record = json.loads(signed)
    kind = record["record_type"]
    domain = DOMAINS.get(kind, kind)
    key.verify(bytes.fromhex(signature[:128].decode()), f"gcs/{domain}/v1\n".encode() + signed)
    if kind == "checkpoint":
        covered = {head["writer"]: (head["sequence"], head["hash"]) for head in record["heads"]}
        continue
    place = record["log"]
    sequence, previous = heads.get(place["writer"], (0, None))
    if (place["sequence"], place["previous"]) != (sequence + 1, previous):
        sys.exit(f"chain {place['writer']} is broken after record {sequence}")
    heads[place["writer"]] = (sequence + 1, "blake3:" + blake3(signed).hexdigest())
if covered != heads:
    sys.exit("the export does not end in a checkpoint of all its records")
print(sum(sequence for sequence, _ in heads.values()), "records verify")
