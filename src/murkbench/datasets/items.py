"""An item: an image with what a model's response to it is judged against."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Embedded:
    """The place of an image inside a Parquet or Arrow file."""

    file: str
    column: str
    row: int


@dataclass(frozen=True)
class Item:
    id: str
    image: str
    references: tuple[str, ...] = ()
    split: str | None = None
    # The file's other columns, for breakdowns.
    extra: dict[str, str] = field(default_factory=dict)
    # Where the image's bytes are: in a file of its own, or embedded.
    file: str = ""
    embedded: Embedded | None = None
    # Known once the image has been inspected.
    digest: str = ""
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Reading:
    """How a file was read. `notes` accounts for everything that was repaired or left out."""

    format: str
    items: list[Item]
    notes: list[str] = field(default_factory=list)


def listing(names: list[str], most: int = 10) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
