"""The entry point: it joins the command line to the window, which know nothing of each other."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ihcq_gui.cli.app import execute
from ihcq_gui.logs import start_logging
from ihcq_gui.workflows.batch import Workers


def main() -> None:
    # Batches already use every core, one image each. Set before numpy and OpenCV load.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    start_logging()
    sys.exit(execute(sys.argv[1:], _open_window))


def _open_window(paths: Sequence[Path], workers: Workers) -> None:
    from ihcq_gui.gui.application import show_window

    show_window(paths, workers)


if __name__ == "__main__":
    main()
