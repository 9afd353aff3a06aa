"""From a run's failures to its suspects."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf

from msgspec.structs import replace

from flowdap.replay.folder import Entry
from flowdap_adapter.recording.profile import Profile, Touch
from flowdap_adapter.why.cast import Cast
from flowdap_adapter.why.leads import Lead, Leads
from flowdap_adapter.why.lineage import Lineage
from flowdap_adapter.why.planned import Planned

MOST_SUSPECTS = 10
_EXAMPLES = {"file": 1, "env": 1, "column": 3}
"""Of each UDF's part, beyond the first link of a chain."""


@dataclass(frozen=True)
class Suspect:
    lead: Lead
    chain: list[Touch]
    """The lead's read, a write of that, a read by the writer, and so on. It ends with the write
    that is suspected, or is the read alone, of something that was never there."""


class Inquiry:
    def __init__(self, profile: Profile, failures: Sequence[Entry]) -> None:
        self.failures = failures
        self.cast = Cast(profile)
        planned = Planned(profile)
        leads = Leads(profile, planned, self.cast, failures)
        self.leads, self.lacking = leads.ranked(), leads.lacking()
        touches = [*profile.touches, *planned.touches()]
        found = list(islice(self._suspects(touches), MOST_SUSPECTS + 1))
        self.suspects, self.has_more = found[:MOST_SUSPECTS], len(found) > MOST_SUSPECTS

    def _suspects(self, touches: list[Touch]) -> Iterator[Suspect]:
        if not self.leads:
            return
        cast = self.cast
        leads = {-number: lead for number, lead in enumerate(self.leads, 1)}
        cast.stand_ins = {task: lead.read.task for task, lead in leads.items()}
        starts = [replace(lead.read, task=task) for task, lead in leads.items()]
        found = Lineage([*touches, *starts], cast).search(list(leads))

        nearest: dict[int, dict[str, int]] = {task: {} for task in leads}
        further: defaultdict[Hashable, dict[str, int]] = defaultdict(dict)
        for node, write, read in found.writes():
            if read.task in leads:
                nearest[read.task].setdefault(cast.name_of(write.task), node)
            elif write.task != read.task:
                examples = further[cast.udf_of(write.task), write.kind]
                if len(examples) < _EXAMPLES[write.kind]:
                    examples.setdefault(write.name, node)

        # Each write is found once, from the likeliest of the leads that it would explain.
        explained = {_thing(lead.read) for task, lead in leads.items() if nearest[task]}
        histories = _histories([each.read for each in self.leads if _is_needed(each)], touches)
        named = set()
        for task, lead in leads.items():
            for name, node in nearest[task].items():
                named.add((name, _thing(lead.read)))
                yield Suspect(lead, found.chain_to(node))
            if (lead.is_lacking or _is_needed(lead)) and _thing(lead.read) not in explained:
                explained.add(_thing(lead.read))
                history = [] if lead.is_lacking else histories[_thing(lead.read)]
                yield Suspect(lead, _with_writer(lead.read, history))
        for node in (node for examples in further.values() for node in examples.values()):
            chain = found.chain_to(node)
            if (cast.name_of(chain[-1].task), _thing(chain[-1])) not in named:
                yield Suspect(leads[chain[0].task], chain)


def _thing(touch: Touch) -> Hashable:
    return touch.kind, touch.name


def _is_needed(lead: Lead) -> bool:
    return lead.read.how == "needed" and lead.read.kind != "column"


def _histories(misses: list[Touch], touches: list[Touch]) -> dict[Hashable, list[Touch]]:
    histories: dict[Hashable, list[Touch]] = {_thing(each): [] for each in misses}
    for each in touches if histories else ():
        if _thing(each) in histories:
            histories[_thing(each)].append(each)
    return histories


def _with_writer(need: Touch, history: list[Touch]) -> list[Touch]:
    """The miss, and the last write before it or else the first after it, if there is one."""
    missed = {each.task: each.time for each in history if each.how == "missed"}
    time = missed.get(need.task, need.time)  # the error may have taken a while to leave the UDF
    # A library's write is noted as it begins. If a miss follows in its task, it may have failed.
    writes = [
        each if missed.get(each.task, -inf) < each.time else replace(each, how="tried")
        for each in history
        if each.how == "wrote"
    ]
    writes.sort(key=lambda each: (each.how == "tried", each.time > time, abs(each.time - time)))
    return [replace(need, time=time), *writes[:1]]
