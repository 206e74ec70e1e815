"""What Numba is taught, to turn the runtime into LLVM's code. Only the process that compiles it imports this."""
