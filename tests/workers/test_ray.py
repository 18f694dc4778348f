"""Ray's tests are in ray_scenarios.py. They share one cluster, in a sandbox that this starts."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(not find_spec("ray"), reason="the ray extra is not installed")
@pytest.mark.skipif(sys.platform != "linux", reason="Ray's tests need Linux's network namespaces")
def test_crawling_on_a_ray_cluster():
    import ray_sandbox

    scenarios = Path(__file__).with_name("ray_scenarios.py")
    try:
        command = ray_sandbox.command_for(sys.executable, "-m", "pytest", "-n0", "-pno:cacheprovider", scenarios)
    except ray_sandbox.Unavailable as why:
        pytest.skip(f"Ray contacts outside hosts, and this machine cannot make a loopback-only namespace: {why}")
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
