"""The launchers that bring icpx into a build that CMake takes for C++."""
