"""Starts pytest. What is the same for every run is done once, in the fork server."""

import functools
import importlib.metadata
import os
import types
from pathlib import Path

import pytest
from _pytest.config import get_config
from _pytest.fixtures import FixtureManager, getfixturemarker

from ...sandbox.wire import Message
from . import package, rehearsal

# These only write reports or steer a later run.
_UNUSED_PLUGINS = ("faulthandler", "pastebin", "stepwise", "setuponly", "setupplan")
_WITHOUT_FIXTURES = (
    "pytestconfig",
    "session",
    "funcmanage",
    "terminalreporter",
    "capturemanager",
    "logging-plugin",
)
_OPTIONS = ("--assert=plain", "-qq", "-s", "--tb=no", f"--log-file={os.devnull}")


def rehearse() -> None:
    """Runs a few tests, so that children inherit the modules and caches that pytest loads on first use."""
    options = [f"-c{os.devnull}", "--rootdir=/", "--noconftest", os.path.dirname(__file__)]
    options += [f"-pno:{name}" for name in ("cacheprovider", *_UNUSED_PLUGINS)]
    if status := pytest.main([*_OPTIONS, *options], plugins=[rehearsal]):
        raise RuntimeError(f"pytest would not start (status {int(status)})")


@functools.cache
def prepare_config() -> pytest.Config:
    """A configuration that has pytest's built-in plugins, and has not read a command line yet."""
    config = get_config([f"-pno:{name}" for name in _UNUSED_PLUGINS])
    _narrow_fixture_search(config)
    return config


def _narrow_fixture_search(config: pytest.Config) -> None:
    """A session looks for fixtures in every attribute of every plugin, which takes half of a short run."""
    for plugin in config.pluginmanager.get_plugins():
        if isinstance(plugin, types.ModuleType):
            names = [n for n, obj in vars(plugin).items() if n.startswith("pytest_") or getfixturemarker(obj)]
            vars(plugin)["__dir__"] = names.copy
    search = FixtureManager.pytest_plugin_registered

    def pytest_plugin_registered(self: FixtureManager, plugin: object, plugin_name: str) -> None:
        if plugin is not config.pluginmanager and plugin_name not in _WITHOUT_FIXTURES:
            search(self, plugin, plugin_name)

    FixtureManager.pytest_plugin_registered = pytest_plugin_registered


def run_pytest(job: Message, plugins: list[object]) -> None:
    """Does what `pytest.main` does, from the prepared configuration on."""
    config, arguments = prepare_config(), _list_arguments(job)
    config.invocation_params = config.InvocationParams(args=arguments, plugins=plugins, dir=Path.cwd())
    os.environ["PYTEST_VERSION"] = pytest.__version__
    for plugin in plugins:
        config.pluginmanager.register(plugin)
    config.hook.pytest_cmdline_parse(pluginmanager=config.pluginmanager, args=arguments)
    config.hook.pytest_cmdline_main(config=config)


def _list_arguments(job: Message) -> list[str]:
    # Paths in the settings are relative to the configuration file.
    root, ini = package.locate(""), package.locate(".toolcrib.ini")
    Path(ini).touch()
    options = [*_OPTIONS, f"-c{ini}", f"--rootdir={root}", f"--confcutdir={root}"]
    for name, value in job["settings"].items():
        options += value.split() if name == "addopts" else [f"-o{name}={value}"]
    if job["environment"]:
        for distribution in importlib.metadata.distributions(path=[job["environment"]]):
            options += [f"-p{entry.name}" for entry in distribution.entry_points.select(group="pytest11")]
    return [*options, *map(package.locate, job["selected"])]
