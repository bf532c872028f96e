"""The most that a file may hold. Past a limit it is refused before memory fills."""

MIB = 2**20

LONGEST_RECORD = 64 * MIB
MOST_VALUES = 2_000_000
"""In one record. An empty list takes three bytes in a file and sixty in memory."""
DEEPEST_NESTING = 200
"""The JSON parser's own limit."""
MOST_COLUMNS = 20_000
MOST_RESPONSES = 20_000
MOST_MEDIA = 16
LARGEST_MEDIA = 45 * MIB
"""Of one prompt or response. As data URLs they still fit one record."""
MOST_JUDGEMENTS = 10_000_000

LARGEST_UNPACKED = 8192 * MIB
LARGEST_WORKBOOK = 512 * MIB
LARGEST_RATIO = 500
ANY_RATIO_BELOW = 32 * MIB


def check_unpacked(unpacked: int, packed: int, largest: int = LARGEST_UNPACKED) -> None:
    if unpacked > largest:
        raise ValueError(f"it unpacks to more than {largest // MIB:,} MiB; split it")
    if unpacked > max(ANY_RATIO_BELOW, packed * LARGEST_RATIO):
        raise ValueError(f"it unpacks to more than {LARGEST_RATIO} times its size")


def check_length(length: int) -> None:
    if length > LONGEST_RECORD:
        raise ValueError(f"the line or record is longer than {LONGEST_RECORD // MIB} MiB")


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise ValueError(f"the row has more than {MOST_COLUMNS:,} columns")


def check_values(text: str, separators: str) -> None:
    if len(text) > MOST_VALUES and sum(map(text.count, separators)) > MOST_VALUES:
        raise ValueError(f"the line or record holds more than {MOST_VALUES:,} values")
