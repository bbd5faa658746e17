"""A job that waits for the guard says so. The clock is the test's own."""

from lt_doctor.commands.run.waiting import WaitNotices


def notices(waits):
    """Return what is said of a job that works, and then waits, for each pair of seconds."""
    said, now = [], [0.0]
    subject = WaitNotices(said.append, lambda: now[0])
    for line, (works, waits_for) in enumerate(waits):
        now[0] += works
        with subject.waiting(f"train.py:{line}"):
            now[0] += waits_for
        with subject.waiting(f"train.py:{line}"):  # by now, the notice's thread has seen the clock move
            pass
    return said


def test_short_waits_between_real_work_are_not_mentioned():
    assert notices([(60, 4)] * 10) == []


def test_waits_in_a_row_add_up_and_are_mentioned_ever_more_seldom():
    said = notices([(0, 2)] * 50)
    assert [line.split()[4] for line in said] == ["6", "60"]
    assert "train.py:2" in said[0]


def test_the_work_between_two_waits_is_not_counted():
    assert notices([(0.5, 0.001)] * 100) == []
