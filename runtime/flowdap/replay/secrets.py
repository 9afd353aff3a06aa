"""Tells secrets in text: by their names, by their looks, or as copies of one already known."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from flowdap.values.static import is_a

HIDDEN = "<hidden>"
MAX_TEXT = 10_000

_KEY_OWNERS = (
    "api|access|private|signing|encryption|ssh|master|license|licence|subscription|admin|hmac|aes"
    "|rsa|gpg|pgp|tls|ssl|fernet|webhook|openai|anthropic|claude|gemini|cohere|mistral|groq|hf"
    "|huggingface|stripe|paypal|twilio|sendgrid|mailgun|slack|github|gitlab|aws|azure|gcp|google"
    "|maps|datadog|sentry|supabase|firebase|algolia|pinecone|wandb"
)
_NAME = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authorization|cookie"
    r"|(api|access|private|signing|encryption|ssh)_?key|session_?id|conn(ection)?_?str"
    r"|(?<![a-z])(pass|pwd?|auth|creds|dsn|jwt|ssn|cvv|(auth|access|api)_tokens"
    rf"|({_KEY_OWNERS})_?keys?)(?![a-z])"
)
_TOKEN = re.compile(r"token(?!s|iz)")
# Most keys of a data job are data. Any other is a secret if its value looks random.
_OTHER_KEY = re.compile(r"(.*)_key")
_DATA_KEY = re.compile(
    r"(.*_)?(sort|group|join|primary|foreign|partition|cache|row|hash|lookup|shard|object|s3"
    r"|dedupe?|unique|index|record|surrogate|business|natural|routing|idempotency)"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]*[A-Za-z0-9]{16}[\w+/=-]*")
_ISSUED = re.compile(
    r"\b(sk-[\w-]{20,}|[sr]k_(live|test)_\w{8,}|gh[pousr]_\w{20,}|xox[abprs]-[\w-]{10,}"
    r"|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_URL_KEY = re.compile(r"[?&](?:key|sig|(?:[\w-]*-)?signature)=([^&#\s'\"]+)", re.I)
_LABEL = re.compile(r"""(?<![\w-])([\w-]{2,60})\\*["']?\]?\s*[:=](?!=)\s*""")
_STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_VALUE = re.compile(
    r"""b?"((?:\\.|[^"\\])*)|b?'((?:\\.|[^'\\])*)|\\+["']([^\\]*)"""
    r"""|(?:(?:Bearer|Basic|Token) )?([^\s&;,'"<(){}\[\]]+)"""
)
_LITERALS = re.compile(rf"[bru]?{_STRING}|[(\[](?:\s*b?{_STRING}\s*,?)+[)\]]")
_PAIR = re.compile(rf"""[(\[]["']([\w-]+)["'],\s*({_STRING})[)\]]""")
_IN_URL = [chr(n) if bytes([n]).isalnum() or n in b"_.-~" else f"%{n:02X}" for n in range(256)]
_MIN_LENGTH = 6
_HEAD = 32


def looks_secret(name: object, value: object = None) -> bool:
    kind = _kind_of(name)
    if kind == "key":
        return type(value) is str and len(value) < 200 and bool(_RANDOM.fullmatch(value))
    return kind is not None


def _kind_of(name: object) -> str | None:
    if type(name) is bytes:
        return _classify(name[:200].decode("latin-1"))
    return _classify(str.__getitem__(name, slice(200))) if is_a(name, str) else None


@lru_cache(maxsize=4096)
def _classify(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).lower()
    if _NAME.search(words):
        return "secret"
    if _TOKEN.search(words):
        return "token"
    key = _OTHER_KEY.fullmatch(words)
    return "key" if key and not _DATA_KEY.fullmatch(key[1]) else None


class Secrets:
    """The texts that are known to be secret, in each way that they may be spelt."""

    def __init__(self) -> None:
        self.spellings: set[str] = set()

    def learn(self, name: object, text: str) -> None:
        if looks_secret(name, text):
            is_word = _kind_of(name) == "token" and (text.isalpha() or len(text) < _MIN_LENGTH)
            is_folder = type(name) is str and name == "PWD" and text.startswith("/")
            if not (is_word or is_folder):
                self._add(text)
                self._add(text.removeprefix("Bearer "))
        for start, end in _spans(text):
            if end - start >= _MIN_LENGTH:
                self._add(text[start:end])

    def scrub(self, text: str) -> str:
        for secret in sorted(filter(text.__contains__, self.spellings), key=len, reverse=True):
            if len(secret) == _HEAD:  # what is left of a long one that was cut short
                text = re.sub(re.escape(secret) + r"""[^\s'"]*""", HIDDEN, text)
            text = text.replace(secret, HIDDEN)
        return _hide(text, _spans(text))

    def _add(self, text: str) -> None:
        if len(text) < _MIN_LENGTH:  # too common to hide wherever it appears
            self.spellings.update([repr(text)] if text else [])
        else:
            self.spellings.update(_spellings(text))


def scrub_source(line: str) -> str:
    """Hides the literals that a line of code gives to secret names."""
    spans = [found.span() for found in _ISSUED.finditer(line)]
    spans += (pair.span(2) for pair in _PAIR.finditer(line) if looks_secret(pair[1]))
    for label in _LABEL.finditer(line):
        value = _LITERALS.match(line, label.end())
        if value and looks_secret(label[1], value[0][1:-1]):
            spans.append(value.span())
    for string in re.finditer(_STRING, line):
        spans += (
            (string.start() + 1 + a, string.start() + 1 + b) for a, b in _spans(string[0][1:-1])
        )
    return _hide(line, iter(spans))


def _spellings(text: str) -> set[str]:
    in_url = _quoted(text.encode(errors="replace"))
    once = {*_escaped(text), in_url, in_url.replace("%20", "+")}
    whole = once.union(*map(_escaped, once - {text}))  # a message may quote JSON, say
    return whole | {each[:_HEAD] for each in whole}


def _quoted(data: bytes) -> str:
    """Any slow row loads this. `urllib` would bring in names that may be the job's own."""
    return "".join(map(_IN_URL.__getitem__, data))


def _escaped(text: str) -> set[str]:
    data = text.encode(errors="replace")
    # A repr escapes a single quote only if there is a double one too.
    reprs = [repr(text)[1:-1], repr(text + '"')[1:-2], repr(data)[2:-1], repr(data + b'"')[2:-2]]
    return {text, *reprs, json.dumps(text)[1:-1]}


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where a text gives a secret away: in a URL, a header, JSON or a connection string."""
    if len(text) >= 16:
        yield from (found.span() for found in _ISSUED.finditer(text))
    if ":" not in text and "=" not in text:
        return
    for pattern in (_URL_PASSWORD, _URL_KEY):
        yield from (found.span(1) for found in pattern.finditer(text))
    for label in _LABEL.finditer(text):
        if _kind_of(label[1]) and (value := _VALUE.match(text, label.end())):
            group = value.lastindex or 0
            if value[group] and looks_secret(label[1], value[group]):
                yield value.span(group)


def _hide(text: str, spans: Iterator[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
