import os

import pytest

from asc.runtime import config

C220, C310 = "Ascend910B1", "Ascend950PR_9599"


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    """Neither the developer's settings nor an earlier test's reach a test."""
    for name in list(os.environ):
        if name.startswith(("OPENASC_", "_OPENASC_", "PYASC_")) and name != "OPENASC_CPU":
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYASC_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    config.set_platform("Model", C220)
    config.set_num_threads(2)


@pytest.fixture(params=[("Model", C220), ("Model", C310), ("CPU", C220)], ids=["Model-910B", "Model-950", "CPU"])
def target(request):
    """Each way of computing a result. `CPU` runs the same code for every chip."""
    config.set_platform(*request.param)
    return request.param


@pytest.fixture(params=["Model", "CPU"])
def backend(request):
    config.set_platform(request.param, C220)
    return request.param


@pytest.fixture(params=[C220, C310], ids=["910B", "950"])
def platform(request):
    config.set_platform("Model", request.param)
    return request.param
