"""The command, with an outage's minute cut to half a second. Run it as a script."""

from crawler import cli, limits
from crawler.policy import host, retry

if __name__ == "__main__":
    limits.OUTAGE_SECONDS, host.HostState.probe_gap, retry.backoff = 0.5, 0.02, lambda attempts: 0.02
    cli.main()
