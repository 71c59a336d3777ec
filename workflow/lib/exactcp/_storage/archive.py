"""The file that `save` writes: a ZIP archive of `model.json`, and of the members that this names.

Those are arrays, pickles and, for a model of the command, the JSON record of its table.

Nothing is compressed, so no member can unpack to more than it takes in the file, and ZIP's checksums find damage. In
the JSON, numbers, text, lists and null stand for themselves. Any other value is an object with a "kind".
"""

import io
import json
import pickle
from typing import IO, Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from exactcp._checks import warn
from exactcp._estimators.source import Source
from exactcp._storage.improvements import improved_since
from exactcp._storage.records import from_record, kind_of, record_of
from exactcp._storage.sources import restored_source, source_record
from exactcp._version import VERSION

FORMAT = 2
PICKLE_RISK = (
    "Opening a pickle can run any code on your computer. If you trust where the file came from, pass allow_pickle=True."
)
_INDEX = "model.json"
_PLAIN = (type(None), bool, int, float, str)
_LABELS = (*_PLAIN, np.generic, pd.Interval)
_RAW_KINDS = "biufSUMm"
_PICKLE_PROTOCOL = 5


def write(model: Any, file: IO[bytes], allow_pickle: bool) -> list[str]:
    """Write the archive, and return the names of what had to be pickled."""
    with ZipFile(file, "w") as archive:
        writer = _Writer(archive, allow_pickle)
        index = {"format": FORMAT, "written_by": f"exactcp {VERSION}", "model": writer.entry(model)}
        archive.writestr(ZipInfo(_INDEX), json.dumps(index))
    return list(dict.fromkeys(writer.pickled))


def read(file: IO[bytes], name: str, allow_pickle: bool) -> Any:
    try:
        size = file.seek(0, io.SEEK_END)
        with ZipFile(file) as archive:
            members = archive.infolist()
            if any(m.compress_type != ZIP_STORED for m in members) or sum(m.file_size for m in members) > size:
                raise ValueError("it is compressed, or claims to hold more than its size")
            index = json.loads(archive.read(_INDEX))
            if index["format"] > FORMAT:
                raise _Refusal(
                    f"{name} has format {index['format']}, from {index.get('written_by')}, and this version reads "
                    f"up to format {FORMAT}. Upgrade exactcp."
                )
            reader = _Reader(archive, name, allow_pickle)
            model, changes = reader.value(index["model"]), improved_since(index["written_by"], reader.ours)
    except _Refusal as refusal:
        raise ValueError(str(refusal)) from refusal.__cause__
    except (BadZipFile, EOFError, OSError, RuntimeError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is damaged, or was not written by exactcp.save: {error}") from error
    if changes:
        warn(
            f"{name} was saved by {index['written_by']}. It opens whole, but answers as exactcp {VERSION} does: "
            f"{'; '.join(changes)}. Save it again to end this warning."
        )
    return model


class _Refusal(Exception):
    """The file is sound, but cannot be opened here."""


class _Writer:
    def __init__(self, archive: ZipFile, allow_pickle: bool) -> None:
        self.archive, self.allow_pickle = archive, allow_pickle
        self.pickled: list[str] = []

    def entry(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if type(value) is list:
            return [self.entry(item) for item in value]
        if type(value) is tuple:
            return {"kind": "tuple", "items": self.entry(list(value))}
        if type(value) is dict:
            return {"kind": "dict", "items": [[self.entry(key), self.entry(item)] for key, item in value.items()]}
        if type(value) is np.ndarray and value.dtype.kind in _RAW_KINDS:
            data = self._member(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return {"kind": "array", "dtype": value.dtype.str, "shape": value.shape, "member": data}
        if type(value) is np.ndarray and all(isinstance(item, _LABELS) for item in value.flat):
            return {"kind": "objects", "shape": value.shape, "items": self.entry(_items(value))}
        if isinstance(value, np.generic) and value.dtype.kind in _RAW_KINDS:
            return {"kind": "scalar", "array": self.entry(np.array([value]))}
        if type(value) is pd.Interval:
            return {"kind": "interval", "ends": self.entry([value.left, value.right]), "closed": value.closed}
        if type(value) is pd.DataFrame and _is_plain_frame(value):
            columns = [column.to_numpy() for _, column in value.items()]
            return {"kind": "frame", "names": self.entry(value.columns.tolist()), "columns": self.entry(columns)}
        if type(value) is np.random.RandomState:
            return {"kind": "random state", "state": self.entry(value.get_state(legacy=False))}
        if type(value) is Source:
            return {"kind": "source", "member": self._member(json.dumps(self.entry(source_record(value))), ".json")}
        if kind := kind_of(value):
            return {"kind": kind, "fields": {name: self.entry(field) for name, field in record_of(value).items()}}
        return self._pickle(value)

    def _member(self, data: Any, suffix: str = "") -> str:
        name = f"{len(self.archive.filelist)}{suffix}"
        self.archive.writestr(ZipInfo(name), data)
        return name

    def _pickle(self, value: Any) -> dict[str, Any]:
        name = getattr(value, "__qualname__", type(value).__qualname__)
        if type(value) is np.ndarray and value.dtype == object:
            name = f"an array of {next(type(item).__name__ for item in value.flat if not isinstance(item, _LABELS))}"
        if not self.allow_pickle:
            raise ValueError(f"{name} can only be stored as a pickle, but allow_pickle is False.")
        self.pickled.append(name)
        pickler = _PicklerOfOthers(buffer := io.BytesIO(), _PICKLE_PROTOCOL)
        try:
            pickler.dump(value)
        except Exception as error:
            raise ValueError(
                f"{name} cannot be stored: {error}. Define functions and classes by name, at the top of a module. "
                "For a model that cannot be pickled, pass such a function that calls it."
            ) from error
        ours = [self.entry(part) for _, part in pickler.ours.values()]
        return {"kind": "pickle", "of": name, "ours": ours, "member": self._member(buffer.getbuffer())}


def _items(array: np.ndarray) -> list[Any]:
    return [item.item() if isinstance(item, np.str_) else item for item in array.flat]


def _is_plain_frame(frame: pd.DataFrame) -> bool:
    is_numbers = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes)
    return is_numbers and frame.index.equals(pd.RangeIndex(len(frame))) and frame.columns.nlevels == 1


class _PicklerOfOthers(pickle.Pickler):
    """Leaves out our own objects, such as the last step of a pipeline, so that they are stored in the lasting way."""

    def __init__(self, file: IO[bytes], protocol: int) -> None:
        super().__init__(file, protocol)
        self.ours: dict[int, tuple[int, Any]] = {}

    def persistent_id(self, obj: Any) -> int | None:
        return self.ours.setdefault(id(obj), (len(self.ours), obj))[0] if kind_of(obj) else None


class _UnpicklerOfOthers(pickle.Unpickler):
    def __init__(self, file: IO[bytes], ours: list[Any]) -> None:
        super().__init__(file)
        self.ours = ours

    def persistent_load(self, pid: int) -> Any:
        return self.ours[pid]


class _Reader:
    def __init__(self, archive: ZipFile, name: str, allow_pickle: bool) -> None:
        self.archive, self.name, self.allow_pickle = archive, name, allow_pickle
        self.unread = set(archive.namelist())
        self.ours: list[Any] = []  # every estimator, monitor and measure that was read

    def value(self, entry: Any) -> Any:
        match entry:
            case list():
                return [self.value(item) for item in entry]
            case {"kind": "tuple", "items": items}:
                return tuple(self.value(items))
            case {"kind": "dict", "items": items}:
                return dict(self.value(items))
            case {"kind": "array", "dtype": dtype, "shape": shape, "member": member}:
                array = np.frombuffer(self._member(member), np.dtype(str(dtype))).reshape(shape)
                return array.astype(array.dtype.newbyteorder("="))
            case {"kind": "objects", "shape": shape, "items": items}:
                return np.array(self.value(items), dtype=object).reshape(shape)
            case {"kind": "scalar", "array": array}:
                return self.value(array)[0]
            case {"kind": "interval", "ends": [left, right], "closed": closed}:
                return pd.Interval(self.value(left), self.value(right), closed)
            case {"kind": "frame", "names": names, "columns": columns}:
                return pd.DataFrame(dict(enumerate(self.value(columns)))).set_axis(self.value(names), axis=1)
            case {"kind": "random state", "state": state}:
                return _random_state(self.value(state))
            case {"kind": "source", "member": member}:
                return restored_source(self.value(json.loads(self._member(member))))
            case {"kind": "pickle"}:
                return self._unpickle(entry)
            case {"kind": kind, "fields": fields}:
                self.ours.append(from_record(kind, {name: self.value(field) for name, field in fields.items()}))
                return self.ours[-1]
            case dict():
                raise ValueError(f"an entry of the kind {entry.get('kind')!r} cannot be read")
        return entry

    def _member(self, name: str) -> bytes:
        # Each is read once, so that memory stays in proportion to the file.
        self.unread.remove(name)
        return self.archive.read(name)

    def _unpickle(self, entry: dict[str, Any]) -> Any:
        if not self.allow_pickle:
            raise _Refusal(f"{self.name} holds a pickle of {entry['of']}. {PICKLE_RISK}")
        unpickler = _UnpicklerOfOthers(io.BytesIO(self._member(entry["member"])), self.value(entry["ours"]))
        try:
            return unpickler.load()
        except Exception as error:
            raise _Refusal(f"{self.name} holds a pickle of {entry['of']}, which does not load here: {error}") from error


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generators = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    random = np.random.RandomState(generators[state["bit_generator"]]())
    random.set_state(state)
    return random
