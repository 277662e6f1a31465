import contextlib
import os
import socket

import pytest
from helpers import running


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, pytestconfig):
    """A scheduler and two workers, each with a folder and a cache of its own. They can import the example learners."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    path = os.pathsep.join([str(pytestconfig.rootpath / "examples/learners"), os.environ.get("PYTHONPATH", "")])
    with contextlib.ExitStack() as stack:
        stack.enter_context(running("distributed.cli.dask_scheduler", "--port", port, *local))
        for _ in range(2):
            home = tmp_path_factory.mktemp("worker")
            options = {"cwd": home, "env": os.environ | {"RADIO_GYM_CACHE": str(home), "PYTHONPATH": path}}
            stack.enter_context(
                running("distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", 2, *local, **options)
            )
        yield address
