"""Marks: tell gpuprof what your program is doing. This is <gpuprof/mark.h> for Python.

`gpuprof run` puts this file on the path. A copy of it works too, and does nothing outside gpuprof.
"""

import contextlib
import ctypes
import importlib.machinery
import importlib.util
import os
import sys

__all__ = ["counter", "marked", "pause", "range_pop", "range_push", "resume"]


class _Marks(ctypes.Structure):
    """struct gpuprof_marks. The calls keep the GIL, so a mark lets no other thread in."""

    _fields_ = [
        ("range_push", ctypes.PYFUNCTYPE(None, ctypes.c_char_p)),
        ("range_pop", ctypes.PYFUNCTYPE(None)),
        ("counter", ctypes.PYFUNCTYPE(None, ctypes.c_char_p, ctypes.c_double)),
        ("set_paused", ctypes.PYFUNCTYPE(None, ctypes.c_int)),
    ]


def _find_marks() -> "_Marks | None":
    try:
        return _Marks.in_dll(ctypes.CDLL(os.environ["GPUPROF_RECORDER"]), "gpuprof_marks_v1")
    except (KeyError, OSError, ValueError):
        return None


_marks = _find_marks()


def _encoded(name: str) -> bytes:
    return str(name).encode(errors="replace")


def range_push(name: str) -> None:
    """Opens a range on this thread. Ranges nest."""
    if _marks:
        _marks.range_push(_encoded(name))


def range_pop() -> None:
    """Closes this thread's innermost range."""
    if _marks:
        _marks.range_pop()


class marked(contextlib.ContextDecorator):
    """A range around a `with` block, or around each call of the function that it decorates."""

    def __init__(self, name: str) -> None:
        if callable(name):
            raise TypeError('marked needs a name: write @marked("name")')
        self.name = name

    def __enter__(self) -> None:
        range_push(self.name)

    def __exit__(self, *error: object) -> None:
        range_pop()


def counter(name: str, value: float) -> None:
    """Records a sample of a counter of your own."""
    if _marks:
        _marks.counter(_encoded(name), float(value))


def pause() -> None:
    """Stops recording in this process. Pauses do not nest."""
    if _marks:
        _marks.set_paused(1)


def resume() -> None:
    """Starts recording again, or for the first time under `gpuprof run --paused`."""
    if _marks:
        _marks.set_paused(0)


def _give_way() -> None:
    """PYTHONPATH comes before site-packages, so this file would hide a namesake there."""
    folders = [os.path.realpath(folder) for folder in sys.path]
    here = os.path.realpath(os.path.dirname(__file__))
    while here in folders:
        del folders[0]
    spec = importlib.machinery.PathFinder.find_spec(__name__, folders)
    if spec and spec.origin and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


if __name__ == "gpuprof":
    _give_way()
