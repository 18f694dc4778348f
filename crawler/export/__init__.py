"""A crawl folder in other forms, one module a format. Nothing here touches the network."""
