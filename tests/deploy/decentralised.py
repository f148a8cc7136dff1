"""An operator, its accounts and a user, signed as `nsc` would sign them."""

import base64
import json
import os

import nkeys

UNLIMITED = {"subs": -1, "data": -1, "payload": -1}
ACCOUNT_LIMITS = {**UNLIMITED, "conn": -1, "imports": -1, "exports": -1, "wildcards": True}
JETSTREAM = {"mem_storage": -1, "disk_storage": -1, "streams": -1, "consumer": -1}


def _key(prefix):
    return nkeys.from_seed(bytearray(nkeys.encode_seed(os.urandom(32), prefix)))


def _base64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def _jwt(issuer, subject, **nats):
    claims = {"iat": 1, "iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "nats": nats}
    nats["version"] = 2
    signed = b".".join(_base64(json.dumps(part).encode()) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, claims))
    return (signed + b"." + _base64(issuer.sign(signed))).decode()


def operator():
    """The server's configuration, and the text of a .creds file that it accepts."""
    root, user = _key(nkeys.PREFIX_BYTE_OPERATOR), _key(nkeys.PREFIX_BYTE_USER)
    system, account = _key(nkeys.PREFIX_BYTE_ACCOUNT), _key(nkeys.PREFIX_BYTE_ACCOUNT)
    accounts = {
        system.public_key.decode(): _jwt(root, system, type="account", limits=ACCOUNT_LIMITS),
        account.public_key.decode(): _jwt(root, account, type="account", limits=ACCOUNT_LIMITS | JETSTREAM),
    }
    config = (
        f'operator: "{_jwt(root, root, type="operator")}"\nsystem_account: {system.public_key.decode()}\n'
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\n"
    )
    parts = {"NATS USER JWT": _jwt(account, user, type="user", **UNLIMITED), "USER NKEY SEED": user.seed.decode()}
    return config, "\n".join(
        f"-----BEGIN {name}-----\n{text}\n------END {name}------\n" for name, text in parts.items()
    )
