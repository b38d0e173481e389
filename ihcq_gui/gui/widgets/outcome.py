"""Telling what an export wrote, and what it could not."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from ihcq_gui.gui.widgets.messages import Banner, Remedy

if TYPE_CHECKING:
    from ihcq_gui.workflows.destinations import Written

_FAILURES_SHOWN = 3


def tell_written(banner: Banner, written: "Written") -> None:
    lines, files, remedy = [written.sentence], written.files, None
    if written.failures:
        lines.append(f"Samples that could not be measured: {len(written.failures)}.")
        lines += [f"{each.title}: {why}" for each, why in written.failures[:_FAILURES_SHOWN]]
    if files:
        url = QUrl.fromLocalFile(str(files[0].parent if files[1:] else files[0]))
        remedy = Remedy("Open", lambda: QDesktopServices.openUrl(url))
    banner.say("\n".join(lines), "warning" if written.failures else "accent", remedy)
