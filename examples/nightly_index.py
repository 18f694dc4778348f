"""Keep an index of a site's text up to date. Run it every night: python examples/nightly_index.py URL"""

import shelve
import sys

import crawler

folder = crawler.run(sys.argv[1], output="site", assets=False)  # the first night a crawl, and then a refresh
chunks = {chunk.id: chunk for chunk in folder.chunks()}
with shelve.open("index") as index:  # stands for your vector store
    new, outdated = chunks.keys() - index.keys(), index.keys() - chunks.keys()
    for id in new:
        index[id] = {"url": chunks[id].url, "text": chunks[id].text}  # embed the text here
    for id in outdated:
        del index[id]
print(f"{len(new)} added, {len(outdated)} removed")
