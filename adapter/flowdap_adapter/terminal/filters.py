"""Which exceptions stop the job."""

import re

from flowdap_adapter.dap.connection import Json
from flowdap_adapter.terminal.link import Link, Refused

_SPEC = re.compile(r"(?P<name>\w+)(?:\s+(?P<off>off)|\s+if\s+(?P<condition>\S.*))?", re.DOTALL)


class Filters:
    def __init__(self, link: Link) -> None:
        self.on_error = "stop"
        self._link = link
        self._descriptions: dict[str, str] = {}
        self._on: dict[str, str | None] = {}
        """The condition of each that is on."""

    def learn(self, capabilities: Json) -> None:
        offered = capabilities["exceptionBreakpointFilters"]
        self._descriptions = {each["filter"]: each["description"] for each in offered}
        self._on = {each["filter"]: None for each in offered if each["default"]}

    def describe(self) -> list[str]:
        def state(name: str) -> str:
            if name not in self._on or self.on_error != "stop":
                return "off"
            return f"if {self._on[name]}" if self._on[name] else "on"

        return [f"{name:<9} {state(name):<4} {text}" for name, text in self._descriptions.items()]

    async def change(self, text: str) -> None:
        spec = _SPEC.fullmatch(text.strip())
        if spec is None or spec["name"] not in self._descriptions:
            names = ", ".join(self._descriptions)
            raise Refused(f"Give 'FILTER [if CONDITION]' or 'FILTER off'. The filters: {names}.")
        if self.on_error != "stop" and not spec["off"]:
            raise Refused(f"No exception stops the job under --on-error {self.on_error}.")
        wanted = self._on | {spec["name"]: spec["condition"]}
        if spec["off"]:
            del wanted[spec["name"]]
        if problem := await self._send(wanted):
            await self._send(self._on)
            raise Refused(problem)
        self._on = wanted

    async def stop_stopping(self) -> None:
        """From here on a failing row is recorded, and fails as it would have."""
        if self.on_error == "stop":
            self.on_error = "fail"
            await self._link.request("flowdap/onError", onError=self.on_error)

    async def _send(self, wanted: dict[str, str | None]) -> str | None:
        options = [{"filterId": name, "condition": text or ""} for name, text in wanted.items()]
        body = await self._link.request(
            "setExceptionBreakpoints", filters=[], filterOptions=options
        )
        return next((each["message"] for each in body["breakpoints"] if not each["verified"]), None)
