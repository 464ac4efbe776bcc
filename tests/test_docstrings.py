"""Every example in a docstring runs as it stands, after the imports that docs/api.md names."""

import doctest
import importlib
from pathlib import Path

import numpy as np
import pytest

import lexcore

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
    for package in (ROOT / "lexcore", ROOT / "bridge" / "lexbridge")
    for path in sorted(package.rglob("*.py"))
    if "  >>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    module = importlib.import_module(name)
    public = {each: getattr(lexcore, each) for each in lexcore.__all__}
    found = doctest.DocTestFinder().find(module, globs={"np": np, "lexcore": lexcore, **public})
    assert any(docstring.examples for docstring in found)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for docstring in found:
        if docstring.name.removeprefix(f"{name}.").partition(".")[0] not in public:
            docstring.globs |= vars(module)  # Its reader has the module open.
        (tmp_path / docstring.name).mkdir()
        monkeypatch.chdir(tmp_path / docstring.name)
        runner.run(docstring)
    assert not runner.failures


@pytest.mark.parametrize("name", lexcore.__all__)
def test_a_public_name_has_an_example(name):
    assert doctest.DocTestParser().get_examples(getattr(lexcore, name).__doc__ or "")
