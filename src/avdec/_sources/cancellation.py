"""Lets one thread end the HTTP transfers of others, which may be waiting for a silent server."""

from __future__ import annotations

import contextlib
import socket
import threading


class Cancellation:
    def __init__(self) -> None:
        self.event = threading.Event()
        self._sockets: dict[int, socket.socket] = {}  # by thread; each operation is atomic

    def watch(self, sock: socket.socket) -> None:
        """This thread is about to read from it. It must look at `event` afterwards."""
        self._sockets[threading.get_ident()] = sock

    def unwatch(self) -> None:
        self._sockets.pop(threading.get_ident(), None)

    def cancel(self) -> None:
        self.event.set()
        for sock in self._sockets.copy().values():
            with contextlib.suppress(OSError, TypeError):  # it is closed, or is TLS within TLS
                # A TLS socket's own method would free its state under the thread that reads.
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
