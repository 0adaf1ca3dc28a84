"""The kernels that have a natural array form, in JAX. Each takes the arguments of its namesake in C or C++."""

from . import fresh, gradbench, tuned

FORMS = vars(gradbench) | vars(tuned) | vars(fresh)
