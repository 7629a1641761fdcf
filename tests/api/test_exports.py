"""What `import outl_fs` offers, and what it costs."""

import inspect
import pickle
import pkgutil
import runpy
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import outl_fs

EXPORTS = {name: getattr(outl_fs, name) for name in outl_fs.__all__}


def test_dir_shows_the_exports_and_no_subpackage_can_replace_one():
    assert {name for name in dir(outl_fs) if not name.startswith("__")} == set(EXPORTS)
    assert set(EXPORTS).isdisjoint(each.name for each in pkgutil.iter_modules(outl_fs.__path__))
    for public in EXPORTS.values():
        assert pickle.loads(pickle.dumps(public)) is public


def test_type_checkers_are_told_of_the_same_exports():
    stub = runpy.run_path(f"{outl_fs.__file__}i")
    assert {name: stub[name] for name in stub["__all__"]} == EXPORTS


def test_importing_the_package_imports_nothing_else():
    code = "import sys; old = set(sys.modules); import outl_fs; print(*set(sys.modules) - old)"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"outl_fs"]


def classes_in(annotation):
    if isinstance(annotation, type) and not typing.get_args(annotation):
        yield annotation
    for each in typing.get_args(annotation):
        yield from classes_in(each)


def test_every_type_that_is_returned_is_exported():
    late = EXPORTS | {"Report": outl_fs.ReconcileReport}
    annotations = []
    for public in EXPORTS.values():
        functions = [public]
        if inspect.isclass(public):
            annotations += typing.get_type_hints(public, localns=late).values()
            functions = [each for name, each in vars(public).items() if not name.startswith("_")]
        for function in filter(inspect.isfunction, functions):
            annotations.append(typing.get_type_hints(function, localns=late)["return"])
    found = {kind for each in annotations for kind in classes_in(each)}
    ours = {each for each in found if each.__module__.startswith("outl_fs")}
    assert len(ours) > 20
    assert ours - set(EXPORTS.values()) == set()


def test_a_workspace_opens_by_its_name_and_under_the_home(outl):
    outl.run("name", "set", "garden")
    with outl_fs.open_workspace("garden") as workspace:
        assert workspace.root == outl.root
    outl_fs.init_workspace("~/new").close()
    with outl_fs.open_workspace(Path("~/new")) as workspace:
        assert workspace.root == Path.home() / "new"


def test_a_path_that_release_0_1_opened_means_what_it_did(outl, tmp_path):
    outl.run("name", "set", "garden")
    for missing in (Path("garden"), "2026", "nowhere"):
        with pytest.raises(outl_fs.OutlError) as refusal:
            outl_fs.open_workspace(missing)
        assert refusal.value.code == "NO_WORKSPACE"
    outl_fs.init_workspace("garden").close()
    outl_fs.init_workspace("./~/odd").close()
    for word in ("garden", "~/odd"):
        with outl_fs.open_workspace(word) as workspace:
            assert workspace.root == tmp_path / word
