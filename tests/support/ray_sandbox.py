"""The only place where Ray may run: `python tests/support/ray_sandbox.py COMMAND...` (Linux).

Ray's defaults contact outside hosts, even with usage statistics off. So the command gets a network namespace
that has loopback alone, and each of those defaults is turned off as well. It also gets a process namespace,
so that nothing it starts can outlive it.
"""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1  # from linux/sockios.h and linux/if.h
_INTERFACE = struct.Struct("16sH22x")
_MARK = "CRAWLER_RAY_SANDBOX"


class Unavailable(Exception):
    pass


def command_for(*command):
    """Raises Unavailable."""
    namespaces = ["--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    why = ""
    for unshare in (["unshare", *namespaces], ["unshare", "--map-root-user", *namespaces]):
        try:
            trial = subprocess.run([*unshare, "true"], capture_output=True, text=True)
        except OSError:
            raise Unavailable("there is no `unshare` command") from None
        if trial.returncode == 0:
            return [*unshare, sys.executable, __file__, "--inside", *command]
        why = trial.stderr.strip()
    raise Unavailable(why)


def is_inside():
    return _MARK in os.environ and _interfaces_up() == ["lo"]


def _interface(request, name, flags=0):
    with socket.socket() as any_socket:
        return _INTERFACE.unpack(fcntl.ioctl(any_socket, request, _INTERFACE.pack(name.encode(), flags)))[1]


def _interfaces_up():
    return [name for _, name in socket.if_nameindex() if _interface(_GET_FLAGS, name) & _UP]


class Cluster:
    """A real cluster whose nodes are all on this machine."""

    def __init__(self, head_cpus):
        assert is_inside(), __doc__
        from ray import cluster_utils

        self._cluster = cluster_utils.Cluster(shutdown_at_exit=False)
        self.head = self.add_node(head_cpus, include_dashboard=False, no_monitor=True)
        self.address = self._cluster.address

    def add_node(self, cpus, **options):
        return self._cluster.add_node(
            node_ip_address="127.0.0.1", num_cpus=cpus, num_gpus=0, resources={"TPU": 0}, **options
        )

    def kill_node(self, node):
        self._cluster.remove_node(node, allow_graceful=False)

    def jobs(self):
        """What the cluster has recorded of each driver."""
        return self._cluster.global_state.job_table()

    def close(self):
        for node in reversed(self._cluster.list_all_nodes()):
            self.kill_node(node)


class _Discard(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def _run_inside(command):
    assert os.getpid() == 1 and not _interfaces_up(), "not in new namespaces"
    _interface(_SET_FLAGS, "lo", _interface(_GET_FLAGS, "lo") | _UP)
    reports = HTTPServer(("127.0.0.1", 0), _Discard)
    threading.Thread(target=reports.serve_forever, daemon=True).start()
    # A short path, as Ray keeps Unix sockets under it.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # else it asks cloud metadata services
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("RAY_") and not name.lower().endswith("_proxy")
        }
        environment = inherited | {
            _MARK: "1",
            "HOME": home,
            "TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{reports.server_port}/",  # it reports that it is off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else it finds its address by way of a public DNS server
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_worker_niceness": "0",  # else its workers starve beside the other tests
        }
        child = os.posix_spawnp(command[0], command, environment)
        while (ended := os.wait())[0] != child:  # orphans are ours to reap
            pass
        return os.waitstatus_to_exitcode(ended[1])


def run(*command):
    try:
        sandboxed = command_for(*command)
    except Unavailable as why:
        sys.exit(f"Ray needs a loopback-only network namespace here: {why}")
    os.execvp(sandboxed[0], sandboxed)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(_run_inside(sys.argv[2:])) if sys.argv[1] == "--inside" else run(*sys.argv[1:])
