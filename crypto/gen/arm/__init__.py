"""Assembly for Arm64: the assembler, and the scalar kernels of the aarch64 back end."""
