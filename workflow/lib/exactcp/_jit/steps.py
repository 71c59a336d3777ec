"""Compile a loop that another loop calls, a *step*, only as far as its caller needs.

Numba makes each compiled function ready for a call from Python: it wraps it, optimises it and turns it into machine
code. A caller then takes the function in and does the last two again, so a step that lies five calls deep is compiled
six times. Here a step stays LLVM's intermediate code, and the loop that Python calls is compiled once, as a whole.
"""

from functools import cached_property
from typing import Any, Self

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Unfinished(JITCodeLibrary):
    is_settled = False

    def _optimize_final_module(self) -> None:
        if self.is_settled:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Self:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Numba would note in the machine code where a function's Python objects lie. A step has neither."""


class _StepCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        # Sums that may be reordered get their order here, so that it is the same in every caller.
        self.state.library.is_settled = bool(self.state.flags.fastmath)
        return super().compile_extra(function)


class Kernel(CPUDispatcher):
    """A loop for Python to call. Compiled code that names it gets it as a step."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().__call__(*arguments, **keywords)
        except SystemError as error:
            # Numba runs Python code to hand back an array. A signal's handler may raise there, which numba overlooks.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt | SystemExit):
                raise cause from None
            raise

    @cached_property
    def _step(self) -> CPUDispatcher:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=_StepCompiler)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return types.Dispatcher(self._step)  # type: ignore[arg-type]
