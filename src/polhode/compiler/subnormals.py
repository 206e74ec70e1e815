"""The time loop rounds numbers below 1e-308 to zero, since Intel's processors take 100 times as long on them.

They arise wherever a motion dies away, in time or along a chain. Users' Python runs in the usual mode.
"""

import platform

_BIT = 0x8000  # In the x86 control register. Other processors need none.
FLUSH = _BIT if platform.machine().lower() in ("x86_64", "amd64") else 0

_SET_MODE = """
  store i32 %{}, ptr %mode
  call void @llvm.x86.sse.ldmxcsr(ptr %mode)"""
_LEAVE = f"""
  %mode = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %mode)
  %before = load i32, ptr %mode
  %usual = and i32 %before, {~FLUSH}{_SET_MODE.format("usual")}"""
_DECLARATIONS = "declare void @llvm.x86.sse.ldmxcsr(ptr)\ndeclare void @llvm.x86.sse.stmxcsr(ptr)"

CALL_BACK = f"""
define internal double @call_back(ptr %function, ptr %arguments) {{{_LEAVE if FLUSH else ""}
  %result = call double %function(ptr %arguments){_SET_MODE.format("before") if FLUSH else ""}
  ret double %result
}}
{_DECLARATIONS if FLUSH else ""}
"""


def flush_function(triple: str) -> str:
    """It says whether this thread rounds them to zero, and gives what held before."""
    if not triple.startswith("x86_64"):
        return "define i1 @flush_subnormals(i1 %wanted) {\n  ret i1 %wanted\n}"
    return f"""
define i1 @flush_subnormals(i1 %wanted) {{
  %mode = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %mode)
  %before = load i32, ptr %mode
  %on = or i32 %before, {_BIT}
  %off = and i32 %before, {~_BIT}
  %after = select i1 %wanted, i32 %on, i32 %off{_SET_MODE.format("after")}
  %held = icmp eq i32 %before, %on
  ret i1 %held
}}
{_DECLARATIONS}
"""
