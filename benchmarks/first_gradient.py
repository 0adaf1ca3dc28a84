"""Prints the seconds that a new process takes to import ribozyme, load the named kernel and take a gradient."""

import sys
import time


def main(name: str) -> None:
    start = time.perf_counter()
    from problems import PROBLEMS  # and so NumPy

    import ribozyme as rz

    importing = time.perf_counter() - start
    problem = PROBLEMS[name]
    arguments = problem.arguments("small")
    start = time.perf_counter()
    rz.grad(rz.load(str(problem.source))[name], wrt=problem.wrt)(*arguments.values())
    print(importing + time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1])
