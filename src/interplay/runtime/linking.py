"""Compile a helper only as far as the kernels that call it need.

Numba optimises each function and makes its machine code, and then does both again in every caller,
which links in a copy. For helpers nested three deep, that is over half of the time.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Keep the functions as they are for the callers, and have LLVM emit none of them here."""
        self._shared_module = self._final_module.clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                if function.linkage == function.linkage.external:
                    self._shared_module.get_function(function.name).linkage = "linkonce_odr"
                function.linkage = "available_externally"


class HelperCompiler(Compiler):
    """The pipeline of a function that Python never calls."""

    def compile_extra(self, func: Any) -> Any:
        """Compile into a library that exists only to be linked."""
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
