#pragma once

#include <unistd.h>

#include <cstdint>
#include <random>

namespace opbuilder::allreduce {

// Tells the processes of a host apart. Containers repeat numbers, and a fork repeats the rest.
inline uint64_t this_process() {
  static const uint64_t token = uint64_t{std::random_device{}()} << 32 | std::random_device{}();
  return token + getpid();
}

}  // namespace opbuilder::allreduce
