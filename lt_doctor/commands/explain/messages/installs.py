"""What Python, the loader and pip say of a broken install."""

from __future__ import annotations

import re

from ....rules.install import causes as install
from ..excerpts import LogExcerpt
from ..occurrences import Advice, Matcher, Meaning
from .message_pattern import advised, clue, symptom

NUMPY_NOT_BUILT, INSTALLING = "clue.numpy_not_built", "clue.installing"
CUDA_WHEEL = "cuda"

PACKAGE = r"mxnet(?:[-_](?:cu\d+(?:mkl)?|mkl|native))?"
_BASICS = r"(?:nd|ndarray|sym|symbol|gluon|cpu|gpu|context|autograd|init|io|random|__version__)"
# Parts of the package that some releases have and others lack.
_OF_SOME_RELEASES = (
    "np|npx|numpy|numpy_extension|amp|runtime|util|device|mod|module|metric|rnn|monitor|contrib"
)
_SYMBOL = Advice(
    "A library that MXNet needs lacks one of its functions",
    (
        "Another version of that library is loaded than the one that MXNet was built against. "
        "`ldd -r libmxnet.so` shows which: take its folder off LD_LIBRARY_PATH, or put the right one first.",
        "In a build from source, link the library that has it: LAPACK, for names like sgeqrf_.",
    ),
)
_SYMBOL_ON_MACOS = Advice(
    _SYMBOL.summary,
    (
        "MXNet was built against another version of that library, or for a later macOS. `otool -L "
        "libmxnet.so` lists what it loads. Update that, or build MXNet from source on this Mac.",
    ),
)
_UNLOADABLE = Advice(
    "A library that MXNet needs is damaged, or is for another platform",
    ("Install that library again, for this platform, or take its folder off the loader's path.",),
)
OLD_NUMPY = Advice("pip cannot build the old numpy that MXNet's wheel, or its pin, asks for")
_PLUGIN = Advice(
    "An extension was not compiled for this MXNet",
    (
        "Compile the extension again, with this MXNet installed and the same C++ ABI. For Horovod: "
        "`HOROVOD_WITH_MXNET=1 pip install --no-cache-dir --force-reinstall --no-deps horovod`.",
    ),
)
TOOLKIT = Advice(
    "The code was written for another version of MXNet",
    (
        "Install the MXNet that the toolkit's release notes name, or the toolkit's release for this MXNet. "
        "mx.np came in 1.6, and 2.0 dropped Module and mx.metric.",
    ),
)
_LOCAL_SCRIPT = Advice(
    "A local mxnet.py hides the MXNet package",
    ("Rename mxnet.py, and delete any mxnet.pyc beside it: `import mxnet` finds that file first.",),
    subject="mxnet.py",
)
_LOCAL_FILE = Advice(
    "A local file or folder is imported in the place of MXNet, or of a module that it needs",
    (
        "Rename any mxnet.py or folder named mxnet beside the script. A script with the name of another "
        "module, such as random.py, has the same effect.",
    ),
)


def _is_of_another_library(excerpt: LogExcerpt) -> bool:
    """Whether the loader names a file before the last match, and not MXNet's own."""
    named = re.search(r"([\w.+-]{1,100})\.so[\d.]*: $", excerpt.before)
    return bool(named and not named[1].startswith("libmxnet"))


def _numpy(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        r"module '?numpy'? has no attribute '(\w{1,30})' | AttributeError: `?np\.(\w{1,30})`? was removed"
    )
    if found is None:
        return None
    if "mxnet" in excerpt.text(12, 0):
        return Meaning(install.NUMPY_INCOMPATIBLE.id)
    is_mxnets = (found[1] or found[2]) in ("bool", "PZERO", "NZERO")
    return Meaning(install.NUMPY_INCOMPATIBLE.id, "likely") if is_mxnets else None


def _numpy_not_built(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        r"(?:Failed building wheel for | Could not build wheels for | Failed to build) numpy"
        r"| install for numpy (?: \.\.\. error | did not run successfully)"
    )
    return found and Meaning(NUMPY_NOT_BUILT, "likely", advice=OLD_NUMPY)


def _library(excerpt: LogExcerpt) -> Meaning | None:
    # TensorFlow, Open MPI and the loader say this of libraries that they can do without.
    if re.search(r"dlerror|\(ignored\)|mca_base_component|LD_PRELOADcannot", excerpt.text(1, 1)):
        return None
    # The last branch is the same message in another language.
    name = r"(lib[\w+.-]{1,60}?\.so[\d.]{0,12})"
    problem = r"(?:: cannot open shared object file| => not found|(?=: [^\x00-\x7f]))"
    found = excerpt.search(rf"(?<![\w+.-]){name}{problem}") or excerpt.find(
        r"(lib (?:(?!lib)[\w+.-]){1,60}? \.so[\d.]{0,12})"
        r"(?: : cannot open shared object file | => not found)"
    )
    # Wrapping breaks a name once, at the end of a line. Any other words are no name.
    if found is None or not any(found[1] in "".join(excerpt.lines(*pair)) for pair in ((1, 0), (0, 1))):
        return excerpt.find("cannot open shared object file") and Meaning(
            install.MISSING_LIBRARIES.id, "likely"
        )
    if found[1] == "libmxnet.so" and excerpt.before.endswith("/"):
        detail = "MXNet loads this file only once it has found it. The loader says so of another CPU's code."
        return Meaning(install.WRONG_PLATFORM.id, "likely", detail)
    return Meaning(install.MISSING_LIBRARIES.id, value=found[1])


def _symbol(excerpt: LogExcerpt) -> Meaning | None:
    """Match a missing symbol. Whose it is, and who misses it, tell three causes apart."""
    found = excerpt.search(
        r"(?:undefined symbol|Symbol not found): ?(\w{1,200})|function '(MX\w+)' not found"
        r"|(MX\w+)\): symbol not found|symbol (\w{1,200}),? version [\w.]+ not defined"
    ) or excerpt.find("undefined symbol: (?= (\\w+))")
    if found is None or re.search(r"\(ignored\)|dlerror", excerpt.text(0, 1)):
        return None
    symbol = next(filter(None, found.groups()))
    if re.match(r"_?_Z\w{1,5}(?:mxnet|dmlc|nnvm)|(?:MX|NN)[A-Z]", symbol) and _is_of_another_library(excerpt):
        return Meaning(install.VERSION_MISMATCH.id, advice=_PLUGIN)
    if re.match(r"(?:MX|NN)[A-Z]", symbol):
        detail = "MXNet's Python files are of another version than the libmxnet that they loaded."
        return Meaning(install.CONFLICTING_PACKAGES.id, "likely", detail)
    if re.search(r"libmxnet|mxnet[/\\]base\.py|_load_lib", excerpt.text(14, 2)):
        advice = _SYMBOL_ON_MACOS if found[0].startswith("Symbol") else _SYMBOL
        return Meaning(install.MISSING_LIBRARIES.id, "likely", advice=advice)
    return None


def _is_under_a_local_script(excerpt: LogExcerpt) -> bool:
    """Whether this error comes from an mxnet.py that `import mxnet` has found, and not a toolkit's own."""
    traceback = "\n".join(excerpt.lines(14, 0)).rpartition("(most recent call last)")[2]
    paths = re.findall(r"""(?m)(?:^|[\s"'(])((?:[^\s"'(]*[/\\])?mxnet\.py)\b""", traceback)
    is_imported = re.search(r"\b(?:import|from) mxnet\b|'mxnet'", traceback)
    return bool(is_imported) and any("-packages" not in path for path in paths)


def _not_the_package(excerpt: LogExcerpt) -> Meaning | None:
    """Match an `mxnet` that lacks even the basic parts: a local file, or what an uninstall has left."""
    if _is_under_a_local_script(excerpt):
        found = excerpt.search(
            rf"(?:module 'mxnet'…|'module' object) has no attribute '\w+'|cannot import name '?\w+'?"
            rf"|'mxnet' is not a package|No module named {_BASICS}\b"
        )
        return found and Meaning(install.CONFLICTING_PACKAGES.id, "likely", advice=_LOCAL_SCRIPT)
    if excerpt.find(r"partially initialized module 'mxnet' | 'mxnet' is not a package"):
        return Meaning(install.CONFLICTING_PACKAGES.id, "likely", advice=_LOCAL_FILE)
    if excerpt.find(rf"module 'mxnet' has no attribute '{_BASICS}' | from 'mxnet' \(unknown location\)?"):
        detail = (
            "The `mxnet` package is empty, as when one of two MXNet packages has been removed. "
            "A local mxnet.py or a folder named mxnet has the same effect."
        )
        return Meaning(install.INCOMPLETE.id, "likely", detail)
    return None


def _missing_name(excerpt: LogExcerpt) -> Meaning | None:
    """Match an import or an attribute that this release of MXNet doesn't have."""
    is_another_fault = re.search(r"partiallyinitialized|unknownlocation|isnotapackage", excerpt.text(0, 1))
    if is_another_fault or _is_under_a_local_script(excerpt):
        return None
    asked = " ".join(excerpt.lines(8, 0))
    folders = re.findall(r"(?:site|dist)-packages[/\\]+(\w+)", " ".join(excerpt.lines(40, 0)[:-1]))
    is_a_toolkit = bool(folders) and folders[-1] != "mxnet" and "-packages" in " ".join(excerpt.lines(9, 0))
    if found := excerpt.search(r"cannot import name '?(\w+)'?(?: from '(mxnet[\w.]*)')?"):
        name = found[1]
        if re.search(rf"mxnet[/\\]\w+\.py(?!.*\.py).*from \. import {name}\b", asked):
            return Meaning(install.INCOMPLETE.id, "likely", "MXNet lacks one of its own modules.")
        if not found[2] and (
            " from '" in excerpt.line or not re.search(rf"from mxnet\S* import .*{name}", asked)
        ):
            return None
    elif found := excerpt.search(
        r"(?:No module named '?mxnet\.([\w.]+)'?|module 'mxnet(?:\.[\w.]+)?' has no attribute '(\w+)')"
    ):
        name = (found[1] or found[2]).partition(".")[0]
    else:
        return None
    if re.fullmatch(_BASICS, name) and not re.search(r"mxnet\.\w+[.']", found[0]):
        return None
    # In the user's own script it may be a slip of the pen.
    if is_a_toolkit or re.fullmatch(_OF_SOME_RELEASES, name):
        return Meaning(install.VERSION_MISMATCH.id, "likely", advice=TOOLKIT)
    return Meaning(install.VERSION_MISMATCH.id, "possible", "Or the name is misspelt.", advice=TOOLKIT)


def _no_wheel(excerpt: LogExcerpt) -> Meaning | None:
    if re.search(r"Retrying\(|CouldnotfetchURL|ConnectionError|SSLError|ProxyError", excerpt.text(12, 0)):
        return None  # pip could not reach its index
    wanted = rf"{PACKAGE}(?![\w-])(?:[=<>~!]=?[\d.*]+(?:(?:a|b|rc|post)\d+)?,?)*"
    found = excerpt.search(
        rf"(?:satisfies the requirement|No matching distribution found for|installation candidates for) "
        rf"{wanted}"
        r"(?: \(from versions: (?:none|\d[\d.abrcpost, ]{0,300})?\))?"
        rf"|{wanted}(?:…)(?:has no wheels|doesn't have a source distribution or wheel)"
    ) or excerpt.find(rf"not available from current channels: - {PACKAGE} (?!-[a-z])")
    return found and Meaning(
        install.NO_WHEEL.id, value=CUDA_WHEEL if re.search(r"mxnet[-_]cu", found[0]) else None
    )


def _wrong_platform(excerpt: LogExcerpt) -> Meaning | None:
    found = excerpt.find(
        r"(?:Win|\[)Error 193 | not a valid Win32 application | not (?:a|valid) mach-o file"
        r"| but wrong architecture"
        r"| incompatible architecture (?: \(have '?(?:x86_64|arm64e?)'?, need '?(?:x86_64|arm64e?)'? )?"
        r"| wrong ELF class (?: : ELFCLASS\d\d)? | invalid ELF header | ELF file OS ABI invalid"
        r"| unknown file type, first eight bytes: (?:0x[\dA-F]{2}){1,4} | mxnet … is not a supported wheel"
    )
    if found is None or "LD_PRELOAD" in excerpt.line:
        return None
    if not _is_of_another_library(excerpt):
        return Meaning(install.WRONG_PLATFORM.id)
    is_for_mxnet = re.search(r"libmxnet|_load_lib", excerpt.text(14, 0))
    return Meaning(install.MISSING_LIBRARIES.id, "likely", advice=_UNLOADABLE) if is_for_mxnet else None


def _two_packages(excerpt: LogExcerpt) -> Meaning | None:
    """Match two MXNet packages in the output of pip list or pip freeze."""
    listed = rf"^({PACKAGE})(?: +|==)\d[\d.abrcpost]*"
    names = sorted({found[1] for line in excerpt.lines(2, 2) if (found := re.match(listed, line))})
    if len(names) < 2 or not excerpt.search(listed):
        return None
    return Meaning(install.CONFLICTING_PACKAGES.id, "likely", f"Listed together: {', '.join(names)}.")


MATCHERS = (
    symptom(install.NOT_FOUND, "No module named", r"No module named (?: 'mxnet' | mxnet (?![a-z._]))"),
    symptom(
        install.NOT_FOUND,
        "import dependency mxnet|due to missing mxnet|mxnet to be installed",
        r"Unable to import (?: dependency mxnet | modules due to missing `?mxnet`? (?!.{0,40}Legacy))"
        r"| requires mxnet to be installed which is missing",
        "likely",
        role="death",
    ),
    symptom(install.DISTUTILS_MISSING, "No module named", r"No module named '? distutils '?"),
    Matcher("numpy has no attribute|was removed in the NumPy", _numpy),
    symptom(
        install.NUMPY_INCOMPATIBLE,
        "has no attribute 'ImpImporter'",
        confidence="possible",
        detail="An old package does not build on Python 3.12. MXNet's numpy pin is one.",
        advice=OLD_NUMPY,
    ),
    Matcher("wheel for numpy|wheels for numpy|to build numpy|install for numpy", _numpy_not_built),
    clue(INSTALLING, "Collecting mxnet|install mxnet", "(?:Collecting|install) mxnet"),
    Matcher("cannot open shared object|so => not found|OSError: lib", _library),
    Matcher("undefined symbol|symbol not found|not defined in file|function 'MX", _symbol),
    symptom(
        install.MISSING_LIBRARIES,
        "WinError|WindowsError|Library not loaded|version GLIBC|version CXXABI|Could not find module",
        r"\[? (?:Win)?Error 12[67] \] | Library not loaded: "
        r"(?: (?P<gap>(?:(?!Referenced).){0,200}?) (?P<code>[\w+.-]{1,60})\.dylib)?"
        r"| version `? (?:GLIBC|GLIBCXX|CXXABI)_[\d.]+ '? not found"
        r"| Could not find module … libmxnet (?:\.dll)?",
    ),
    Matcher(
        "WinError|WindowsError|valid Win32|mach-o|incompatible architecture|ELF class|ELF header"
        "|ELF file OS|unknown file type|not a supported wheel",
        _wrong_platform,
    ),
    Matcher(
        "requirement mxnet|found for mxnet|candidates for mxnet|current channels|has no wheels|or wheel for",
        _no_wheel,
    ),
    Matcher("cannot import name|No module named mxnet|has no attribute", _missing_name),
    symptom(
        install.VERSION_MISMATCH,
        "Legacy mxnet|requires mxnet|requirement mxnet|installed with version|detected MXNet"
        "|Installed MXNet version|use mxnet|install mxnet|upgrade mxnet",
        rf"Legacy {PACKAGE} == [\d.]+ detected"
        rf"| (?i: (?:requires|has requirement) {PACKAGE} (?:version)?) [<>=~!]+ \d+ (?:\.\d+)* … "
        r"(?: but you have | but you'll have | but found | [Dd]etected )"
        r"| (?i:mxnet) installed with version [\d.]+ … but found version \d+\.\d+"
        r"| Installed (?i:mxnet) version \( [\d.abrc]+ \) does not satisfy (?: … \( [\d.]+ \) )?"
        r"| Error: … (?i: (?: requires | please (?:use|install|upgrade) ) mxnet (?:to)? (?:version)?) "
        r"[<>=~!]+ \d+ (?:\.\d+)*",
        "likely",
        advice=TOOLKIT,
    ),
    symptom(
        install.VERSION_MISMATCH, "horovod.mxnet has not been built", confidence="likely", advice=_PLUGIN
    ),
    advised(
        install.VERSION_MISMATCH,
        "is not registered",
        "The model has an operator that this MXNet lacks",
        "Install the MXNet that the model was saved by: a later release, or the fork that has the operator.",
        pattern=r"nullptr\)? :? Operator (?P<code>\w{1,60}?) is not registered",
        confidence="likely",
    ),
    advised(
        install.VERSION_MISMATCH,
        "does not match MXNet version",
        _PLUGIN.summary,
        "Compile the library again, with the lib_api.h of this MXNet.",
        pattern=r"Library version \( \d+ \) does not match MXNet version \( \d+ \)",
    ),
    symptom(
        install.DUPLICATE_OPENMP,
        "OMP: Error|multiple copies of the OpenMP",
        r"OMP: Error \#15 (?: : Initializing lib\w{1,8}\.\w{1,5} , "
        r"but found lib\w{1,8}\.\w{1,5}? already initialized)?"
        r"| multiple copies of the OpenMP runtime",
    ),
    symptom(
        install.DUPLICATE_OPENMP,
        "Assertion failure at kmp|is incompatible with libgomp",
        r"Assertion failure at kmp_\w{1,20}\.cpp | INTEL is incompatible with libgomp",
        "likely",
    ),
    Matcher("mxnet-cu|mxnet-mkl|mxnet-native", _two_packages),
    Matcher(
        "has no attribute|cannot import name|No module named|partially initialized module|is not a package"
        "|unknown location",
        _not_the_package,
    ),
    symptom(install.INCOMPLETE, "Cannot find the MXNet library|RuntimeError: Cannot find the files"),
)
