"""Stacks that need only the room of the page on show."""

from PySide6.QtWidgets import QSizePolicy, QStackedLayout, QStackedWidget, QWidget


def show_only(stack: QStackedLayout | QStackedWidget, page: QWidget) -> None:
    """Qt makes a stack as large as its largest page, hidden or not."""
    for each in filter(None, map(stack.widget, range(stack.count()))):
        policy = QSizePolicy.Policy.Preferred if each is page else QSizePolicy.Policy.Ignored
        each.setSizePolicy(policy, policy)
    stack.setCurrentWidget(page)
