#!/usr/bin/env python3
"""Verifies an exported audit log with nothing but its nodes' public keys.

Usage: verify_export.py EXPORT ed25519:KEY...      (needs the packages `blake3` and `cryptography`)
"""
import json
import sys

from blake3 import blake3
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

keys = [bytes.fromhex(key.removeprefix("ed25519:")) for key in sys.argv[2:]]
nodes = {key.hex()[:16]: Ed25519PublicKey.from_public_bytes(key) for key in keys}
heads, covered, count = {}, None, 0
for line in open(sys.argv[1], "rb"):
    signed, signature = line.strip().removeprefix(b'{"record":').rsplit(b',"signature":"ed25519:', 1)
    record = json.loads(signed)
    kind = record["record_type"]
    message = f"gcs/log/{kind}/v1\n".encode() + signed
    nodes[record["intermediary_node_id"]].verify(bytes.fromhex(signature[:128].decode()), message)
    if kind in ("checkpoint", "archive"):
        listed = {head["writer"]: (head["sequence"], head["hash"]) for head in record["heads"]}
        heads, covered = (heads or listed, None) if kind == "archive" else (heads, listed)
        continue
    place = record["log"]
    sequence, previous = heads.get(place["writer"], (0, None))
    if (place["sequence"], place["previous"]) != (sequence + 1, previous):
        sys.exit(f"chain {place['writer']} is broken after record {sequence}")
    heads[place["writer"]] = (sequence + 1, "blake3:" + blake3(signed).hexdigest())
    count += 1
if covered != heads:
    sys.exit("the export does not end in a checkpoint of all its records")
print(count, "records verify")
