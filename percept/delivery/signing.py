"""Standard Webhooks signatures, for both ends."""

from __future__ import annotations

import base64
from contextlib import suppress

from standardwebhooks import Webhook


def signers(secret: str) -> list[Webhook]:
    """Without the `whsec_` prefix a secret may be text or bare base64, so it signs as both where it can."""
    if secret.startswith("whsec_"):
        return [Webhook(secret)]
    keys = [secret.encode(errors="surrogateescape")]
    with suppress(ValueError):
        keys.append(base64.b64decode(secret, validate=True))
    return [Webhook(key) for key in keys if key]
