"""What a worker answers, and what it notes on the way."""

from typing import Dict, List, Optional

from .compat import Literal, TypedDict


class Observed(TypedDict, total=False):
    """What one run of a probe has shown. It is empty if all is right, and else has one of these keys."""

    wrong: str
    absent: str  # this build has no such API
    unavailable: str  # the box lacks something
    unfoldable: str


class Conda(TypedDict, total=False):
    program: Optional[str]
    uses_conda_forge: bool
    packages: List[str]  # those that a cure may touch


class Installer(TypedDict, total=False):
    """How packages get into the interpreter."""

    made_by: Literal["uv", "conda", "venv", "system"]
    externally_managed: bool
    read_only: bool
    has_scipy: bool
    owns_numpy: bool  # numpy lies in the folder that pip installs into
    has_pip: bool
    pip_version: Optional[str]
    has_ensurepip: bool
    has_uv: bool
    conda: Optional[Conda]
    package_manager: Optional[str]
    needs_sudo: bool


class Dependent(TypedDict):
    """An installed package that needs one that a cure may change."""

    name: str
    version: str
    needs: List[str]  # as its metadata has them: "numpy>=1.26; python_version >= '3.12'"


class Python(TypedDict, total=False):
    version: Optional[str]
    executable: str
    platform: str
    bits: int
    prefix: str
    site_packages: str
    pythonpath: List[str]
    library_path: List[str]
    installer: Installer
    dependents: List[Dependent]


class Numpy(TypedDict, total=False):
    version: Optional[str]


class Distribution(TypedDict, total=False):
    """An installed package that supplies `mxnet`."""

    name: str
    version: str
    folder: str
    installed_by: Optional[str]
    tags: List[str]
    hidden: bool  # another MXNet comes before it on the path
    missing_file_count: int
    missing_files: List[str]
    short_files: List[str]
    missing_bundled_libraries: List[str]
    owns_library: Optional[bool]


class Lacks(TypedDict, total=False):
    distutils: bool
    numpy_names: List[str]
    modules: List[str]


class Formats(TypedDict, total=False):
    library: Optional[str]
    python: Optional[str]


class MissingLibrary(TypedDict):
    name: str
    found_in: Optional[str]


class OutdatedLibrary(TypedDict):
    name: str
    lacks: str


class Loader(TypedDict, total=False):
    missing: List[MissingLibrary]
    outdated: List[OutdatedLibrary]
    links: List[str]
    needs_glibc: bool


class ImportFailure(TypedDict, total=False):
    status: str
    signal: Optional[str]  # that killed the process, as in "SIGILL"
    during: Literal["start-up", "import"]
    where: Optional[str]
    local_module: Optional[str]
    output: List[str]


class Mapped(TypedDict):
    """The memory of a process in which MXNet is at work, and holds no data."""

    address_space_bytes: int
    private_bytes: int
    touched_bytes: int


class Mxnet(TypedDict, total=False):
    """Each request of the survey answers with some of these."""

    version: Optional[str]
    path: Optional[str]
    library: Optional[str]
    library_version: str
    library_chosen_by: Optional[str]
    features: Dict[str, Optional[bool]]
    origin: Optional[Literal["empty", "wheel", "source", "other"]]
    shadowed_by: Optional[str]
    distributions: List[Distribution]
    imports: Optional[bool]
    import_error: Optional[str]
    import_failure: ImportFailure
    lacks: Lacks
    formats: Formats
    loader: Loader
    threads: Optional[int]  # that one operator shares its work among
    nvrtc_library: Optional[str]
    # Only under `ulimit -v` or `ulimit -d`.
    mapped: Mapped
    first_call_error: str


# NVML and CUDA number the compute modes alike. The default, in which processes share a GPU, is 0.
RESTRICTED_COMPUTE_MODES = {1: "exclusive", 2: "prohibited", 3: "exclusive"}


class Device(TypedDict, total=False):
    """A GPU, as NVML or CUDA has it."""

    uuid: Optional[str]
    name: Optional[str]
    total_bytes: Optional[int]
    free_bytes: Optional[int]
    compute_capability: Optional[str]
    compute_mode: Optional[str]  # only if it is one of the restricted ones
    lost: Optional[str]  # why the driver cannot reach it
    instances: List["Device"]  # under MIG


class CudaError(TypedDict):
    call: str  # "cuInit"
    code: int
    name: Optional[str]  # as the driver has it: "CUDA_ERROR_SYSTEM_NOT_READY"


class Cuda(TypedDict, total=False):
    """What the driver's own library says. Empty where there is none."""

    version: Optional[str]
    devices: List[Device]  # the visible ones, in CUDA's order
    error: CudaError


class NvrtcTrial(TypedDict, total=False):
    """The outcome of compiling a kernel for one GPU as MXNet would, and of loading it there."""

    gpu: int
    target: str  # "compute_86" for PTX, "sm_86" for machine code
    compile_error: str
    context_error: CudaError  # so the driver could not be asked
    load_error: CudaError
    loaded: bool


class Nvrtc(TypedDict, total=False):
    version: str
    trials: List[NvrtcTrial]


class Driver(TypedDict, total=False):
    state: Optional[Literal["absent", "working", "broken"]]
    problem: Optional[str]
    version: Optional[str]
    cuda_version: Optional[str]
    device_count: Optional[int]
    order: Optional[Literal["pci", "cuda", "assumed"]]
    has_libcuda: Optional[bool]
    cuda_error: Optional[CudaError]


class Notes(TypedDict, total=False):
    """What a worker says at once, in case it does not live to answer."""

    # By a probe.
    detail: str
    tile_bytes: int
    asked_bytes: int  # address space before the call: what comes on top is a hidden workspace
    # By an import that fails.
    where: Optional[str]
    local_module: Optional[str]
    mapped: Mapped  # by MXNet's first call
    # By NVML.
    driver: Driver
    devices: List[Device]
