// The instructions that have no name in CUDA C++.
//
// The memory model treats a volatile access as a relaxed one at system scope, and a vector of two
// as two accesses. Unlike .relaxed.sys, it also compiles for GPUs from before Volta.
#pragma once

#include "cuda/workspace.h"

// halt() is an assertion that a release build needs too. Last, since another include may undo it.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include <cassert>
#pragma pop_macro("NDEBUG")

namespace opbuilder::allreduce {

__device__ __forceinline__ Packet load_relaxed(const Packet* from) {
  Packet packet;
  asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(packet.words[0]), "=l"(packet.words[1])
               : "l"(from)
               : "memory");
  return packet;
}

__device__ __forceinline__ void store_relaxed(Packet* to, Packet packet) {
  asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(packet.words[0]),
               "l"(packet.words[1])
               : "memory");
}

__device__ __forceinline__ uint64_t nanoseconds() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// Fails the process's CUDA context: nothing that is queued runs, and every wait for it raises.
__device__ __forceinline__ void halt() {
  assert(!"OpBuilder: an all-reduce failed. Communicator.synchronize() names the rank and why");
}

}  // namespace opbuilder::allreduce
