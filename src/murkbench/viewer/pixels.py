"""The pixels that a model was sent. An image is shown only if its digest is the one stored with the response."""

import threading
from contextlib import suppress
from pathlib import Path

from murkbench.analysis.collected import Place
from murkbench.errors import MurkbenchError
from murkbench.images import decode_image, encode_png, pixel_digest
from murkbench.jobs.degrade import Pictures
from murkbench.models.backend_settings import EndpointSettings
from murkbench.models.chat_format import image_as_sent
from murkbench.store.layout import folder_name
from murkbench.store.parquet import pngs_with_digest
from murkbench.study.build import load_grid
from murkbench.study.cell import Cell, Labels
from murkbench.study.config import Source
from murkbench.study.dataset import level_folder
from murkbench.study.grid import Grid
from murkbench.viewer.address import Address
from murkbench.viewer.answers import FORMAT_1, Answers, why_unanswered
from murkbench.viewer.results import ViewedResults


class SentPixels:
    """Finds images among the stored ones, or makes them again if it has the study's config."""

    def __init__(self, results: ViewedResults, config: Source | None) -> None:
        self._results, self._config = results, config
        self._grid: Grid | None = None
        # One image at a time, since a noisy page takes a gigabyte to make.
        self._lock = threading.Lock()

    def png(self, address: Address, place: Place, number: int = 0) -> bytes:
        """One of the images of the address's item. The error says why they can't be had."""
        digests = self.digests(address, place)
        if number >= len(digests):
            raise MurkbenchError(f"this item has {len(digests)} images, counted from 0, so no image {number}")
        level = level_folder(place.level, place.restoration)
        folder = self._results.layout.root / "degraded" / folder_name(address.block.dataset, place.noise, level)
        with self._lock:
            png = _stored_png(folder, digests[number]) or self._made_again(address, place, number, digests[number])
        if shrinking := address.collected.prompts.shrinking.get(place.model):
            settings = EndpointSettings.model_construct().model_copy(update=shrinking)
            return encode_png(decode_image(image_as_sent(png, settings)))
        return png

    def digests(self, address: Address, place: Place) -> list[str]:
        answer = Answers(self._results, address, place).of(address.row)
        if answer is None:
            raise MurkbenchError(why_unanswered(address, place))
        if answer.response is None:
            raise MurkbenchError(FORMAT_1)
        if not answer.pixels:
            raise MurkbenchError("The response was stored with no digest of its image, so none can be vouched for.")
        return answer.pixels.split("+")

    def _made_again(self, address: Address, place: Place, number: int, digest: str) -> bytes:
        grid = self._loaded_grid()
        cell = _cell_of(grid, address, place)
        dataset, item = cell.dataset, address.dataset.ids[address.row]
        rows = [row for row, each in enumerate(dataset.items) if each.id == item]
        if not rows:
            raise MurkbenchError(f"The config no longer has this item in {dataset.name}, so its image can't be made.")
        shards = (dataset.image_shard(cell.condition, shard) for shard in dataset.image_shards_of(tuple(rows)))
        if cell.condition.costly and not all(grid.layout.stored(shard.name).exists() for shard in shards):
            raise MurkbenchError("This image is no longer stored, and an attack is not run again to be looked at.")
        try:
            ((_, pictures),) = Pictures(grid.layout).of_items(dataset, cell.condition, rows)
            made = [picture.png() for picture in pictures[number : number + 1] if picture.digest() == digest]
        except OSError as error:
            raise MurkbenchError(f"The original image can't be read: {error}. Running the study unpacks it.") from None
        if not made:
            raise MurkbenchError(
                "This image now comes out otherwise than when it was sent, so it is not shown. The original, the "
                "config, a library or the processor has changed. `keep_images: true` keeps the pixels that are sent."
            )
        return made[0]

    def _loaded_grid(self) -> Grid:
        if self._config is None:
            lack = "A bundle holds no images" if self._results.is_bundle else "This image is not stored in the folder"
            raise MurkbenchError(f"{lack}. With `--config` and the study's originals, the viewer makes them again.")
        if self._grid is None:
            try:
                self._grid, _ = load_grid(self._config)
            except (MurkbenchError, OSError) as error:
                raise MurkbenchError(f"This image is not stored, and can't be made again: {error}") from None
        return self._grid


def _cell_of(grid: Grid, address: Address, place: Place) -> Cell:
    """Any cell with the same images will do."""
    wanted = Labels(**address.block.labels, **place._asdict())
    alike = [
        cell
        for cell in grid.cells
        if (cell.dataset.name, cell.condition.noise, cell.condition.level, cell.condition.restoration)
        == (wanted.dataset, wanted.noise, wanted.level, wanted.restoration)
        and (cell.condition.repeat == address.repeat_of(place) or not cell.condition.random)
    ]
    if not alike:
        raise MurkbenchError(f"The config no longer has {address.condition(place)}, so this image can't be made.")
    return alike[0]


def _stored_png(folder: Path, digest: str) -> bytes | None:
    """The image with this digest from a condition's shards. Nothing is written, and a damaged shard is passed over."""
    import pyarrow as pa

    for path in sorted(folder.glob("*.parquet")):
        with suppress(pa.ArrowException, OSError, LookupError, MurkbenchError):
            for png in pngs_with_digest(path, digest):
                if pixel_digest(decode_image(png)) == digest:
                    return png
    return None
