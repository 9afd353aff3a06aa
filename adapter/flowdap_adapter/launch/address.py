"""The value of `listen`."""

import os
import re
import socket
from typing import NamedTuple, Self

from flowdap_adapter.errors import Problem, Refusal

_FORMS = r"\[(?P<host>[^\]]+)\]", r"(?P<host>[^:\[\]/\s]+)"
_PORT = r"(?::(?P<port>[0-9]{1,5}))?"
_BARE_IPV6 = r"(?P<host>[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)(?P<port>)"


class Address(NamedTuple):
    host: str
    port: int
    """0 for any that is free."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Refuses one that cannot be listened on."""
        patterns = *(form + _PORT for form in _FORMS), _BARE_IPV6
        found = next(filter(None, (re.fullmatch(each, text.strip()) for each in patterns)), None)
        if found is None or found["host"].isdigit() or int(found["port"] or 0) > 65535:
            raise _refusal(f"{text!r} is not HOST or HOST:PORT, as in 0.0.0.0 or 10.0.0.5:5678.")
        return cls(found["host"], int(found["port"] or 0))

    def check(self) -> None:
        try:
            self.bind().close()
        except OSError as error:
            raise _refusal(str(error)) from None

    def bind(self) -> socket.socket:
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
            family, *_, address = min(found, key=lambda each: each[0])  # IPv4 if there is a choice
            return socket.create_server(address, family=family, dualstack_ipv6=self.host == "::")
        except (socket.gaierror, ValueError):
            raise OSError(f"no address is known for {self.host!r}.") from None
        except OSError as error:
            raise OSError(
                f"cannot listen on {self.host}{f', port {self.port}' * bool(self.port)}: "
                f"{os.strerror(error.errno or 0)}. Give an address of this machine, or 0.0.0.0 "
                "for all of them, and a free port or none."
            ) from None


def _refusal(detail: str) -> Refusal:
    return Problem.BAD_SETTING(key="listen", detail=detail)
