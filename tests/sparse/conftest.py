import threading
from contextlib import ExitStack, closing

import pytest

from tests.sparse.hosting import site_for
from tests.sparse.planted import Crash
from workbench.suites.sparse.plan import SparsePlan
from workbench.suites.sparse.session import SparseSession


class ThreadProcess:
    """Restarting a thread is much quicker than importing SciPy again."""

    def __init__(self, runner):
        self.status = None
        self.thread = threading.Thread(target=self.serve, args=[runner], daemon=True)
        self.thread.start()

    def serve(self, runner):
        try:
            runner.serve()
            self.status = 0
        except Crash:
            self.status = 139

    def wait(self, seconds):
        self.thread.join(seconds)
        return self.status

    def close(self):
        self.thread.join()


@pytest.fixture(scope="session")
def default_plan():
    return SparsePlan()


@pytest.fixture
def open_session(tmp_path, default_plan):
    """Opens a session on a runner class from reference.py or planted.py."""
    with ExitStack() as stack:

        def open_(runner, plan=default_plan):
            site = site_for([], tmp_path, start=lambda command, log: ThreadProcess(runner(command.argv[-1])))
            return stack.enter_context(closing(SparseSession(site, plan)))

        yield open_
