"""The cache stays bounded, and nobody waits long for a holder of its locks or of the box's."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lt_doctor.engine.box_lock import BoxLock
from lt_doctor.engine.cache import eviction, locks, store

from ..cli.running import PATIENCE_SECONDS

HOLD_AN_ENTRY = """
from lt_doctor.engine.cache import store
store.remember("call", 0, lambda: input("held\\n"), keep=bool, wait=lambda take: take())
"""
HOLD_THE_BOX = """
from lt_doctor.engine.box_lock import BoxLock
with BoxLock(0, print).turn():
    input("held\\n")
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "lt-doctor"


def remember(key, value, wait=lambda take: take()):
    return store.remember("call", key, lambda: value, keep=bool, wait=wait)


def keys_of_one_shard(count):
    return list(itertools.islice((key for key in itertools.count() if store.digest(key)[:2] == "00"), count))


@contextlib.contextmanager
def holder(code):
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as it:
        try:
            assert it.stdout.readline() == b"held\n"
            yield it
        finally:
            it.kill()


def suspend(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


def test_the_least_recently_used_entry_goes_first_and_no_lock_file_stays(cache, monkeypatch):
    monkeypatch.setattr(eviction, "SHARD_FILES", 4)  # one is the writer's lock
    used, unused, *others = keys_of_one_shard(4)
    for age, key in ((30, used), (20, unused), (10, others[0])):
        remember(key, "old")
        os.utime(next(cache.rglob(f"*{store.digest(key)}.json")), (time.time() - age,) * 2)
    remember(used, "new")
    remember(others[1], "new")
    assert [path.suffix for path in cache.glob("entries/00/*")] == [".json"] * 3
    assert (remember(used, "new"), remember(unused, "new")) == ("old", "new")


def test_a_user_with_no_home_does_without_the_cache(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME")
    monkeypatch.setattr(os, "getuid", lambda: 54321)  # as `docker run --user` leaves it, with no account
    assert (remember(0, "old"), remember(0, "new")) == ("old", "new")


def test_a_shard_keeps_within_its_bytes(cache):
    *keys, last = keys_of_one_shard(5)
    for key in keys:
        remember(key, "x" * (eviction.SHARD_BYTES // 3))
    remember(last, "x" * eviction.SHARD_BYTES)
    assert len(list(cache.glob("entries/00/*"))) == 2


@pytest.mark.parametrize("end", [suspend, subprocess.Popen.kill])
def test_the_lock_of_a_suspended_or_dead_holder_is_taken_over(end, monkeypatch):
    monkeypatch.setattr(locks, "_SILENT_SECONDS", 0.2)
    taken, lock = [], BoxLock(PATIENCE_SECONDS, print)
    with holder(HOLD_AN_ENTRY) as other:
        end(other)
        assert remember(0, "own", lambda take: taken.append(lock.wait_for(take))) == "own"
    assert taken == [True]


def test_a_holder_that_works_is_waited_for_however_long_it_takes(monkeypatch):
    monkeypatch.setattr(locks, "_SILENT_SECONDS", 2)
    with holder(HOLD_AN_ENTRY) as other, ThreadPoolExecutor() as pool:
        waiter = pool.submit(remember, 0, "own", BoxLock(PATIENCE_SECONDS, print).wait_for)
        time.sleep(3)
        other.communicate(b"theirs\n")
        assert waiter.result() == "theirs"


def test_the_wait_for_the_facts_is_said_and_obeys_the_lock_timeout(cli, mxnet, cache):
    arguments = ("preflight", "--shape=8x8", "--python", mxnet("1.9.1"), "--lock-timeout=0.2")
    assert cli(*arguments).stderr == ""
    (facts,) = cache.rglob("facts-*.json")
    facts.unlink()
    with locks.locked(f"{facts}.lock", lambda take: take()):
        done = cli(*arguments)
    assert done.returncode == 0 and done.stderr.count("Waiting for another lt-doctor") == 1


def test_doctors_pass_a_suspended_holder_of_the_box_one_at_a_time(lock):
    with holder(HOLD_THE_BOX) as other:
        with BoxLock(0, print).turn() as has_turn:
            assert not has_turn
        suspend(other)
        with BoxLock(0, print).turn() as first, BoxLock(0, print).turn() as second:
            assert (first, second) == (True, False)
