"""Reads the JUnit reports in an artifact."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree

from trunkwright.failures._model import Failure, Gap, JobFailures, failed_test

# For the artifact, and again for what it unpacks to.
MAX_REPORT_BYTES = 16 * 2**20
_MOST_FILES = 5000
_MOST_CHARACTERS = 1000


class _Builder(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str, system: str) -> None:
        """Refuse entities, which could expand past any limit."""
        raise ElementTree.ParseError("a report has no DOCTYPE")


def _failures(root: ElementTree.Element) -> Iterator[Failure]:
    for case in root.iter("testcase"):
        if faults := [child for child in case if child.tag in ("failure", "error")]:
            fault, group = faults[0], case.get("classname", "")
            name = ".".join(filter(None, (group, case.get("name"))))
            said = fault.get("message") or (fault.text or "").strip().partition("\n")[0]
            message = ": ".join(filter(None, (fault.get("type"), said)))
            source = group.partition("$")[0].replace(".", "/")
            guesses = (f"{source}.{kind}" for kind in ("java", "kt", "py"))
            files = [case.attrib["file"]] if "file" in case.attrib else guesses
            yield failed_test("JUnit", name, name, [message[:_MOST_CHARACTERS]], *files)


def _stated_count(root: ElementTree.Element) -> int | None:
    """Return how many failures and errors the report itself counts, if it does."""
    for suites in ([root], root.findall("testsuite")):
        counts = [s.get(key) for s in suites for key in ("failures", "errors")]
        if any(counts):
            return sum(int(count or 0) for count in counts)
    return None


def read_junit(artifact: bytes) -> JobFailures:
    """Return the failures in all the XML files of a zip. A damaged one gives none."""
    failures: list[Failure] = []
    gap = None
    try:
        archive = zipfile.ZipFile(io.BytesIO(artifact))
        files = [f for f in archive.infolist() if f.filename.lower().endswith(".xml")]
        if (
            len(files) > _MOST_FILES
            or sum(f.file_size for f in files) > MAX_REPORT_BYTES
        ):
            return JobFailures(gap=Gap.TOO_LONG)
        for file in files:
            parser = ElementTree.XMLParser(target=_Builder())
            with archive.open(file) as content:
                # Asked for all of it, zipfile would unpack more than the header admits.
                root = ElementTree.fromstring(content.read(file.file_size), parser)
            if root.tag in ("testsuite", "testsuites"):
                found = list(_failures(root))
                gap = (
                    gap if _stated_count(root) in (None, len(found)) else Gap.MISCOUNTED
                )
                failures += found
    except (
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        *(ValueError, LookupError, RuntimeError, EOFError, OSError),
    ):
        return JobFailures(gap=Gap.NO_CAUSE)
    return JobFailures(tuple(failures), gap)
