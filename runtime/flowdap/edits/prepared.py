"""One pass over functions and namespaces, which collects what to do to them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from flowdap import origins
from flowdap.callables import defaults_of
from flowdap.copies import originals
from flowdap.edits import EditError, codes, heap, imports, supers
from flowdap.edits.heap import Namespace
from flowdap.edits.revision import Step, Text
from flowdap.edits.stage import Action, Stage

if TYPE_CHECKING:
    from flowdap.edits.editor import Editor

VERSION = "__flowdap_version__"
"""In edited globals, by file. A copy cannot be tracked from outside without keeping it alive."""

_NOT_DEFINED = "The job has not defined {} yet. It takes the edit before the next UDF is called."
_NOT_FETCHED = "Workers lack {}: the driver has not defined it yet, or cannot pickle it."


class Prepared:
    """An edit that is ready, and has changed nothing yet."""

    def __init__(self, editor: Editor, texts: dict[str, Text]) -> None:
        self.texts = texts
        self.replaced: list[tuple[CodeType, CodeType]] = []
        """The old and the new code of each function."""
        self.heap: list[FunctionType] = []
        """The functions of every loaded file, as they were found."""
        self._editor = editor
        self._stages: dict[tuple[int, str], Stage] = {}
        self._absent: dict[str, Stage | None] = {}
        self._functions: dict[tuple[int, str], list[FunctionType]] = {}
        self._seen: set[FunctionType] = set()
        self._bound: set[Stage] = set()
        self._fetched: list[object] = []
        self._actions: list[Action] = []
        self._has_changed_names = any(
            step["changed"] for text in texts.values() for step in text.steps.values()
        )

    @property
    def notes(self) -> list[str]:
        """For the user: what keeps old code, and what has to wait for `Editor.settle`."""
        return [note for stage in self._stages.values() for note in stage.notes] + [
            (_NOT_FETCHED if stage.is_copy else _NOT_DEFINED).format(name)
            for stage in self._stages.values()
            for name in sorted(stage.awaited)
        ]

    @property
    def only_swaps_code(self) -> bool:
        """So it has made no function, and run none of the user's code."""
        return not any(stage.has_run_code for stage in self._stages.values())

    def leaves_behind(self, code: CodeType) -> bool:
        """Whether a frame that is running `code` will miss some of the edit."""
        text, version = self.texts.get(originals[code.co_filename]), self._editor.versions.of(code)
        if not (text and version and version in text.steps) or code.co_name == "<module>":
            return False
        for each in map(self._editor.original, codes.walk(code)):
            version = self._editor.versions.of(each) or ""
            with suppress(EditError):
                move = version in text.steps and text.move(each, version)
                is_edited = move and move["is_edited"]
                if is_edited and (each is code or text.successor(each, version) is each):
                    return True
        return False

    def awaited(self) -> list[tuple[Namespace, set[str]]]:
        return [(e.namespace, e.awaited) for e in self._stages.values() if e.awaited]

    def add(self, functions: Iterable[FunctionType], modules: Iterable[Namespace | None]) -> None:
        homes = {(id(e), name): e for e in modules if e and (name := self._filename(e))}
        files = self._editor.versions.files
        known = dict.fromkeys(
            self._editor.editable(function) if originals[filename] in self.texts else function
            for function in functions
            if (filename := function.__code__.co_filename) in files and self._version(function)
        )
        fresh = [function for function in known if function not in self._seen]
        self._seen.update(fresh)
        for function in fresh:
            homes[_home(function)] = function.__globals__
            self._functions.setdefault(_home(function), []).append(function)
        for (_, filename), namespace in homes.items():
            if (stage := self._stage(namespace, filename)) and stage not in self._bound:
                self._bound.add(stage)
                self._editor.permit(stage)
                self._actions += stage.bind()
        for function in fresh:
            if stage := self._stages.get(_home(function)):
                with stage.when_defined():
                    self._update(function, stage)
        if self._fetched:  # the driver's functions may be old ones too
            fetched, self._fetched = self._fetched, []
            self.add(heap.reachable(fetched), ())

    def apply(self) -> None:
        for stage in self._stages.values():
            stage.publish()
            if stage.text.steps:
                # Until the top level has caught up, its names count as old.
                waits = stage.awaited and not stage.is_copy
                old = self._versions_of(stage.namespace, stage.filename) if waits else set()
                stage.namespace.setdefault(VERSION, {})[stage.filename] = {
                    *old,
                    stage.text.version,
                }
        for action in self._actions:
            action()

    def stage_of(self, module: str, *, for_copy: bool) -> Stage | None:
        if not for_copy:
            namespace = heap.module_namespace(module)
            loaded = self._filename(namespace) if namespace else None
            return self._stage(namespace, loaded) if namespace and loaded else None
        # What came by value may have been copied from any version of the module.
        if module not in self._absent:
            self._absent[module] = None
            filename = self._has_changed_names and imports.file_of(module, tuple(self.texts))
            if filename and (text := self._text(filename)):
                package = module if filename.endswith("__init__.py") else module.rpartition(".")[0]
                blank = {"__name__": module, "__package__": package, "__file__": filename}
                self._absent[module] = Stage(text, blank, filename, [*text.steps.values()], self)
        return self._absent[module]

    def fetch(self, module: str, name: str) -> Namespace:
        found = self._editor.fetch(module, name)
        self._fetched += found.values()
        return found

    def _version(self, function: FunctionType) -> str | None:
        return self._editor.versions.of(self._editor.original(function.__code__))

    def _text(self, filename: str) -> Text | None:
        if text := self.texts.get(originals[filename]):
            return text
        concerned = self._has_changed_names and origins.is_users(filename)
        return self._editor.unedited(filename) if concerned else None

    def _filename(self, namespace: Namespace) -> str | None:
        file = namespace.get("__file__")
        if isinstance(file, str) and file in self._editor.versions.modules:
            return file
        return next((name for home, name in self._functions if home == id(namespace)), None)

    def _versions_of(self, namespace: Namespace, filename: str) -> set[str | None]:
        versions: set[str | None] = namespace.get(VERSION, {}).get(filename, set())
        return (
            versions
            or set(map(self._version, self._functions.get((id(namespace), filename), ())))
            or {self._editor.versions.modules.get(namespace.get("__file__", ""))}
        )

    def _stage(self, namespace: Namespace, filename: str) -> Stage | None:
        """All the cells of a notebook share one namespace."""
        if (home := (id(namespace), filename)) not in self._stages:
            if not (text := self._text(filename)):
                return None
            versions = self._versions_of(namespace, filename)
            steps = [text.steps[each] for each in versions if each in text.steps]
            has_had_it = text.version in namespace.get(VERSION, {}).get(filename, ())
            if has_had_it:  # what was added may be in use
                steps = [
                    Step({**each, "added": [n for n in each["added"] if n not in namespace]})
                    for each in steps
                ]
            if steps:
                text.compile_file(filename)
            self._stages[home] = Stage(text, namespace, filename, steps, self)
        return self._stages[home]

    def _update(self, function: FunctionType, stage: Stage) -> None:
        code, version = self._editor.original(function.__code__), self._version(function)
        text, kept = stage.text, defaults_of(function)
        if version is None or originals[code.co_filename] != originals[text.path]:
            return
        if version not in text.steps:
            # Its own text is as it was, but a default may come from another file.
            places = text.places(code) if kept and stage.stale else []
            if len(places) == 1:
                defaults = stage.defaults(text.definition(places[0]), kept)
                self._actions.append(partial(_set_defaults, function, *defaults))
            return
        move = text.move(code, version)
        if move is None:
            return
        try:
            if move["to"] is None:
                raise EditError(
                    f"{codes.where(code)}: {code.co_name} was removed, but the job still holds it. "
                    "Keep it, and edit its body"
                )
            new = _new_code(stage, move["to"], code)
            kept = {name: kept[name] for name in move["kept_defaults"] if name in kept}
            definition = text.definition(move["to"])
            defaults = stage.defaults(definition, kept)
        except EditError:
            if move["is_transient"]:
                return
            raise
        stage.provide(new)
        self.replaced.append((code, new))
        self._actions.append(partial(setattr, function, "__code__", new))
        self._actions.append(partial(_set_defaults, function, *defaults))


def _home(function: FunctionType) -> tuple[int, str]:
    return id(function.__globals__), function.__code__.co_filename


def _new_code(stage: Stage, place: str, old: CodeType) -> CodeType:
    text, filename, free = stage.text, old.co_filename, old.co_freevars
    if "__class__" not in free and "__class__" in text.code(place, filename).co_freevars:
        owner = text.definition(place).owner
        classes = [] if owner.endswith("<locals>") else heap.classes_of(stage.namespace, owner)
        if len(classes) == 1:  # a class in a function may have been made several times
            stage.lend(supers.hidden_globals(owner, classes[0]))
            return text.code_without_cell(place, filename, free)
    return text.code(place, filename, free)


def _set_defaults(function: FunctionType, by_position: Any, by_keyword: Any) -> None:
    function.__defaults__, function.__kwdefaults__ = by_position, by_keyword
