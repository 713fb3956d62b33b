// Several neighbouring elements in one wide access, for device code.
#pragma once

#include <cuda_fp16.h>
#ifndef USE_ROCM
#include <cuda_bf16.h>
#endif

#include "formats.h"

namespace opbuilder {

// Four elements of any type but kFloat64, or eight of a 16-bit one, as they lie in memory.
// Loading and converting are apart, so that a thread can start all its loads before it waits.
template <int kWidth>
struct Pack {
  static_assert(kWidth == 4 || kWidth == 8);
  uint32_t words[4];

  static __device__ __forceinline__ bool is_aligned(const void* base, DType type) {
    return reinterpret_cast<uintptr_t>(base) % (is_16_bit(type) ? 2 * kWidth : 16) == 0;
  }

  __device__ __forceinline__ void load(const void* base, DType type, uint64_t i) {
    if (is_16_bit(type) && kWidth == 4) {
      const uint2 bits = static_cast<const uint2*>(base)[i / kWidth];
      words[0] = bits.x, words[1] = bits.y;
    } else {
      const uint4 bits = static_cast<const uint4*>(base)[i / kWidth];
      words[0] = bits.x, words[1] = bits.y, words[2] = bits.z, words[3] = bits.w;
    }
  }

  __device__ __forceinline__ void store(void* base, DType type, uint64_t i) const {
    if (is_16_bit(type) && kWidth == 4) {
      static_cast<uint2*>(base)[i / kWidth] = {words[0], words[1]};
    } else {
      static_cast<uint4*>(base)[i / kWidth] = {words[0], words[1], words[2], words[3]};
    }
  }

  __device__ __forceinline__ float get(DType type, int lane) const {
    if (kWidth == 4 && !is_16_bit(type)) return __uint_as_float(words[lane % 4]);
    const uint32_t pair = words[lane / 2];
    if (type == DType::kBFloat16) return __uint_as_float(lane % 2 ? pair & 0xffff0000 : pair << 16);
    return __half2float(__ushort_as_half(lane % 2 ? pair >> 16 : pair & 0xffff));
  }

  // Sets an even lane and the next, which one instruction converts.
  __device__ __forceinline__ void set(DType type, int lane, float first, float second) {
    if (kWidth == 4 && !is_16_bit(type)) {
      words[lane % 4] = __float_as_uint(first);
      words[lane % 4 + 1] = __float_as_uint(second);
    } else if (type == DType::kBFloat16) {
#ifdef USE_ROCM
      // Older releases have no such function.
      words[lane / 2] = to_16_bits(first, type) | uint32_t{to_16_bits(second, type)} << 16;
#else
      words[lane / 2] = bit_cast<uint32_t>(__floats2bfloat162_rn(first, second));
#endif
    } else {
      words[lane / 2] = bit_cast<uint32_t>(__floats2half2_rn(first, second));
    }
  }
};

}  // namespace opbuilder
