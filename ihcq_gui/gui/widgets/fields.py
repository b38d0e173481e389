"""Fields for forms."""

import datetime
from typing import cast

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QComboBox, QDateEdit


class DateField(QDateEdit):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setDisplayFormat("yyyy-MM-dd")
        self.setCalendarPopup(True)

    @property
    def day(self) -> datetime.date:
        return cast(datetime.date, self.date().toPython())

    def show_day(self, day: datetime.date) -> None:
        self.setDate(QDate(day.year, day.month, day.day))


def choice(name: str) -> QComboBox:
    """A list that a long entry does not widen."""
    box = QComboBox()
    box.setAccessibleName(name)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box
