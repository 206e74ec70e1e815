"""Records by their addresses, and words by theirs."""

from polhode.runtime.core.jit import primitive
from polhode.runtime.core.record import Record

address_of = primitive("memory.address_of")  # (record)
store = primitive("memory.store")  # (address, word)


def word_of(record: type[Record], field: str) -> int:
    """The field's place among the record's words. An array's address is followed by its shape."""
    return record.fields[field][0]
