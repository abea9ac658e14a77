"""Selects tests and reports them by exact node id. See events.ts for the events."""

import json
import os

import pytest

MAX_MESSAGE = 8000

with open(os.path.join(os.environ["LEASH_JOB"], "choices.json"), encoding="utf-8") as saved:
    CHOICES = json.load(saved)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config, args):
    has = early_config.pluginmanager.hasplugin
    if has("pytest_cov"):
        # A coverage threshold would fail every rerun, and its files would stay behind.
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    if CHOICES and has("xdist"):
        args.append("-n0")
    yield


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return
    if CHOICES:
        # In place of the paths from the command and from addopts.
        config.args[:] = [choice["unit"] for choice in CHOICES]
    config.pluginmanager.register(Reporter(str(config.rootpath)))


class Reporter:
    def __init__(self, root):
        self.root = root
        self.report = open(os.path.join(os.environ["LEASH_JOB"], "events.jsonl"), "ab", buffering=0)
        self.dumps = json.dumps
        self.phases = {}
        self.first_failures = {}

    def emit(self, type, message=None, **fields):
        if message is not None:
            half = MAX_MESSAGE // 2
            fields["message"] = message if len(message) <= MAX_MESSAGE else message[:half] + "\n" + message[-half:]
        self.report.write((self.dumps(dict(fields, type=type)) + "\n").encode())

    def split(self, nodeid):
        path, _, name = nodeid.partition("::")
        return os.path.normpath(os.path.join(self.root, path)), name or path

    # The outermost wrapper has the last word, also over plugins that shuffle.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        in_source_order = list(items)
        yield
        if not CHOICES:
            return
        kept = set(items)
        by_unit = {}
        for item in in_source_order:
            if item in kept:
                unit, name = self.split(item.nodeid)
                by_unit.setdefault(unit, {})[name] = item
        items[:] = []
        for choice in CHOICES:
            found = by_unit.get(choice["unit"], {})
            items.extend(found[name] for name in choice["names"] or found if name in found)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        unit, _ = self.split(collector.nodeid)
        self.emit("start", unit=unit)
        yield
        self.emit("finish", unit=unit)

    def pytest_collectreport(self, report):
        unit, name = self.split(report.nodeid)
        if report.failed and report.nodeid:
            self.emit("broken", report.longreprtext, unit=unit)
        elif report.failed:
            self.emit("problem", report.longreprtext)
        elif report.skipped:
            self.emit("test", unit=unit, name=name, status="skipped")

    def pytest_runtest_logstart(self, nodeid):
        self.emit("start", unit=self.split(nodeid)[0])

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
            self.emit(
                "test",
                "\n".join(phase.longreprtext for phase in phases if phase.failed) or first_failure,
                unit=unit,
                name=name,
                line=None if line is None else line + 1,
                status=status,
                retried=status == "passed" and first_failure is not None,
            )
        self.emit("finish", unit=unit)

    def pytest_warning_recorded(self, warning_message, nodeid):
        if warning_message.category.__name__ != "PytestUnhandledThreadExceptionWarning":
            return
        if nodeid:
            self.emit("broken", str(warning_message.message), unit=self.split(nodeid)[0])
        else:
            self.emit("problem", str(warning_message.message))

    def pytest_sessionfinish(self, session, exitstatus):
        interrupted = exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
        if not interrupted:
            self.emit("end")


def status_of(phases):
    if any(phase.failed for phase in phases):
        return "failed"
    own = [phase for phase in phases if not hasattr(phase, "context")]
    called = any(phase.when == "call" and phase.passed and not hasattr(phase, "wasxfail") for phase in own)
    return "passed" if called else "skipped"
