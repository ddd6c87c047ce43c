"""Assembly for x86-64: the assembler, and the scalar kernels of the adx back end."""
