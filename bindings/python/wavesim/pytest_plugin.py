"""`pytest --wavesim=CHIP` runs a suite's Triton kernels on a simulated chip. Without the option it does nothing."""

from __future__ import annotations

import os
import shlex
from argparse import Namespace
from typing import Any

import pytest

from wavesim import InputError, options

_PREFIX = "--wavesim-"
_NAME = "wavesim-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavesim", "Triton kernels on a simulated AMD GPU")
    group.addoption("--wavesim", metavar="CHIP", help="the chip, such as mi300x, or a target, such as gfx1250")
    options.add_options(group.addoption, _PREFIX)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may ask for the device as it is imported."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    _start(config, config.option)


def _start(config: pytest.Config, given: Namespace) -> None:
    if given.wavesim is not None and not config.pluginmanager.has_plugin(_NAME):
        config.pluginmanager.register(_OnChip(config, given), _NAME)


class _OnChip:
    """The hooks of a run with the option."""

    def __init__(self, config: pytest.Config, given: Namespace) -> None:
        # The workers of pytest-xdist have the cores already.
        jobs = 1 if "PYTEST_XDIST_WORKER" in os.environ else None
        try:
            self._session = options.activate(given.wavesim, given, jobs)
        except (InputError, ImportError) as cause:
            raise pytest.UsageError(f"--wavesim: {cause}") from None
        config.add_cleanup(self._session.close)
        self._replay = f"{shlex.quote(f'--wavesim={given.wavesim}')} {options.replay_words(given, _PREFIX)}"
        self._session.device.replay = f"pytest {self._replay}"
        self._launches_of_workers = 0

    def pytest_report_header(self) -> str:
        device = self._session.device
        return f"wavesim: {device.properties.name} ({device.properties.target}), runs={device.runs}, seed={device.seed}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        _, separator, names = item.nodeid.partition("::")
        test = os.path.relpath(item.path, item.config.invocation_params.dir) + separator + names
        self._session.device.replay = f"pytest {shlex.quote(test)} {self._replay}"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        getattr(session.config, "workeroutput", {})[_NAME] = self._session.launches

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._launches_of_workers += getattr(node, "workeroutput", {}).get(_NAME, 0)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        launches, chip = self._session.launches + self._launches_of_workers, self._session.device.properties.name
        terminalreporter.write_line(f"wavesim: {launches} {'launch' if launches == 1 else 'launches'} passed on {chip}")
