"""Parse SPSS files."""

import io
from collections.abc import Iterator

import pyarrow as pa

from appraisal.errors import AppraisalError
from appraisal.tables.limits import check_shape


def parse_spss(content: bytes) -> Iterator[pa.Table]:
    """Yield the file's table. Value labels are not applied, so codes match the CAMA system's."""
    import pyreadstat

    try:
        frame, _ = pyreadstat.read_sav(io.BytesIO(content))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise AppraisalError(f"The SPSS file cannot be read: {error}.") from error
    check_shape(*frame.shape)
    yield pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
