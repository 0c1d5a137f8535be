"""How the time to read a response grows when a model repeats itself: 2,048 tokens against 8,192."""

import timeit

from murkbench.datasets.items import Item
from murkbench.metrics.accuracy import judge
from murkbench.metrics.normalization import normalize
from murkbench.tasks.ocr import without_chatter

UNITS = [
    *("The answer is ", "Answer: A\n", "A) ", "(A) is not right, ", "is correct ", "the answer to ", "so 4 = ", "1,"),
    *("\\boxed{", "\\frac{1}{", "$x ", "$$", "\\(", "**", "* ", "_a ", "(", "9", " ", "\n", "- ", "| ", "{a}", "\\"),
]
ITEMS = [
    Item("", "", answers=("A",), choices=("a harbour", "a meadow")),
    Item("", "", answers=("A",), choices=("4", "12")),
    Item("", "", answers=("4",)),
    Item("", "", answers=("red",)),
]
CHARACTERS_PER_TOKEN = 4


def seconds(unit: str, tokens: int) -> float:
    text = unit * (tokens * CHARACTERS_PER_TOKEN // len(unit))
    return min(
        timeit.repeat(lambda: ([judge(text, i) for i in ITEMS], normalize(without_chatter(text))), number=1, repeat=3)
    )


if __name__ == "__main__":
    print(f"{'repeated':22} {'8,192 tokens':>12} {'ratio':>6}  (4 is linear, 16 quadratic)")
    for unit in UNITS:
        short, long = seconds(unit, 2048), seconds(unit, 8192)
        print(f"{unit!r:22} {long:11.3f}s {long / short:6.1f}", flush=True)
