"""Plug-ins: Python files of the user's own, each with a kind of tokenizer or an architecture.

Whatever is saved holds only such a file's name. The name leads to code only once the user has said
where the file is: in a config, in GENOTOK_CODE or with `use_code`. The list is kept in that
variable, so that jobs and their workers inherit it.
"""

import ast
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from genotok.errors import InputError
from genotok.files import digest, visible_files

VARIABLE = "GENOTOK_CODE"


def is_plugin(name: str) -> bool:
    return name.endswith(".py")


def _named() -> dict[str, Path]:
    paths = map(Path, filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)))
    return {path.name: path.expanduser() for path in paths}


def use_code(*paths: Path | str) -> None:
    """Let saved tokenizers and models run these files. A file replaces any other of its name."""
    named = _named()
    for path in (Path(path).expanduser().absolute() for path in paths):
        if not path.is_file():
            raise InputError("no such file", path)
        if os.pathsep in str(path):
            raise InputError(f"the path of a Python file cannot hold {os.pathsep!r}", path)
        named[path.name] = path
    os.environ[VARIABLE] = os.pathsep.join(map(str, named.values()))


def located(name: str) -> Path:
    if (name := Path(name).name) not in (named := _named()):
        raise InputError(
            f"this needs the Python file {name!r}, and genotok runs none that you have not named. "
            f"If you trust it, set {VARIABLE}=path/to/{name}"
        )
    if not named[name].is_file():
        raise InputError(f"no such file, though {VARIABLE} names it", named[name])
    return named[name]


def imported(path: Path) -> ModuleType:
    return _run(path.absolute(), path.read_bytes())


@cache
def _run(path: Path, text: bytes) -> ModuleType:
    """From the text itself: cached bytecode can miss an edit that is made within a second."""
    module = ModuleType(f"genotok.own.{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    for value in vars(module).values():
        is_its_class = isinstance(value, type) and value.__module__ == module.__name__
        if is_its_class and hasattr(value, "encode_bases"):
            value.kind = path.name  # a tokenizer is saved under the name that restores it
    return module


def _code(path: Path) -> ast.Module:
    """A file less its comments, docstrings and layout."""
    tree = ast.parse(path.read_bytes(), path)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
    return tree


def file_digest(path: Path) -> str:
    return digest(ast.unparse(_code(path)))


def _imports(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        return [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and node.module else []


def module_in(folder: Path, name: str) -> list[Path]:
    """The files of a module or package, if the folder has one of that name."""
    found = (file for each in (f"{name}.py", name) for file in visible_files(folder / each))
    return [file for file in found if file.suffix == ".py" and file.is_file()]


def plugin_code(path: Path) -> dict[Path, str]:
    """Its code, and that of the modules beside it that it imports, however indirectly.

    Its DECLARATION is left out: what that decides reaches a run through its settings.
    """
    found, waiting = {}, [path]
    while waiting:
        tree = _code(file := waiting.pop())
        tree.body = [n for n in tree.body if not ast.unparse(n).startswith("DECLARATION = ")]
        found[file] = ast.unparse(tree)
        names = {name.partition(".")[0] for node in ast.walk(tree) for name in _imports(node)}
        for name in names - {"genotok", ""}:
            waiting += [each for each in module_in(path.parent, name) if each not in found]
    return found
