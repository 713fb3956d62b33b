// Many tensors in one launch. Their table is a kernel argument, which a CUDA graph keeps by value.
#pragma once

#include <cuda_runtime.h>

#include <climits>
#include <cstdint>

#if !defined(__grid_constant__) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700)
#define OPBUILDER_GRID_CONSTANT
#else
#define OPBUILDER_GRID_CONSTANT __grid_constant__
#endif

namespace opbuilder::adam {

// Arguments may pass 4 KiB from CUDA 12.1 on, but only CUDA 13 rules out the GPUs and drivers
// that cannot take them. The rest of the room is for the kernel's other arguments.
#if CUDART_VERSION >= 13000
constexpr int kTableBytes = 16000;
// A launch takes longer the larger its arguments are, so this pays only where it saves launches.
constexpr int kLargeTableBytes = 32000;
#else
constexpr int kTableBytes = 3840;
constexpr int kLargeTableBytes = kTableBytes;
#endif

// Tensors are cut into chunks of kChunk elements, which are numbered through the whole table.
template <class Entry, int kChunk, int kBytes = kTableBytes>
struct Table {
  static constexpr int kCapacity = kBytes / (sizeof(Entry) + sizeof(int));

  int count = 0;
  unsigned chunks = 0;
  unsigned first_chunk[kCapacity];
  Entry entries[kCapacity];

  // Whether there was room. An empty table has room for any tensor that fits in memory.
  bool add(const Entry& entry) {
    const int64_t more = (entry.size + kChunk - 1) / kChunk;
    if (count == kCapacity || chunks + more > INT_MAX / 2) return false;
    if (more == 0) return true;
    first_chunk[count] = chunks;
    entries[count++] = entry;
    chunks += static_cast<unsigned>(more);
    return true;
  }

  void clear() { count = 0, chunks = 0; }

  // The entry that holds a chunk. Sets begin to the chunk's first element there.
  __device__ const Entry& find(unsigned chunk, int64_t& begin) const {
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (first_chunk[middle] <= chunk ? low : high) = middle;
    }
    begin = int64_t{chunk - first_chunk[low]} * kChunk;
    return entries[low];
  }
};

}  // namespace opbuilder::adam
