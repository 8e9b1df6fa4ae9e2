"""From the names in an outline file to the task's classes."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from shapely import Geometry

from slidetrial.errors import InputError, Problem, choices
from slidetrial.slides.outlines.shapes import merged
from slidetrial.study.spelling import label_key

IGNORE = "ignore"
EXCLUSIONS = ("exclusion", "exclusions", "exclude")
NESTED_SHARE = 0.9


def by_class(
    outlines: Mapping[str, Geometry], classes: Sequence[str], names: Mapping[str, Sequence[str]], file: str
) -> dict[int, Geometry]:
    """The area of each class that is present, by its index. Whatever is in none of them is class 0.

    `names` gives the user's names for a class, or for `ignore`, whose outlines are dropped. The areas do not
    overlap. An outline inside another wins, be it an exclusion in a tumour or a tumour in an outline of
    normal tissue. Where two merely cross, class 0 wins, and otherwise the later class.
    """
    meaning = _meanings(classes, names, file)
    unknown = [name for name in outlines if label_key(name) not in meaning]
    if unknown:
        known = [*classes, *(name for listed in names.values() for name in listed)]
        raise InputError(*(_unknown(name, known, classes, file) for name in unknown))
    areas = {
        index: merged(area for name, area in outlines.items() if meaning[label_key(name)] == index)
        for index in range(len(classes))
    }
    return {index: area for index, area in _without_overlap(areas).items() if not area.is_empty}


def _meanings(classes: Sequence[str], names: Mapping[str, Sequence[str]], file: str) -> dict[str, int | None]:
    targets: dict[str, int | None] = {IGNORE: None} | {label_key(name): i for i, name in enumerate(classes)}
    given: dict[str, int | None] = {}
    for target, listed in names.items():
        if label_key(target) not in targets:
            fault = f"'{target}', under `outlines:` in the study file, is not a class."
            raise InputError(Problem(file, fault, choices(target, [*classes, IGNORE])))
        for name in listed:
            if given.setdefault(label_key(name), targets[label_key(target)]) != targets[label_key(target)]:
                fault = f"'{name}' is listed for two classes under `outlines:` in the study file."
                raise InputError(Problem(file, fault, "Keep one."))
    unnamed = {"": 1} if len(classes) == 2 else {}
    return {**dict.fromkeys(EXCLUSIONS, 0), **unnamed, **targets, **given}


def _unknown(name: str, known: list[str], classes: Sequence[str], file: str) -> Problem:
    fault = f"Outlines named '{name}' belong to no class." if name else "Some outlines have no name."
    remedy = (
        f"{choices(name, known)} List the name under `outlines:` in the study file, for a class or for "
        f"`{IGNORE}`, as in outlines: {{{classes[-1]}: ['{name}']}}."
    )
    return Problem(file, fault, remedy)


def _without_overlap(areas: dict[int, Geometry]) -> dict[int, Geometry]:
    parts, owner = shapely.get_parts(list(areas.values()), return_index=True)
    one, other = shapely.STRtree(parts).query(parts, predicate="intersects")
    rivals = owner[one] != owner[other]
    one, other = one[rivals], other[rivals]
    shared, size = shapely.area(shapely.intersection(parts[one], parts[other])), shapely.area(parts)
    is_inside, surrounds = shared >= NESTED_SHARE * size[one], shared >= NESTED_SHARE * size[other]
    rank = np.where(owner == 0, len(areas), owner)
    loses = np.where(is_inside == surrounds, rank[other] > rank[one], surrounds)
    kept = parts.copy()
    for loser in np.unique(one[loses]):
        kept[loser] = parts[loser].difference(merged(parts[other[loses & (one == loser)]]))
    return {index: merged(kept[owner == index]) for index in areas if index}
