"""The keys of a `launch` request, and the process that they describe."""

import os
import shlex
import shutil
import sys
from typing import Annotated, Literal

import msgspec

from flowdap import origins
from flowdap.wire import handshake, messages
from flowdap_adapter.coordinator.casebook import (
    DEFAULT_MAX_RECORD_MEGABYTES,
    DEFAULT_MAX_SKIPS,
    OnError,
    Policy,
)
from flowdap_adapter.errors import Problem
from flowdap_adapter.launch.address import Address

TOKEN_VARIABLE = "FLOWDAP_TOKEN"

_REPLAY_MODULE = "flowdap.replay"


class PathMapping(msgspec.Struct, rename="camel"):
    local_root: str = ""
    remote_root: str = ""


class LaunchConfig(msgspec.Struct, rename="camel"):
    program: str | None = None
    module: str | None = None
    command: list[str] | str | None = None
    args: list[str | int | float] | str = []
    cwd: str | None = None
    env: dict[str, str | None] | None = None
    env_file: str | None = None
    python: list[str] | str | None = None
    python_args: list[str] = []
    console: Literal["internalConsole", "integratedTerminal", "externalTerminal"] = (
        "internalConsole"
    )
    just_my_code: bool = True
    stop_on_entry: bool = False
    no_debug: bool = False
    path_mappings: list[PathMapping] = []
    pause: Literal["job", "worker"] = "job"
    state_transfer: messages.Transfer = "auto"
    on_error: OnError = "stop"
    max_skips: Annotated[int, msgspec.Meta(ge=0)] = DEFAULT_MAX_SKIPS
    record: str | None = None
    max_record_megabytes: Annotated[float, msgspec.Meta(gt=0)] = DEFAULT_MAX_RECORD_MEGABYTES
    record_stops: bool = False
    timing: str | list[str] | None = None
    replay: str | None = None
    listen: str | None = None
    token: str | None = None

    @property
    def address(self) -> Address | None:
        return None if self.listen is None or self.no_debug else Address.parse(self.listen)

    @property
    def directory(self) -> str:
        default = os.path.dirname(self.program) if self.program else ""
        return os.path.abspath(self.cwd or default)

    @property
    def program_path(self) -> str | None:
        return self.program and os.path.abspath(os.path.join(self.cwd or "", self.program))

    @property
    def env_file_path(self) -> str | None:
        return self.env_file and os.path.join(self.directory, self.env_file)

    @property
    def policy(self) -> Policy:
        scripts = (word for word in self._argv() if word.endswith(".py"))
        program = self.program_path or next(scripts, None)
        is_replay = self.module == _REPLAY_MODULE
        # A launch.json may well keep `record` beside `replay`, and name the same folder.
        record = os.path.join(self.directory, self.record) if self.record else None
        return Policy(
            self.on_error,
            self.max_skips,
            None if is_replay else record,
            self.max_record_megabytes,
            program and os.path.join(self.directory, program),
            self.directory,
            python="" if self.command else self._argv()[0],
            record_stops=self.record_stops,
            is_replay=is_replay,
            timing=",".join(self.timing) if isinstance(self.timing, list) else self.timing,
        )

    def resolved(self) -> "LaunchConfig":
        """A replay is a launch of the module that replays, from where the job ran."""
        if self.replay is None:
            return self
        if self.program or self.module or self.command:
            raise Problem.NOTHING_TO_LAUNCH()
        from flowdap_adapter.recording import Recording, RecordingError

        folder = os.path.join(self.directory, self.replay)
        try:
            ran_in = Recording.open(folder).job.get("cwd", "")
        except RecordingError as error:
            raise Problem.BAD_SETTING(key="replay", detail=error) from None
        cwd = ran_in if os.path.isdir(ran_in) else self.directory
        changes = {"module": _REPLAY_MODULE, "args": [folder], "cwd": cwd, "replay": None}
        return msgspec.structs.replace(self, **changes)

    def to_start(self) -> messages.Start:
        """Refuses a configuration that could not start."""
        if sum(map(bool, (self.program, self.module, self.command))) != 1:
            raise Problem.NOTHING_TO_LAUNCH()
        if self.program_path and not os.path.exists(self.program_path):
            raise Problem.NO_SUCH_PATH(what="program", path=self.program_path)
        if not os.path.isdir(self.directory):
            raise Problem.NO_SUCH_PATH(what="working directory", path=self.directory)
        env = self._environment()
        argv = self._argv()
        executable = os.path.join(self.directory, argv[0]) if os.sep in argv[0] else argv[0]
        if not shutil.which(executable, path=env.get("PATH")):
            raise Problem.NOT_EXECUTABLE(what="command" if self.command else "Python", path=argv[0])
        boot_folder = None if self.no_debug else origins.BOOT_FOLDER
        return messages.Start(argv, self.directory, list(env.items()), boot_folder)

    def _argv(self) -> list[str]:
        args = _words("args", self.args)
        if self.command:
            if not (command := _words("command", self.command)):
                raise Problem.NOTHING_TO_LAUNCH()
            return command + args
        python = [self.python] if isinstance(self.python, str) and self.python else self.python
        # With a `cwd`, the program is passed as typed, so that the job sees the same `sys.argv`.
        program = self.program if self.cwd else self.program_path
        target = [program] if program else ["-m", self.module or ""]
        return [*(python or [sys.executable]), *self.python_args, *target, *args]

    def _environment(self) -> dict[str, str | None]:
        env: dict[str, str | None] = {TOKEN_VARIABLE: None}
        if self.console == "internalConsole":
            # Whole lines keep workers' output apart, but it takes an agent to ask for them.
            env["PYTHONUNBUFFERED" if self.no_debug else handshake.LINE_BUFFERING_VARIABLE] = "1"
            env["PYTHONIOENCODING"] = "utf-8"
        if self.env_file_path and os.path.isfile(self.env_file_path):
            env |= _read_env_file(self.env_file_path)
        return env | (self.env or {})


def _words(key: str, value: list[str] | list[str | int | float] | str) -> list[str]:
    try:
        return shlex.split(value) if isinstance(value, str) else list(map(str, value))
    except ValueError as error:
        raise Problem.BAD_SETTING(key=key, detail=error) from None


def _read_env_file(path: str) -> dict[str, str]:
    from dotenv import dotenv_values  # most launches have no use for it

    try:
        values = dotenv_values(path, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise Problem.BAD_SETTING(key="envFile", detail=error) from None
    return {name: value for name, value in values.items() if value is not None}
