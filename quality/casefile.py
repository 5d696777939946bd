"""Reads a case of our own layout: one TOML file with the change and its labels."""

from collections.abc import Mapping
from pathlib import Path

from quality.fields import Fields
from quality.model import Case, Defect, Kind, Place, Trees


def read(path: Path) -> Case:
    case = Fields.of_toml(path)
    case.allow("description", "note", "base", "head", "edit", "delete", "defect")
    description = case.get("description", str)
    if not description.strip():
        raise case.error("`description` is empty; give the change's commit message")
    base = _files(case.table("base"))
    trees = Trees(description, base, _head(case, base))
    defects = tuple(_defect(defect, trees) for defect in case.tables("defect"))
    return Case(path.stem, trees, defects, case.get("note", str, ""))


def _files(table: Fields) -> dict[str, str]:
    for path in table:
        parts = path.lower().replace("\\", "/").split("/")
        if "\0" in path or any(part in ("", ".", "..", ".git") for part in parts):
            raise table.error(f"`{path}` must be a relative path inside the repository")
    return {path: table.get(path, str) for path in table}


def _head(case: Fields, base: Mapping[str, str]) -> dict[str, str]:
    head = {**base, **_files(case.table("head"))}
    for edit in case.tables("edit"):
        edit.allow("path", "old", "new")
        path, old = edit.get("path", str), edit.get("old", str)
        _locate(edit, head, path, old)
        head[path] = head[path].replace(old, edit.get("new", str))
    for path in case.strings("delete"):
        if head.pop(path, None) is None:
            raise case.error(f"cannot delete `{path}`, which is not in `base`")
    if head == base:
        raise case.error("nothing changes; add `head`, `edit` or `delete`")
    return head


def _locate(at: Fields, files: Mapping[str, str], path: str, quote: str) -> Place:
    if path not in files:
        raise at.error(f"there is no file `{path}`")
    text = files[path]
    count = text.count(quote) if quote else 0
    if count != 1:
        raise at.error(f"{quote!r} occurs {count} times in `{path}`; quote what occurs once")
    first = text.count("\n", 0, text.index(quote)) + 1
    return Place(path, first, first + quote.rstrip("\n").count("\n"))


def _defect(defect: Fields, trees: Trees) -> Defect:
    defect.allow("summary", "path", "quote", "also", "kind", "needs", "blocking")
    path = defect.get("path", str)
    for other in defect.tables("also"):
        other.allow("path", "quote")
    places = tuple(
        _locate(place, trees.head, place.get("path", str, path), place.get("quote", str))
        for place in (defect, *defect.tables("also"))
    )
    needs = defect.strings("needs")
    for needed in needs:
        if needed not in trees.base or trees.base[needed] != trees.head.get(needed):
            raise defect.error(f"`needs` names `{needed}`, which is not a file outside the diff")
    kind = defect.get("kind", str, Kind.STANDARDS.value)
    if kind not in list(Kind):
        raise defect.error(f"`kind` must be one of {', '.join(Kind)}")
    blocking = defect.get("blocking", bool, True)
    return Defect(defect.get("summary", str), places, blocking, Kind(kind), needs)
