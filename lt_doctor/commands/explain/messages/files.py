"""Messages about a file that MXNet cannot open, or whose content it cannot read."""

from __future__ import annotations

import re

from ....rules import faults, files
from ..excerpts import LogExcerpt
from ..occurrences import Advice, Matcher, Meaning
from .message_pattern import advised, symptom

_DOWNLOAD_AGAIN = (
    "Compare its size with the original's, and download or copy it again. Delete a model zoo's file from "
    "~/.mxnet/models first. If a job died while it saved the file, use the checkpoint before it."
)
_CUT_SHORT = Advice(
    "A parameter file is cut short or damaged",
    (_DOWNLOAD_AGAIN, "If the file is whole, a later MXNet has saved it: load it with that release."),
)
_EMPTY = Advice("A parameter file is empty", (_DOWNLOAD_AGAIN,))
_OTHER_FORMAT = Advice(
    "The file that was loaded holds no MXNet parameters",
    (
        "Look at its start with `head -c 200`. If that shows a web page or a Git LFS pointer, download the "
        "real file, or run `git lfs pull`. If it shows JSON, the symbol file was named in its place.",
        "If it starts with PK, it is a zip archive: unpack it, or use MXNet 2.0 if that has saved it.",
    ),
)
_SYMBOL = Advice(
    "A symbol file is cut short, or is not a symbol's JSON",
    (
        "Test it with `python -m json.tool`, and download or export it again if that fails.",
        "If it passes, check the call: mx.sym.load takes a path, and mx.sym.load_json takes the text itself.",
    ),
)
_NO_RECORD = Advice(
    "The index of a record file lacks a record that the script asks for",
    ("Check that the .idx file is whole, and that it numbers the records as the script does: from 0 or 1.",),
)
_NO_ACCESS = (
    "(?:No such file or directory | Permission denied | Not a directory | Is a directory"
    "| Read-only file system | file open failed)"
)


def _parameters(excerpt: LogExcerpt) -> Meaning | None:
    """Match the one message of MXNet's loader. The check that failed tells how far it had read."""
    found = excerpt.find(
        r"(?: (?P<header> fi->Read \( &header \) ) | (?P<magic> kMXAPINDArrayListMagic )"
        r"| fi->Read \( data \) )? :? Invalid NDArray file format"
    )
    if found is None:
        return None
    advice = _EMPTY if found["header"] else _OTHER_FORMAT if found["magic"] else _CUT_SHORT
    return Meaning(files.DAMAGED.id, advice=advice)


def _symbol(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(r"Error at Line \d+ , around … (?: Expect '.' but get | Expect | reach end of file)")
    return found and Meaning(files.DAMAGED.id, "likely", advice=_SYMBOL)


def _end_of_symbol(excerpt: LogExcerpt) -> Meaning | None:
    """Match Python's failure to decode MXNet's error, which quotes the end of the file as the byte 0xff."""
    traceback = excerpt.text(25, 0).rpartition("(mostrecentcalllast)")[2]
    if not re.search("MXSymbolCreateFrom(?:File|JSON).*py_str", traceback):
        return None
    found = excerpt.find(r"codec can't decode byte 0x[\da-f]{2}")
    return found and Meaning(files.DAMAGED.id, "likely", advice=_SYMBOL)


def _missing_record(excerpt: LogExcerpt) -> Meaning | None:
    if not re.search(r"recordio\.py.*self\.idx\[idx\]", excerpt.text(3, 0)):
        return None
    return excerpt.find(r"KeyError: \d*") and Meaning(files.DAMAGED.id, "possible", advice=_NO_RECORD)


MATCHERS = (
    Matcher("KeyError", _missing_record),
    Matcher("Invalid NDArray file format", _parameters),
    symptom(files.DAMAGED, "Failed to read 32 bits from file", advice=_EMPTY),
    symptom(
        files.DAMAGED,
        "Failed to open archive|member of|find NPY header keyword|Invalid param file format",
        r"Failed to open archive … : (?: not a ZIP archive | failed finding central directory"
        r"| invalid header or archive is corrupted ) | Failed to read from … member of"
        r"| failed to find NPY header keyword | Invalid param file format",
        "likely",
        advice=_CUT_SHORT,
    ),
    advised(
        files.DAMAGED,
        "has different hash|downloaded but the content hash does not match",
        "A download does not have the checksum that it should have",
        "Delete the file and download it again. Check that the disk has room, and that no proxy answers "
        "with a page of its own.",
        pattern="Downloaded file has different hash | downloaded but the content hash does not match",
    ),
    Matcher("Error at Line", _symbol),
    Matcher("codec can't decode byte", _end_of_symbol),
    advised(
        files.DAMAGED,
        "Invalid RecordIO|Inavlid RecordIO|invalid record io format|RecordIOWriter kMagic"
        "|Invalid size of bytes from Record File",
        "A record file is cut short, or is read from the wrong place",
        "Compare the .rec file's size with the original's, and check that its .idx file was made with it. "
        "tools/rec2idx.py makes a new index.",
        "If it fails only with several workers or threads, they share one open file: open it in each.",
        pattern=r"(?:Invalid|Inavlid) RecordIO (?:File|Format) | invalid record io format"
        r"| Invalid size of bytes from Record File"
        r"| == \(? (?:dmlc::)? RecordIOWriter::kMagic (?! \)? :? Invalid)",
        confidence="likely",
    ),
    advised(
        files.DAMAGED,
        "Invalid image file|OpenCV Failed to decode image|Input cannot be an empty buffer"
        "|Invalid image with index",
        "An image is empty, damaged or in a format that MXNet cannot decode",
        "Read each image with mx.image.imread(path).wait_to_read() to find it, and replace or remove it. "
        "If it is in a record file, pack that again.",
    ),
    advised(
        files.DAMAGED,
        "Bad ImageList format|fail to find imagelabel for id",
        "The image list is malformed, or is not the one that the record file was made from",
        "Give each line of the .lst file an index, its labels and a path, with tabs between them, and pack "
        "the record file from that list.",
    ),
    advised(
        files.DAMAGED,
        "invalid mnist format|Invalid mean image file format",
        "A data file is cut short or of another format",
        "Download or make the file again, and unpack it if it ends in .gz.",
    ),
    advised(
        files.DAMAGED,
        "row is smaller than the number of rows in label",
        "The label file ends before the data file does",
        "Count the lines of both, and give each row of data its label.",
        "If they agree, the fault is the iterator's: try another batch size, or a later release of MXNet.",
        confidence="likely",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "data size in CSV do not match size of shape",
        "A row of the CSV file has another length than the shape that was given",
        "Set data_shape and label_shape to the shape of one row, without the batch. Remove any header line "
        "or index column.",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "dimensional label but label_width is set|Not enough label packed in|label_width must be 1 unless"
        "|smaller than estimated width",
        "The records have another number of labels than the iterator expects",
        "Set label_width, or label_pad_width, to fit the records. To keep several labels for an image, pack "
        "them with im2rec's --pack-label.",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "input image size smaller than",
        "An image is smaller than the crop that is taken from it",
        "Give the iterator a `resize` that is at least as large as the crop, or a smaller data_shape.",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "must be bigger than batch size|must be bigger than the batch size",
        "The data has fewer samples than one batch",
        "Use a smaller batch. If the data should be larger, check that its file is whole, and how many "
        "parts num_parts cuts it into.",
        confidence="likely",
    ),
    symptom(
        files.INACCESSIBLE,
        "Check failed: allow_null|LocalFileSystem|couldn't open file|Failed to open archive"
        "|any files that matches the URI pattern",
        rf"(?: Check failed: allow_null | LocalFileSystem (?: ::Open | [.:] (?:GetPathInfo|ListDirectory) )"
        rf"| couldn't open file | Failed to open archive ) … {_NO_ACCESS}"
        r"| Check failed: allow_null | Cannot find any files that matches the URI pattern",
    ),
    advised(
        files.INACCESSIBLE,
        "Please compile with DMLC_USE",
        "This MXNet was built without support for the store that the path names",
        "Copy the file to a local disk first, or build MXNet with USE_S3=1 or USE_HDFS=1.",
        pattern="Please compile with DMLC_USE_(?:S3|HDFS|AZURE)=1",
    ),
    advised(
        faults.CALL_UNSUPPORTED,
        "ndarray was saved in np shape semantics|ndarray was not saved in np shape semantics",
        "The file was saved with NumPy's shape rules on and is loaded with them off, or the reverse",
        "Load it inside `with mx.np_shape(True):` if it was saved after npx.set_np() or by MXNet 2.0, and "
        "otherwise inside `with mx.np_shape(False):`.",
    ),
)
