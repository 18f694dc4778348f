"""All that a run takes from the world outside it."""

from dataclasses import dataclass, field
from random import Random

from crawler.clock import Clock
from crawler.store.disk import Disk
from crawler.workers.network import Network


@dataclass(frozen=True)
class Machine:
    """By default, the real one."""

    clock: Clock = field(default_factory=Clock)
    dice: Random = field(default_factory=Random)
    disk: Disk = field(default_factory=Disk)
    network: Network = field(default_factory=Network)
