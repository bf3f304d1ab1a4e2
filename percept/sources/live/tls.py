"""Says which certificates a camera may show, to FFmpeg and to Python alike."""

from __future__ import annotations

import ssl
from dataclasses import dataclass
from pathlib import Path

import certifi

from percept.common.errors import InputError
from percept.common.network import cause_of, tls_context


@dataclass(frozen=True, slots=True)
class CameraTrust:
    """The file of the only authorities to trust. Without one, any certificate is accepted."""

    authorities: Path | None = None

    def ffmpeg_options(self) -> dict[str, str]:
        """Returns options that leave nothing to FFmpeg's default, which differs between versions."""
        if self.authorities is None:
            return {"tls_verify": "0"}
        return {"tls_verify": "1", "ca_file": str(self.authorities)}

    def context(self) -> ssl.SSLContext:
        if self.authorities is not None:
            return tls_context(self.authorities)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        # Old cameras have short keys, and lack the few ciphers that Python offers by default.
        context.set_ciphers("DEFAULT:@SECLEVEL=1")
        return context


def camera_trust(verify_tls: bool, ca_file: Path | None) -> CameraTrust:
    """Reads the camera keys of these names. A `ca_file` turns verification on."""
    if ca_file is None:
        usual = ssl.get_default_verify_paths().cafile or certifi.where()
        return CameraTrust(Path(usual) if verify_tls else None)
    try:
        tls_context(ca_file)
    except (OSError, ValueError) as error:
        cause = "it holds none" if isinstance(error, ssl.SSLError) else cause_of(error)
        hint = "It is a text file with a line -----BEGIN CERTIFICATE-----."
        message = f"'ca_file' cannot be read as PEM certificates: {cause}"
        raise InputError(message, file=ca_file, hint=hint) from None
    return CameraTrust(ca_file)
