// Stands in for the kernels' PTX, and for CUDA itself: a block is a thread, and its threads are
// coroutines. That shows indexing and the protocol's logic, and nothing of a GPU's memory model.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "cuda/workspace.h"

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local

struct uint2 {
  uint32_t x, y;
};
struct uint4 {
  uint32_t x, y, z, w;
};
inline thread_local uint2 threadIdx, blockIdx, gridDim;

namespace emulation {

struct Block {
  static constexpr uint32_t kThreads = 512, kStack = 16384;
  const std::function<void()>& kernel;
  ucontext_t scheduler, threads[kThreads];
  char stacks[kThreads][kStack];
  bool ended[kThreads] = {};
  uint32_t running = kThreads, arrived = 0, barriers = 0;
  bool all = true, result = true;
  float lanes[kThreads];

  explicit Block(const std::function<void()>& function) : kernel(function) {}
};
inline thread_local Block* block;
// Of the launch that this thread's block is part of.
inline thread_local std::atomic<int>* halts;

inline void yield() { swapcontext(&block->threads[threadIdx.x], &block->scheduler); }

inline void run_block(uint32_t index, uint32_t blocks, const std::function<void()>& kernel) {
  const auto own = std::make_unique<Block>(kernel);
  block = own.get(), blockIdx.x = index, gridDim.x = blocks;
  for (uint32_t i = 0; i < Block::kThreads; ++i) {
    getcontext(&own->threads[i]);
    own->threads[i].uc_stack = {own->stacks[i], 0, Block::kStack};
    own->threads[i].uc_link = &own->scheduler;
    makecontext(
        &own->threads[i],
        [] { block->kernel(), block->ended[threadIdx.x] = true, --block->running; }, 0);
  }
  for (; own->running != 0; std::this_thread::yield()) {
    for (threadIdx.x = 0; threadIdx.x < Block::kThreads; ++threadIdx.x) {
      if (!own->ended[threadIdx.x]) swapcontext(&own->scheduler, &own->threads[threadIdx.x]);
    }
  }
}

// Returns whether the kernel halted.
inline bool launch(uint32_t blocks, const std::function<void()>& kernel) {
  std::atomic<int> count{0};
  std::vector<std::thread> threads;
  for (uint32_t i = 0; i < blocks; ++i) {
    threads.emplace_back([&, i] { halts = &count, run_block(i, blocks, kernel); });
  }
  for (std::thread& thread : threads) thread.join();
  return count != 0;
}

}  // namespace emulation

inline bool __syncthreads_and(bool value) {
  emulation::Block& block = *emulation::block;
  block.all = block.all && value;
  const uint32_t before = block.barriers;
  if (++block.arrived == block.kThreads) {
    block.result = block.all, block.all = true, block.arrived = 0, ++block.barriers;
  }
  while (block.barriers == before) emulation::yield();
  return block.result;
}

inline void __syncthreads() { __syncthreads_and(true); }

inline float __shfl_xor_sync(uint32_t, float value, int distance) {
  emulation::block->lanes[threadIdx.x] = value;
  __syncthreads();
  value = emulation::block->lanes[threadIdx.x ^ distance];
  __syncthreads();
  return value;
}

inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline uint64_t atomicAdd(unsigned long long* to, uint64_t x) {
  return __atomic_fetch_add(to, x, __ATOMIC_SEQ_CST);
}
inline uint32_t atomicExch(uint32_t* to, uint32_t x) {
  return __atomic_exchange_n(to, x, __ATOMIC_SEQ_CST);
}
inline float __uint_as_float(uint32_t x) { return opbuilder::bit_cast<float>(x); }
inline uint32_t __float_as_uint(float x) { return opbuilder::bit_cast<uint32_t>(x); }

namespace opbuilder::allreduce {

inline Packet load_relaxed(const Packet* from) {
  const volatile uint64_t* const words = from->words;
  return {{words[0], words[1]}};
}

inline void store_relaxed(Packet* to, Packet packet) {
  for (const int i : {1, 0}) static_cast<volatile uint64_t*>(to->words)[i] = packet.words[i];
}

inline void halt() { ++*emulation::halts; }

// Only waits ask for the time, so this is where the block's other threads get their turn.
inline uint64_t nanoseconds() {
  emulation::yield();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace opbuilder::allreduce
