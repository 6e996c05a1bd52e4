"""Write the matrix as a static site."""

from collections.abc import Iterable
from pathlib import Path

from tck_reports.files import to_json, write_atomically
from tck_reports.model import Report


def write_site(reports: Iterable[Report], out_dir: Path | str) -> None:
    """Write the matrix of these reports into `out_dir`."""
    outcomes = {r.backend.label: {x.id: x.outcome for x in r.results} for r in reports}
    write_atomically(Path(out_dir, "matrix.json"), to_json(outcomes))
