"""Maps the source folders to packages, and builds the Cython modules."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# LEXCORE_CHECKED=1 checks every index, into arrays and into C++ vectors. See .ci/sanitize.
checked = os.environ.get("LEXCORE_CHECKED") == "1"
directives = {
    "auto_pickle": False,
    "boundscheck": checked,
    "cdivision": True,
    "infer_types": True,
    "initializedcheck": checked,
    "show_performance_hints": not checked,
    "wraparound": False,
}
# These let plain loops become vector code, which rounds alike on every processor.
flags = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# GCC would otherwise unroll the loops over lanes, and lose their sums from the registers.
flags += ["--param=max-completely-peel-times=8", "--param=unroll-jam-max-unroll=0"]
extensions = [
    Extension(
        ".".join(source.relative_to("ext").with_suffix("").parts),
        [source.as_posix()],
        language="c++",
        define_macros=[("_GLIBCXX_ASSERTIONS", None)] if checked else [],
        extra_compile_args=[] if checked or os.name == "nt" else ["-g0", *flags],
    )
    for source in sorted(Path("ext").rglob("*.pyx"))
]

setup(
    packages=[
        *find_packages(include=["lexcore", "lexcore.*"]),
        "lexcore.datasets",
        *find_packages("bridge"),
        *find_packages("firmware"),
    ],
    package_dir={
        "lexcore": "lexcore",
        "lexcore.datasets": "datasets",
        "lexbridge": "bridge/lexbridge",
        "lexfirmware": "firmware/lexfirmware",
    },
    package_data={"": ["py.typed", "*.pyi", "*.txt", "*.toml", "templates/*"]},
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        extensions,
        include_path=["ext"],
        build_dir="build/cython",
        compiler_directives=directives,
    ),
)
