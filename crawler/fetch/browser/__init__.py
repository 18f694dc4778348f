"""Running a fetched page's scripts in Chromium.

The browser has no way to the network. A tab hands each of its requests to the page's Gateway, which decides
on it and makes it with the crawl's own Http, so the proxy, credentials, limits and address guard all hold.
"""
