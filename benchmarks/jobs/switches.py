"""Switches one part of flowdap off, in this process and those that it forks."""

switched_off = set()
"""The parts that the agent has asked for in this process, and has been denied."""


def without_pull_up():
    from flowdap.probes import pullup

    pullup.plan = lambda *_, **__: switched_off.add("no pull-up")


def without_inlining():
    """A probe then calls the agent, which evaluates the condition in the frame."""
    from flowdap.probes import pullup
    from flowdap.probes.emitter import Emitter

    pullup._Planner.is_cheap_in_place = lambda *_: False
    Emitter._inline = lambda *_: switched_off.add("no inlining")


def without_gate():
    from flowdap import udfs

    udfs.debugger.wrap = lambda function, _: switched_off.add("no gate") or function


def without_checks():
    """The gate then takes it on trust that a row needs no saving for a retry."""
    from flowdap.agent import planner

    planner.quick_saver = lambda *_: switched_off.add("no checks") or ("True", "")


SWITCHES = {
    "no pull-up": without_pull_up,
    "no inlining": without_inlining,
    "no gate": without_gate,
    "no checks": without_checks,
}


def switch_off(name):
    if name in SWITCHES:
        SWITCHES[name]()
