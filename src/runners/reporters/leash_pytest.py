"""Selects tests and reports them by exact node id. See events.ts for the events."""

import os
import traceback
from fnmatch import fnmatch
from json import dumps, load

import pytest

MAX_MESSAGE = 8000


def read_job(name):
    path = os.path.join(os.environ["LEASH_JOB"], name)
    if not os.path.exists(path):
        return None
    with open(path, encoding="utf-8") as saved:
        return load(saved)


SELECTIONS = read_job("selections.json")
ORDER = read_job("order.json")

REPORT = os.open(os.path.join(os.environ["LEASH_JOB"], "events.jsonl"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def emit(type, message=None, write=os.write, **fields):
    """`write` is bound here, before a test can patch it."""
    if message is not None:
        half = MAX_MESSAGE // 2
        fields["message"] = message if len(message) <= MAX_MESSAGE else message[:half] + "\n" + message[-half:]
    write(REPORT, (dumps(dict(fields, type=type)) + "\n").encode())


def break_files_in(folder, config, message):
    """A conftest.py that will not load holds no tests itself, so the files that depend on it take the blame."""
    files = [selection["unit"] for selection in SELECTIONS]
    if not files:
        patterns, skipped = config.getini("python_files"), config.getini("norecursedirs")
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if not matches(name, skipped)]
            files += [os.path.join(parent, name) for name in names if matches(name, patterns)]
    for file in sorted(files):
        emit("broken", message, unit=file)
    if not files:
        emit("problem", message)


def matches(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config, args):
    has = early_config.pluginmanager.hasplugin
    if has("pytest_cov"):
        # A coverage threshold would fail every rerun, and its files would stay behind.
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    if SELECTIONS and has("xdist"):
        args.append("-n0")
    outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        cause = error.__cause__ or error
        trace = "".join(traceback.format_exception(type(cause), cause, cause.__traceback__, limit=-3))
        message = "{} does not load: {}: {}\n{}".format(error.path, type(cause).__name__, cause, trace)
        break_files_in(os.path.dirname(error.path), early_config, message)
        emit("end")


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return
    if SELECTIONS:
        # In place of the paths from the command and from addopts.
        config.args[:] = [selection["unit"] for selection in SELECTIONS]
    config.pluginmanager.register(Reporter(config))


class Reporter:
    def __init__(self, config):
        self.config = config
        self.phases = {}
        self.first_failures = {}

    def split(self, nodeid):
        path, _, name = nodeid.partition("::")
        return os.path.normpath(os.path.join(self.config.rootpath, path)), name or path

    # The outermost wrapper has the last word, also over plugins that shuffle.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        in_source_order = list(items)
        yield
        if not SELECTIONS:
            return
        kept = set(items)
        by_unit = {}
        for item in items if ORDER else in_source_order:
            if item in kept:
                unit, name = self.split(item.nodeid)
                by_unit.setdefault(unit, {})[name] = item
        items[:] = []
        for selection in SELECTIONS:
            found = by_unit.get(selection["unit"], {})
            items.extend(found[name] for name in selection["names"] or found if name in found)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        unit, _ = self.split(collector.nodeid)
        emit("start", unit=unit)
        yield
        emit("finish", unit=unit)

    def pytest_collectreport(self, report):
        unit, name = self.split(report.nodeid)
        if report.failed and os.path.isdir(unit):
            break_files_in(unit, self.config, report.longreprtext)
        elif report.failed:
            emit("broken", report.longreprtext, unit=unit)
        elif report.skipped:
            emit("test", unit=unit, name=name, status="skipped")

    def pytest_runtest_logstart(self, nodeid):
        emit("start", unit=self.split(nodeid)[0])

    def pytest_runtest_logreport(self, report):
        self.phases.setdefault(report.nodeid, []).append(report)
        # That is how xdist tells of a worker that died, and no more will come of that test.
        if report.when == "???":
            self.pytest_runtest_logfinish(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid):
        unit, name = self.split(nodeid)
        phases = self.phases.pop(nodeid, [])
        retries = [phase for phase in phases if phase.outcome == "rerun"]
        if retries:
            self.first_failures.setdefault(nodeid, retries[0].longreprtext)
        elif phases:
            status = status_of(phases)
            first_failure = self.first_failures.pop(nodeid, None)
            line = phases[0].location[1]
            emit(
                "test",
                "\n".join(phase.longreprtext for phase in phases if phase.failed) or first_failure,
                unit=unit,
                name=name,
                line=None if line is None else line + 1,
                status=status,
                retried=status == "passed" and first_failure is not None,
            )
        emit("finish", unit=unit)

    def pytest_warning_recorded(self, warning_message, nodeid):
        if warning_message.category.__name__ != "PytestUnhandledThreadExceptionWarning":
            return
        if nodeid:
            emit("broken", str(warning_message.message), unit=self.split(nodeid)[0])
        else:
            emit("problem", str(warning_message.message))

    def pytest_sessionfinish(self, session, exitstatus):
        interrupted = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        if not interrupted:
            emit("end")


def status_of(phases):
    if any(phase.failed for phase in phases):
        return "failed"
    own = [phase for phase in phases if not hasattr(phase, "context")]
    called = any(phase.when == "call" and phase.passed and not hasattr(phase, "wasxfail") for phase in own)
    return "passed" if called else "skipped"
