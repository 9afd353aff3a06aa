"""Every way in which a request is refused, in the words that the user reads."""

from enum import Enum


class Problem(Enum):
    BAD_ARGUMENTS = 1, "Bad arguments to '{command}': {detail}"
    UNKNOWN_REQUEST = 2, "flowdap does not support the request '{command}'."
    INTERNAL = 3, "flowdap failed to handle '{command}': {detail}"
    NEEDS_TOKEN = 4, "On a port, 'launch' must come first, with 'token' set to FLOWDAP_TOKEN."
    URI_PATHS = 5, "flowdap takes sources as paths, not as URIs."
    CANCELLED = 6, "cancelled"

    NOTHING_TO_LAUNCH = 10, "Give exactly one of 'program', 'module', 'command' and 'replay'."
    NO_SUCH_PATH = 11, "Cannot launch: the {what} {path} does not exist."
    NOT_EXECUTABLE = 12, "Cannot launch: the {what} {path} was not found, or is not executable."
    BAD_SETTING = 13, "Cannot launch: '{key}' is unusable: {detail}"
    NO_TERMINAL = 14, "This client cannot open a terminal. Use 'console': 'internalConsole'."
    ALREADY_LAUNCHED = 15, "This session has a job already."
    NOT_LAUNCHED = 16, "There is no job yet."
    TERMINAL_FAILED = 17, "the client could not open a terminal: {detail}"
    NO_DEBUG = 18, "The job was launched with 'noDebug', so it cannot stop."

    NOT_STOPPED = 20, "The job is running. Pause it first."
    NO_SUCH_THREAD = 21, "There is no thread {thread}."
    STALE_HANDLE = 22, "That {what} is from an earlier stop, or never existed."
    NO_FRAME = 23, "This thread is not in your code, so there is no frame to evaluate in."
    WORKER_GONE = 24, "That worker has ended."
    WORKER_SILENT = 25, "That worker does not answer. It may be in native code that keeps the GIL."
    WORKER_SAYS = 26, "{detail}"
    UNKNOWN_COMMAND = 27, "There is no command {name}. %help lists them."
    USAGE = 28, "Usage: {usage}"

    EDIT_REFUSED = 30, "The edit was not applied: {reason}. {advice}"
    POST_MORTEM = (
        31,
        (
            "This call has failed, so there is nothing to step through. Restart Frame runs it "
            "again from its first line; %retry, %skip and %return resume the job."
        ),
    )
    STEP_AFTER_END = 32, "The driver has failed, so there is nothing to step through."
    NOT_IN_UDF = 33, "This thread is not running a UDF."
    NO_EXCEPTION = 34, "This thread has not stopped for an exception."

    FOLLOW_NEEDS_KEY = (
        40,
        (
            "This engine hides which row came from which, so give a key, as in %follow key=ID. "
            "ID identifies the row here and as the next UDF begins."
        ),
    )
    NOTHING_DOWNSTREAM = 41, "There is no UDF after {udf} to follow the row into."

    NO_SUCH_JOB = 50, "There is no live job{job}. Live jobs: {choices}."
    WHICH_JOB = 51, "Say which job: {choices}."
    HELD = 52, "Job {job} is held by {holder}. One client may hold a job at a time."
    JOB_GONE = 53, "The job has ended, or its coordinator has."
    NOT_OURS_TO_RESTART = 55, "A job that was attached to cannot be restarted from here."
    HAS_A_FILE = 56, "{name} is in {path}. Edit and save that, and the job takes it from there."
    NOT_IN_A_CELL = 57, "No cell that the job runs defines {name}."

    def __init__(self, number: int, template: str) -> None:
        self.number = number
        self.template = template

    def __call__(self, **details: object) -> "Refusal":
        return Refusal(self, self.template.format(**details))


class Refusal(Exception):
    def __init__(self, problem: Problem, message: str) -> None:
        super().__init__(message)
        self.problem = problem
