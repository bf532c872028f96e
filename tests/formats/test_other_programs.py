"""Files as other programs write them."""

import io
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prefloop.formats.media import is_media, media_url
from prefloop.formats.spelling import as_time


@pytest.mark.parametrize(
    "typed",
    [
        "2024/01/31 9:30:00 AM GMT+2",
        "2024-01-31 09:30 UTC+02:00",
        "31 Jan 2024 04:00 GMT-3:30",
        "31 Jan 2024 07:30 GMT",
        "Wed Jan 31 2024 09:30:00 GMT+0200 (Eastern European Standard Time)",
    ],
)
def test_an_offset_after_gmt_counts_east_of_greenwich(typed):
    assert as_time(typed) == datetime(2024, 1, 31, 7, 30, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("typed", ["March 2024", "2024-03", "Monday, March 2024", "Jan 31 0930"])
def test_a_date_that_lacks_a_part_is_refused(typed):
    with pytest.raises(ValueError, match="should be a time such as"):
        as_time(typed)
