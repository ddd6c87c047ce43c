"""Kernels that hold one field element in each lane of a vector, and the representations of their limbs."""
