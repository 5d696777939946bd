"""The values that the harness's modules pass to each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum


class HarnessError(Exception):
    """Bad input, which ends the run. The message names the cause and the next step."""


class TrialError(Exception):
    """One review could not be had or scored. The run goes on."""


class Kind(StrEnum):
    STANDARDS = "standards"
    SPEC = "spec"
    GUIDANCE = "guidance"


class Severity(IntEnum):
    NIT = 0
    SHOULD = 1
    BLOCKER = 2


class Gate(StrEnum):
    APPROVED = "APPROVED"
    CHANGES = "CHANGES"
    PENDING = "PENDING"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True)
class Place:
    """Lines of a file at the change's head, both ends included."""

    path: str
    first: int
    last: int


@dataclass(frozen=True)
class Defect:
    summary: str
    places: tuple[Place, ...] = ()
    blocking: bool = True
    kind: Kind = Kind.STANDARDS
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trees:
    """A change that is given whole, as each file's text before and after."""

    description: str
    base: Mapping[str, str]
    head: Mapping[str, str]


@dataclass(frozen=True)
class PullRequest:
    url: str


@dataclass(frozen=True)
class Case:
    name: str
    change: Trees | PullRequest
    defects: tuple[Defect, ...]
    note: str = ""


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    state: str
    path: str
    line: int
    quote: str
    title: str
    body: str
    reviewers: tuple[str, ...]


@dataclass(frozen=True)
class Cost:
    """`input` does not include `cached`."""

    calls: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.calls + other.calls,
            self.input + other.input,
            self.cached + other.cached,
            self.output + other.output,
        )


@dataclass(frozen=True)
class Review:
    gate: Gate
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Failure:
    reason: str


@dataclass(frozen=True)
class Score:
    """`hits` gives, for a defect's index in its case, the finding that caught it."""

    gate: Gate
    raised: tuple[Finding, ...]
    hits: Mapping[int, Finding]


@dataclass(frozen=True)
class Trial:
    """One panel's attempt at one case."""

    case: Case
    outcome: Score | Failure
    cost: Cost
    seconds: float
