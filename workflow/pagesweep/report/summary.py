"""The texts of a study: the mail, `details.txt`, `answer.json`, and the words that end a run."""

from pathlib import Path

from pagesweep.files import write_atomically, write_json
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.outlook import going_on
from pagesweep.report.results import Results
from pagesweep.report.text.details import details
from pagesweep.report.text.layout import document
from pagesweep.report.text.mail import mail, opening
from pagesweep.report.wording.answer import as_json


def write_summary(folder: Path) -> Path:
    """Write the texts of `results/<study>/`, or of its preview, and return the mail's path."""
    results, path = Results(folder), folder / "summary.txt"
    write_json(folder / "answer.json", as_json(results))
    write_atomically(folder / "details.txt", document(details(results)))
    write_atomically(path, document(mail(results)))
    return path


def keys_to_go_on(folder: Path) -> dict[str, str]:
    """Those that the outlook advises."""
    answer = decide(results := Results(folder))
    return going_on(results, [*answer.open, *answer.risks])


def findings_text(folder: Path) -> str:
    """The answer, its table, the first findings and their limits."""
    return document(opening(Results(folder)))
