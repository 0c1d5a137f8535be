"""Where things lie in a results folder. Names in a path are for people; the key decides."""

import re
from dataclasses import dataclass
from pathlib import Path

from murkbench.store.keys import key_of

_LONGEST_NAME = 80


def slug(name: str) -> str:
    """A name as one harmless path component. Different names stay different."""
    plain = re.sub(r"[^A-Za-z0-9_.+-]+", "_", name).lstrip(".-")[:_LONGEST_NAME]
    return plain if plain == name and name else f"{plain}_{key_of(name)[:6]}"


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def lock(self) -> Path:
        return self.root / "lock.json"

    @property
    def manifest(self) -> Path:
        return self.root / "manifest.json"

    @property
    def leases(self) -> Path:
        return self.root / "leases"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def collected(self) -> Path:
        return self.root / "collected.json"

    @property
    def drawn(self) -> Path:
        return self.stamps / "drawn.json"

    def table(self, name: str) -> Path:
        return self.tables / f"{name}.csv"

    def outputs(self) -> list[Path]:
        """The files with fixed names that exist."""
        paths = [self.report, self.collected, *self.tables.rglob("*"), *self.figures.rglob("*")]
        return sorted(path for path in paths if path.is_file())

    def retire_outputs(self) -> None:
        """Move them aside, so that a run that fails leaves none that look current."""
        for path in self.outputs():
            retired = self.previous / path.relative_to(self.root)
            retired.parent.mkdir(parents=True, exist_ok=True)
            path.replace(retired)

    @property
    def previous(self) -> Path:
        return self.root / "previous"

    @property
    def stamps(self) -> Path:
        return self.root / "stamps"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def downloads(self) -> Path:
        return self.root / "downloads.json"

    def speed(self, model_key: str) -> Path:
        return self.root / "journal" / model_key / "speed.json"

    def foreign_folders(self) -> list[Path]:
        """Folders with our names in a place where murkbench has never run."""
        if self.leases.exists() or self.lock.exists() or (self.root / "journal").exists():
            return []
        return [folder for folder in (self.runs, self.tables, self.figures, self.stamps) if any(folder.glob("*"))]

    def plan(self, run: str) -> Path:
        return self.runs / run / "plan.json"

    def journal(self, model_key: str, group_key: str) -> Path:
        return self.root / "journal" / model_key / group_key

    def keyed(self, stage: str, names: tuple[str, ...], file_name: str) -> Path:
        return self.root.joinpath(stage, *map(slug, names), file_name)
