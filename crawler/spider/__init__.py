"""Running a user's rules, callbacks, middleware and pipelines. Nothing here touches the crawl folder."""
