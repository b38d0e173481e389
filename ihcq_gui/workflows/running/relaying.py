"""Progress and cancelling between a batch and the tiles that its workers are on."""

from ihcq_gui.progress import Cancelled, Progress, unwatched
from ihcq_gui.workflows.running.batch import Workers


class Relay:
    """Give `batch` to the batch, and `for_tiles` to the work on each of its items."""

    def __init__(self, progress: Progress, workers: Workers) -> None:
        self._progress = progress
        # Workers elsewhere cannot call back.
        self.for_tiles: Progress = unwatched if workers.scheduler else self._tile
        self._stopped = False
        self._tiles: tuple[str, int, int] | None = None

    def batch(self, stage: str, done: int, total: int) -> None:
        """Reports the tiles instead while the last item, which may be the only one, has many."""
        tiles = self._tiles if done == total - 1 else None
        try:
            self._progress(*tiles or (stage, done, total))
        except BaseException:
            self._stopped = True
            raise

    def _tile(self, stage: str, done: int, total: int) -> None:
        if self._stopped:
            raise Cancelled
        if total > 1:
            self._tiles = stage, done, total
