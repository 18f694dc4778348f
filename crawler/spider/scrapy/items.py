"""A Scrapy item as the JSON that the folder keeps."""

import io
import json
from typing import Any

import msgspec
from scrapy.exporters import JsonLinesItemExporter
from scrapy.settings import Settings
from scrapy.utils.serialize import ScrapyJSONEncoder


class ItemEncoder:
    """As Scrapy's JSON feeds have it. What those would refuse is kept as text: only a pipeline may want it."""

    def __init__(self, settings: Settings) -> None:
        self._buffer = io.BytesIO()
        self._exporter = JsonLinesItemExporter(
            self._buffer,
            fields_to_export=settings.getdictorlist("FEED_EXPORT_FIELDS") or None,
            encoding="utf-8",
            separators=(",", ":"),
            default=_plain,
        )

    def encode(self, item: Any) -> bytes:
        text = self._export(item)
        if b"NaN" in text or b"Infinity" in text:  # Python writes these numbers, but JSON has none such
            return msgspec.json.encode(json.loads(text))
        return text

    def _export(self, item: Any) -> bytes:
        if type(item) is dict and not self._exporter.fields_to_export:  # it has no fields with serializers
            return self._exporter.encoder.encode(item).encode()
        self._buffer.seek(0)
        self._buffer.truncate()
        self._exporter.export_item(item)
        return self._buffer.getvalue()[:-1]


def _plain(value: Any) -> Any:
    try:
        return ScrapyJSONEncoder().default(value)
    except TypeError:
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
