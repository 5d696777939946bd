"""Reads from a policy which panels to measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from quality.fields import Fields


@dataclass(frozen=True)
class Panel:
    """`metered` names the agents, seated or judging, whose tokens are in the panel's cost."""

    seats: tuple[str, ...]
    metered: tuple[str, ...]

    @property
    def name(self) -> str:
        return "+".join(self.seats)


def of_policy(policy: Fields, chosen: Sequence[str]) -> list[Panel]:
    """Each seat alone, and then all together."""
    agents, review = policy.table("agents"), policy.table("review")
    if list(review.table("fallback")):
        raise policy.error("a fallback would be scored as the seat that failed; remove `fallback`")
    judge = review.raw("judge")
    judges = [judge] if isinstance(judge, str) else []
    required = review.strings("required") or [name for name in agents if name not in judges]
    seats = tuple(dict.fromkeys(chosen or [*required, *review.strings("bonus")]))
    if not seats:
        raise policy.error("no reviewer is named; add [agents.NAME] and `review.required`")
    for name in (*seats, *judges):
        if agents.raw(name) is None:
            raise policy.error(f"no agent is named `{name}`; add [agents.{name}]")

    def panel(names: tuple[str, ...]) -> Panel:
        called = dict.fromkeys([*names, *judges])
        return Panel(names, tuple(it for it in called if not agents.table(it).raw("command")))

    alone = [panel((seat,)) for seat in seats]
    return alone if len(seats) == 1 else [*alone, panel(seats)]
