"""Moodle XML, QTI, or ASDiv's XML: a `Problem` element for each row, with a child a field."""

from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from usm.data.files.formats.learning_platforms import read_qti, read_qti_item
from usm.data.files.formats.quizzes import read_moodle
from usm.data.files.formats.records import RawRow, RawTable
from usm.errors import DataError


def read_xml(text: str) -> RawTable:
    try:
        root = fromstring(text.lstrip())
    except DefusedXmlException as error:
        raise DataError("it declares XML entities, which are refused. Write them out") from error
    except ParseError as error:
        raise DataError(f"it is not valid XML ({error}). Mend it there") from error
    if root.tag == "quiz" and root.find("question[@type]") is not None:
        return read_moodle(root)
    if _name(root.tag) == "questestinterop":
        return read_qti(root)
    if _name(root.tag) == "assessmentItem":
        return read_qti_item(root)
    problems = [node for node in root.iter() if _name(node.tag).lower() == "problem" and len(node)]
    rows = []
    for number, problem in enumerate(problems or root, start=1):
        try:
            fields = {_name(child.tag): "".join(child.itertext()) for child in problem}
        except RecursionError:
            rows.append(RawRow(number, {}, fault="its elements nest too deeply"))
        else:
            rows.append(RawRow(number, problem.attrib | fields))
    return RawTable(rows)


def _name(tag: str) -> str:
    """Drop the namespace."""
    return tag.rpartition("}")[2]
