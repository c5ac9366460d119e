"""An MCAP file from any writer. Chunks, indexes and the summary are all optional."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from typing import BinaryIO

from mcap import records
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC

from vodet_ros.media.bags.channel import Channel, Stored

Row = tuple[records.Schema | None, records.Channel, records.Message]


class McapFile:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._reader = stream, SeekingReader(stream, validate_crcs=True)
        stream.seek(-len(MCAP0_MAGIC), os.SEEK_END)
        if stream.read() != MCAP0_MAGIC:  # the library would take the last pixels for a footer
            raise EOFError("it has no end, as when its recorder is killed")
        summary = self._reader.get_summary() or Summary()
        counts = _counts(summary)
        self._indexed = bool(counts and summary.chunk_indexes)
        if not counts:
            for schema, channel, _ in self._scan():
                counts[channel.id] += 1
                summary.channels[channel.id] = channel
                summary.schemas.update({schema.id: schema} if schema else {})
        self._topics = {key: channel.topic for key, channel in summary.channels.items()}
        names = {key: schema.name for key, schema in summary.schemas.items()}
        self.channels = {
            key: Channel.of(
                channel.topic, names.get(channel.schema_id, "no type"), channel.message_encoding, counts[key]
            )
            for key, channel in summary.channels.items()
        }

    def messages(self, ids: Collection[int]) -> Iterator[Stored]:
        rows = self._reader.iter_messages([self._topics[key] for key in ids]) if self._indexed else self._scan()
        return ((channel.id, message.log_time, message.data) for _, channel, message in rows if channel.id in ids)

    def _scan(self) -> Iterator[Row]:
        """In the file's order. Without an index, sorting by time would load the whole file."""
        self._stream.seek(0)
        return NonSeekingReader(self._stream, validate_crcs=True).iter_messages(log_time_order=False)


def _counts(summary: Summary) -> Counter[int]:
    """The messages on each channel, or nothing unless the summary describes them all."""
    counts = Counter(summary.statistics.channel_message_counts if summary.statistics else {})
    schemas = {0, *summary.schemas}
    whole = all(key in summary.channels and summary.channels[key].schema_id in schemas for key in counts)
    return counts if whole else Counter()
