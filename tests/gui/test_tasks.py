import threading

from ihcq_gui.errors import IhcqError
from ihcq_gui.gui import tasks
from ihcq_gui.gui.tasks import Lane


def test_work_runs_off_the_gui_thread_and_is_delivered_on_it(session, settle):
    seen = []
    session.tasks.submit(
        lambda _: threading.current_thread(),
        lambda worker: seen.extend([worker, threading.current_thread()]),
    )
    settle(session)
    assert [each is threading.main_thread() for each in seen] == [False, True]


def test_a_superseded_result_is_dropped(session, settle):
    gate, seen = threading.Event(), []
    session.tasks.submit(lambda _: gate.wait() and "old", seen.append, key="picture")
    session.tasks.submit(lambda _: "new", seen.append, key="picture")
    gate.set()
    settle(session)
    assert seen == ["new"]


def test_a_batch_stops_at_its_next_report_and_holds_up_no_picture(session, settle, qtbot):
    def endless(progress):
        while not threading.Event().wait(0.01):
            progress("Working", 1, 2)

    seen = []
    session.tasks.submit(endless, seen.append, lane=Lane.BATCH)
    session.tasks.submit(lambda _: "picture", seen.append)
    qtbot.waitUntil(lambda: bool(seen))
    session.tasks.cancel_batches()
    settle(session)
    assert seen == ["picture"]


def test_edits_are_finished_in_order_even_when_the_window_closes(session):
    written = []
    for number in range(50):
        session.tasks.submit(lambda _, number=number: written.append(number), lane=Lane.EDIT)
    session.tasks.shutdown()
    assert written == list(range(50))


def test_an_error_without_a_handler_is_not_lost(session, qtbot):
    def refuse(_):
        raise IhcqError("The disk is full.")

    with qtbot.waitSignal(session.tasks.refused) as signal:
        session.tasks.submit(refuse)
    assert signal.args == ["The disk is full."]


def test_work_that_hangs_is_left_behind_by_cancelling_and_by_closing(
    session, settle, monkeypatch, qtbot
):
    def hang(_):
        started.release()
        share.wait()

    monkeypatch.setattr(tasks, "_STUCK_AFTER_S", 0.01)
    started, share, seen = threading.Semaphore(0), threading.Event(), []
    try:
        session.tasks.submit(hang, lane=Lane.BATCH)
        qtbot.waitUntil(lambda: started.acquire(blocking=False))
        session.tasks.cancel_batches()
        session.tasks.submit(lambda _: "next", seen.append, lane=Lane.BATCH)
        settle(session)
        session.tasks.submit(hang)
        qtbot.waitUntil(lambda: started.acquire(blocking=False))
        session.tasks.shutdown()
    finally:
        share.set()
    assert seen == ["next"]
