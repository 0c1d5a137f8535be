"""The part of METEOR's paraphrase table that a set of references can match.

Java takes most of a scoring job to load the table's five million entries. An entry pairs two phrases, and matches only
where one of them is in a reference, so leaving out the others changes no score.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from isal import igzip
from numpy.typing import NDArray

from murkbench.metrics.java import jar_folder, java_failure, run_java

# In the jar's folder. Left to itself, METEOR looks for it by a URL, which fails in a folder with spaces.
WHOLE_TABLE = Path("data/paraphrase-en.gz")
LONGEST_PHRASE_WORDS = 7
# Beyond this, listing the references' phrases costs about what it saves.
_MOST_REFERENCE_WORDS = 200_000
# A probability, a phrase and its paraphrase.
_LINES_PER_ENTRY = 3
_BLOCK_BYTES = 2**25


def table_for(references: Sequence[str], folder: Path) -> Path:
    """A table that scores against these references as the whole one does. A smaller one is written in `folder`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    references = list(dict.fromkeys(references))
    if sum(text.count(" ") + 1 for text in references) > _MOST_REFERENCE_WORDS:
        return WHOLE_TABLE
    phrases = pa.array(_phrase_lines(references), pa.binary())
    path = folder / WHOLE_TABLE.name
    with igzip.open(path, "wb", compresslevel=1) as table:
        for block, starts in _blocks_of_entries():
            lines = pa.Array.from_buffers(pa.binary(), len(starts) - 1, [None, *map(pa.py_buffer, (starts, block))])
            found = pc.indices_nonzero(pc.is_in(lines, phrases)).to_numpy()
            first_lines = np.unique(found // _LINES_PER_ENTRY) * _LINES_PER_ENTRY
            spans = zip(starts[first_lines].tolist(), starts[first_lines + _LINES_PER_ENTRY].tolist(), strict=True)
            table.write(b"".join(block[start:end] for start, end in spans))
    return path


def _phrase_lines(references: Sequence[str]) -> set[bytes]:
    """Every phrase of the references, as its line in the table would read."""
    return {
        b" ".join(words[start:end]) + b"\n"
        for words in _meteor_words(references)
        for start in range(len(words))
        for end in range(start + 1, min(start + LONGEST_PHRASE_WORDS, len(words)) + 1)
    }


def _meteor_words(texts: Sequence[str]) -> list[list[bytes]]:
    """Each text's words as METEOR's `-norm` leaves them, from its own normaliser."""
    program = ["-Xmx256m", "-cp", "meteor-1.5.jar", "edu.cmu.meteor.util.Normalizer", "en", "true"]
    given = "".join(f"{text.strip()}\n" for text in texts).encode(errors="replace")
    output = run_java("METEOR", program, jar_folder("meteor"), given)
    lines = output.decode().lower().encode().splitlines()
    if len(lines) != len(texts):
        raise java_failure("METEOR", 0, output)
    return [line.split() for line in lines]


def _blocks_of_entries() -> Iterator[tuple[bytes, NDArray[np.int32]]]:
    """The whole table in blocks, each with the offsets that bound the lines of its complete entries."""
    rest = b""
    with igzip.open(jar_folder("meteor") / WHOLE_TABLE) as table:
        while more := table.read(_BLOCK_BYTES):
            block = rest + more
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
            complete = len(ends) - len(ends) % _LINES_PER_ENTRY
            starts = np.concatenate([[0], ends[:complete]], dtype=np.int32)
            rest = block[starts[-1] :]
            yield block, starts
