"""`--only`: the part of a study's grid to run."""

from murkbench.errors import MurkbenchError, located, unknown
from murkbench.noises.conditions import CLEAN, NONE
from murkbench.noises.definitions import LEVEL_WORDS
from murkbench.study.grid import Study


def selected_cells(study: Study, only: str) -> list[int]:
    """`only` is like `model=a,b,noise=fog`. The cells that the chosen ones are compared with are kept."""
    labels = [study.labels(cell) for cell in study.cells]
    wanted: dict[str, set[str]] = {}
    axis = None
    with located("--only"):
        for term in filter(None, map(str.strip, only.split(","))):
            name, equals, value = map(str.strip, term.rpartition("="))
            if (axis := name if equals else axis) is None:
                raise MurkbenchError(f"expected AXIS=NAME, such as model={term}")
            if axis not in labels[0]:
                raise unknown("axis", axis, labels[0])
            value = LEVEL_WORDS.get(value, value) if axis == "level" else value
            if value not in (known := dict.fromkeys(cell[axis] for cell in labels)):
                raise unknown(axis, value, known)
            wanted.setdefault(axis, set()).add(value)
        matching = [cell for cell in labels if all(cell[axis] in values for axis, values in wanted.items())]
        if not matching:
            raise MurkbenchError(f"no cell of the study has all of {only}")
    for baseline in ({"noise": CLEAN, "level": "0"}, {"restoration": NONE, "prompt_noise": NONE}):
        matching += [cell | baseline for cell in matching]
    chosen = {tuple(cell.values()) for cell in matching}
    return [index for index, cell in enumerate(labels) if tuple(cell.values()) in chosen]
