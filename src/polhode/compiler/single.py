"""One call of a kernel from Python, as a built-in function. ctypes takes ten times as long to pass the arrays.

It reads NumPy's arrays as its C interface lays them out, after Python's head of an object.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from polhode.compiler.kernel import kernel_of_text
from polhode.symbolic.scalar import Array

_HEAD = object.__basicsize__
_FIELDS = {"type": -8, "data": 0, "axes": 8, "shape": 16, "dtype": 40, "flags": 48}
_PLAIN = 0x101  # Contiguous and aligned.
_FAST_CALL = 0x80


class _Definition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _field(name: str, kind: str) -> str:
    place = f"%{name}.at = getelementptr i8, ptr %array, i64 {_HEAD + _FIELDS[name]}"
    return f"{place}\n  %{name} = load {kind}, ptr %{name}.at"


def _text() -> str:
    """Its `self` is an array of floats, whose type and dtype the others must have."""
    arguments = "\n  ".join(
        f"%at{k} = getelementptr ptr, ptr %arguments, i64 {k}\n  %given{k} = load ptr, ptr %at{k}"
        for k in range(6)
    )
    vectors = "\n  ".join(
        f"%data{k} = call ptr @numbers(ptr %given{k}, ptr %self, i64 {length})\n  %has{k} = icmp ne ptr %data{k}, null"
        for k, length in ((2, "%size"), (3, "%count"), (4, "%count"), (5, "%count"))
    )
    return f"""
declare i64 @PyLong_AsLongLong(ptr)
declare ptr @PyBool_FromLong(i64)

define internal ptr @type_of(ptr %array) {{
  {_field("type", "ptr")}
  ret ptr %type
}}
define internal ptr @dtype_of(ptr %array) {{
  {_field("dtype", "ptr")}
  ret ptr %dtype
}}
define internal i64 @length_of(ptr %array) {{
  {_field("shape", "ptr")}
  %length = load i64, ptr %shape
  ret i64 %length
}}
define internal ptr @numbers(ptr %array, ptr %like, i64 %wanted) {{
  %type = call ptr @type_of(ptr %array)
  %usual = call ptr @type_of(ptr %like)
  %is_array = icmp eq ptr %type, %usual
  br i1 %is_array, label %kind, label %none
kind:
  %dtype = call ptr @dtype_of(ptr %array)
  %floats = call ptr @dtype_of(ptr %like)
  {_field("axes", "i32")}
  {_field("flags", "i32")}
  %plain = and i32 %flags, {_PLAIN}
  %is_plain = icmp eq i32 %plain, {_PLAIN}
  %is_vector = icmp eq i32 %axes, 1
  %is_float = icmp eq ptr %dtype, %floats
  %both = and i1 %is_plain, %is_vector
  %all = and i1 %both, %is_float
  br i1 %all, label %size, label %none
size:
  %length = call i64 @length_of(ptr %array)
  %fits = icmp eq i64 %length, %wanted
  {_field("data", "ptr")}
  %found = select i1 %fits, ptr %data, ptr null
  ret ptr %found
none:
  ret ptr null
}}
define ptr @kernel(ptr %self, ptr %arguments, i64 %given) {{
start:
  {arguments}
  %address = call i64 @PyLong_AsLongLong(ptr %given0)
  %size = call i64 @PyLong_AsLongLong(ptr %given1)
  %count = call i64 @length_of(ptr %given5)
  {vectors}
  %first = and i1 %has2, %has3
  %second = and i1 %has4, %has5
  %fit = and i1 %first, %second
  br i1 %fit, label %call, label %end
call:
  %function = inttoptr i64 %address to ptr
  call void %function(i64 1, ptr %data2, ptr %data3, ptr %data4, ptr %data5)
  br label %next
next:
  %i = phi i64 [0, %call], [%later, %look]
  %is_done = icmp eq i64 %i, %count
  br i1 %is_done, label %end, label %look
look:
  %place = getelementptr double, ptr %data5, i64 %i
  %value = load double, ptr %place
  %nothing = fsub double %value, %value
  %is_finite = fcmp oeq double %nothing, 0.0
  %later = add i64 %i, 1
  br i1 %is_finite, label %next, label %end
end:
  %verdict = phi i64 [0, %start], [1, %next], [0, %look]
  %result = call ptr @PyBool_FromLong(i64 %verdict)
  ret ptr %result
}}
"""


_definition = _Definition(b"single_call", None, _FAST_CALL, None)


@cache
def single_call() -> Callable[[int, int, object, object, object, Array], bool]:
    """`f(address, size, q, v, third, out)`. It is false unless the last four are contiguous vectors of floats, of the
    lengths `size` and then that of `out`; and false for a result that is not finite.
    """
    import llvmlite.binding as llvm

    for name in ("PyLong_AsLongLong", "PyBool_FromLong"):
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    _definition.code = kernel_of_text(f"single call {_HEAD}", _text).address
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    return make(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(_definition), np.zeros(1), None)
