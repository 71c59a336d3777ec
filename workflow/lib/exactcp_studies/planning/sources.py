"""Follow imports through the source of our two packages, without running it."""

import ast
from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256
from pathlib import Path

_PACKAGES = ("exactcp", "exactcp_studies")
# These only pass names on. Whoever imports a name from one depends on the name's own module, and not on the rest.
_GATEWAYS = ("__init__.py", "_hooks.py")


class Sources:
    """The packages in the folder `lib`."""

    def __init__(self, lib: Path) -> None:
        self.lib = lib
        self._trees: dict[Path, ast.Module] = {}
        self._nodes: dict[Path, list[ast.AST]] = {}
        self._listings: dict[Path, dict[str, Path]] = {}
        self._uses: dict[Path, set[Path]] = {}

    def tree(self, path: Path) -> ast.Module:
        if path not in self._trees:
            self._trees[path] = ast.parse(path.read_bytes(), path)
        return self._trees[path]

    def _imports_and_constants(self, path: Path) -> list[ast.AST]:
        if path not in self._nodes:
            kinds = ast.Import, ast.ImportFrom, ast.Constant
            self._nodes[path] = [node for node in ast.walk(self.tree(path)) if isinstance(node, kinds)]
        return self._nodes[path]

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            self._listings[folder] = {path.name: path for path in folder.iterdir()} if folder.is_dir() else {}
        return self._listings[folder]

    def file_of(self, module: str) -> Path | None:
        """Return the file of one of our modules, and None for any other name."""
        if module.partition(".")[0] not in _PACKAGES:
            return None
        base = self.lib.joinpath(*module.split("."))
        # By listing, since on macOS `KNN.py` would be found under the name `knn.py`.
        if self._listing(base.parent).keys().isdisjoint([base.name, f"{base.name}.py"]):
            return None
        return next(filter(Path.is_file, [base / "__init__.py", base.with_suffix(".py")]), None)

    def imports(self, path: Path) -> Iterator[tuple[str, str | None, str]]:
        """Yield the module, the name taken from it if any, and the name that it gets, of each import in a file."""
        for node in self._imports_and_constants(path):
            if isinstance(node, ast.Import):
                yield from ((alias.name, None, alias.asname or alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                package = path.parents[node.level - 1].relative_to(self.lib).parts if node.level else ()
                module = ".".join(filter(None, [*package, node.module]))
                yield from ((module, alias.name, alias.asname or alias.name) for alias in node.names)

    def home_of(self, module: str, name: str | None) -> Path | None:
        """Return the file that `from module import name` draws on."""
        path = self.file_of(module)
        if path is None or name is None or path.name not in _GATEWAYS:
            return path
        for source, original, local in self.imports(path):
            if local == name and source != module:
                return self.home_of(source, original)
        return self.file_of(f"{module}.{name}") or path

    def uses(self, path: Path) -> set[Path]:
        """Return the modules that a file imports, and the data files beside it that it names."""
        if path.suffix != ".py":
            return set()
        if path not in self._uses:
            homes = (self.home_of(module, name) for module, name, _ in self.imports(path))
            texts = {node.value for node in self._imports_and_constants(path) if isinstance(node, ast.Constant)}
            data = {file for name, file in self._listing(path.parent).items() if name in texts and file.is_file()}
            self._uses[path] = {*filter(None, homes), *data}
        return self._uses[path]

    def reached_from(self, start: Path, avoiding: Collection[Path] = ()) -> set[Path]:
        """Return a file and all that it uses, however indirectly, but for what lies behind the files to avoid."""
        reached, pending = {start}, [start]
        while pending:
            found = self.uses(pending.pop()).difference(reached, avoiding)
            reached |= found
            pending += found
        return reached


def checksum(paths: Iterable[Path]) -> str:
    """Return a short digest of the files' contents, which is the same wherever they lie."""
    return sha256(b"".join(sorted(sha256(path.read_bytes()).digest() for path in paths))).hexdigest()[:16]
