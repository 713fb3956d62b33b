"""The JIT loader: request -> store (a hit, or a build through CMake) -> importing."""
