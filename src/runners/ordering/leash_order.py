"""Puts folders, files, classes and tests in order, as plan.ts does. A line in front of this file defines ORDER."""

from hashlib import sha256

import pytest


def pytest_load_initial_conftests(early_config, args):
    if early_config.pluginmanager.hasplugin("xdist"):
        args.append("-n0")


def pytest_configure(config):
    # pytest-randomly still seeds the random numbers. Neither it nor pytest-random-order moves a test.
    vars(config.option).update(randomly_reorganize=False, random_order_enabled=False, random_order_bucket="none")


# First, so that plugins and conftest.py files can restore an order that the project has declared.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = in_order(items)
    yield


def in_order(items, depth=0):
    # Each level by itself, so that the tests of a folder, file or class stay together.
    groups = {}
    for item in items:
        chain = item.listchain()
        groups.setdefault(chain[min(depth, len(chain) - 1)], []).append(item)
    nodes = list(groups)
    if ORDER == "reversed":
        moved = nodes[::-1]
    else:
        moved = sorted(nodes, key=lambda node: sha256(ascii((ORDER["seed"], node.nodeid)).encode()).digest())
    fixed = {node for node in nodes if any(map(relies_on_order, groups[node]))}
    in_written_order = (node for node in nodes if node in fixed)
    ordered = []
    for node in moved:
        node = next(in_written_order) if node in fixed else node
        ordered += groups[node] if isinstance(node, pytest.Item) else in_order(groups[node], depth + 1)
    return ordered


def relies_on_order(item):
    # Tests with these marks rely on those before them, and no plugin puts them back in order.
    return any(mark.name in ("dependency", "incremental") for mark in item.iter_markers())
