"""Workers on a Ray cluster.

    the crawl (transport.py) <--socket--> the relay (relay.py, cluster.py) <--Ray--> actors (actor.py)

Only the relay, a child process, connects to Ray. For Ray stores the command line of a process that connects,
passwords and all, in the cluster's list of jobs; prints on its stdout; replaces its SIGTERM handler; and ends it
when its node dies. Ray's public API can turn off none of that.
"""
