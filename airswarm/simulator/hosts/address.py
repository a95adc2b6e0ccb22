"""Checking `--address` before Ray gets it, since Ray retries a wrong one for many minutes."""

import socket
from urllib.parse import urlsplit

from airswarm.errors import InputError

TIMEOUT_S = 5.0
HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])  # RFC 9113, section 3.4
HTTP2_SETTINGS = b"\x04"


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.netloc == address and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"--address is '{address}'. Give the head node as HOST:PORT, as `ray start --head` prints it.")


def is_loopback(address: str) -> bool:
    return host_and_port(address)[0] in ("127.0.0.1", "localhost", "::1")


def check_reachable(address: str) -> None:
    """Raise unless something at `address` speaks HTTP/2, as a Ray head does."""
    fix = "Check that `ray start --head` runs there, and use the address it printed."
    try:
        with socket.create_connection(host_and_port(address), TIMEOUT_S) as connection:
            connection.sendall(HTTP2_GREETING)
            answer = connection.recv(4, socket.MSG_WAITALL)
    except (OSError, UnicodeError) as error:
        raise InputError(f"--address {address}: no Ray cluster answers ({error}). {fix}") from error
    if answer and answer[3:] != HTTP2_SETTINGS:  # under TLS a head hangs up instead
        raise InputError(f"--address {address}: what answers is not a Ray cluster's head. {fix}")
