"""Compile a loop that another loop calls, a *step*, only as far as its caller needs.

Numba makes each compiled function ready for a call from Python: it wraps it, optimises it and turns it into machine
code. A caller then takes the function in and does the last two again, so a step that lies five calls deep is compiled
six times. Here a step stays LLVM's intermediate code, and the loop that Python calls is compiled once, as a whole.
"""

from functools import cached_property
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_WRAPPER = "wrapper"  # numba's name for its module


class _Library(JITCodeLibrary):
    """One function's code. It is finished only if it has a *wrapper*, which unpacks the arguments of Python's calls."""

    has_wrapper = False
    is_settled = False

    def add_ir_module(self, module: Any) -> None:
        if module.name == _WRAPPER:
            self.has_wrapper = True
            # A wrapper gains nothing from being optimised, and LLVM would copy the whole loop into it.
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        if module.name != _WRAPPER:
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        if self.has_wrapper or self.is_settled:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self.has_wrapper:
            super()._finalize_final_module()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return super().get_pointer_to_function(name) if self.has_wrapper else 0

    @property
    def codegen(self) -> Any:
        return super().codegen if self.has_wrapper else self

    def set_env(self, name: str, environment: Any) -> None:
        """Numba would note in the machine code where a function's Python objects lie. A step has neither."""


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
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
        return CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=KernelCompiler)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return types.Dispatcher(self._step)  # type: ignore[arg-type]
