// Stands in for CUDA's header.
#pragma once

#include "formats.h"

inline uint16_t __ushort_as_half(uint16_t bits) { return bits; }
inline float __half2float(uint16_t bits) {
  return opbuilder::from_16_bits(bits, opbuilder::DType::kFloat16);
}

inline uint32_t __floats2half2_rn(float low, float high) {
  constexpr auto kType = opbuilder::DType::kFloat16;
  return opbuilder::to_16_bits(low, kType) | uint32_t{opbuilder::to_16_bits(high, kType)} << 16;
}
