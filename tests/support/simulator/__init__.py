"""The real crawl, on a virtual clock with a made-up network and a disk that can fail. One seed decides everything.

    scripts/simulate 1234            replays one seed, with its log
    scripts/simulate --seeds 1000    tries many

`machine.py` stands in for the clock, the network and the disk. `world.py` makes up a site, and `spells.py` the ways
in which it goes wrong. `story.py` runs a seed's commands, and `checks.py` holds the folder to the true site.
"""
