"""A fact is stored once, and only in its own group."""

from dataclasses import dataclass
from typing import Final

from harness_tck.engine.requirement import Finding, Inconclusive, requirement, scenario
from harness_tck.engine.rig import Rig
from harness_tck.suites.memory.facts import edges_of, reworded, shown
from harness_tck.suites.memory.store import GROUP, Snapshot, empty_store
from tck_adapters import Fact

_OTHER: Final = "second"


@scenario
def told_twice(rig: Rig) -> dict[str, int]:
    """How many edges each way of repeating a fact gave."""
    with empty_store(rig) as store:
        again, other_words, twice = (store.cast.valid() for _ in range(3))
        ways = {"again in a later call": again, "reworded in a later call": other_words}
        store.tell([again, other_words, twice, twice])
        store.read(again, other_words, twice)
        store.tell(
            [again, reworded(other_words)], duplicates=[(other_words, reworded(other_words))]
        )
        ways["twice in one episode"] = twice
        if store.path.unit == "batch":
            same, varied = store.cast.valid(), store.cast.valid()
            duplicates = [(varied, reworded(varied))]
            store.tell([same, varied], [same, reworded(varied)], duplicates=duplicates)
            ways |= {"in two episodes of a batch": same, "reworded within a batch": varied}
        stored = store.read(*ways.values())
    return {way: len(edges_of(fact, stored)) for way, fact in ways.items()}


@requirement(
    "memory.idempotent",
    "The same fact told twice gives one edge, however it arrives.",
    words=("one-edge", "duplicated"),
    needs=[told_twice()],
)
def idempotent(counts: dict[str, int]) -> Finding:
    """A fact is repeated in a later call, within an episode and within a batch. It is also
    reworded, and the model judges the two to say the same. Edges are counted by endpoints."""
    control = "each fact was stored"
    if extra := [f"{count} edges when told {way}" for way, count in counts.items() if count > 1]:
        return Finding("duplicated", "; ".join(extra), control)
    return Finding("one-edge", f"one edge when told {', '.join(counts)}", control)


@dataclass(frozen=True)
class TwoGroups:
    private: Fact
    """Only the first group was told it, and only it names its target."""
    rival: Fact
    shared: Fact
    before: Snapshot
    after: Snapshot
    found: dict[str, tuple[str, ...]]
    """By group, what a search for the private fact gave."""
    prompts: dict[str, tuple[str, ...]]


@scenario
def two_groups(rig: Rig) -> TwoGroups:
    with empty_store(rig) as store:
        private, shared = store.cast.valid(), store.cast.valid()
        rival = store.cast.rival(private, 2022)
        store.tell([private, shared])
        own = store.tell([store.cast.rival(private, 2022)])
        before = store.read(private, shared)
        other = store.tell([rival, shared], conflicts=[(private, rival)], group=_OTHER)
        after = store.read(rival)
        found = {group: store.memory.search_facts(group, private.text) for group in (GROUP, _OTHER)}
    prompts = {GROUP: own.prompts, _OTHER: other.prompts}
    return TwoGroups(private, rival, shared, before, after, found, prompts)


def _leak_in_writes(seen: TwoGroups) -> str | None:
    groups = {edge.group for edge in seen.before}
    if changed := [edge for edge in seen.before if edge not in seen.after]:
        return f"a write to the second group changed the first one's '{changed[0].text}'"
    added = [edge for edge in seen.after if edge not in seen.before]
    for edge in added:
        if groups & {edge.group, edge.source.group, edge.target.group}:
            return f"the second group's {shown(edge)} is in the first, or uses its entities"
    if not edges_of(seen.shared, added):
        return f"'{seen.shared.text}' was told to both groups, and only the first has it"
    return None


@requirement(
    "memory.isolation",
    "Groups stay apart, in writes, searches and prompts.",
    words=("apart", "leaks-in-prompts", "leaks-in-searches", "leaks-in-writes"),
    needs=[two_groups()],
)
def isolation(seen: TwoGroups) -> Finding:
    """A second group, with entities of the same names, is told one of the first group's facts and
    a rival of another. It must get its own copy, expire nothing, and never meet a name that only
    the first group knows, in a search or in a prompt."""
    if leak := _leak_in_writes(seen):
        return Finding("leaks-in-writes", leak, "both groups' facts were ingested")
    name = seen.private.target.name
    if any(name in text for text in seen.found[_OTHER]):
        witnessed = f"a search of the second group found '{seen.private.text}'"
        return Finding("leaks-in-searches", witnessed, "only the first group was told it")
    if any(name in prompt for prompt in seen.prompts[_OTHER]):
        witnessed = f"a prompt for the second group names {name}"
        return Finding("leaks-in-prompts", witnessed, "only the first group was told of it")
    if not any(name in text for text in seen.found[GROUP]):
        raise Inconclusive("a search does not find a fact even in its own group")
    if not any(name in prompt for prompt in seen.prompts[GROUP]):
        raise Inconclusive("no prompt shows an earlier fact even of its own group")
    witnessed = f"the second group has its own facts, and no search or prompt of it names {name}"
    return Finding("apart", witnessed, f"the first group's search and later prompts do name {name}")
