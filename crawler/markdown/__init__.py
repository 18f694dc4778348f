"""One page or document as Markdown. Nothing here knows of a crawl folder."""
