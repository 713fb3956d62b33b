// Stands in for CUDA's header.
#pragma once

#include "formats.h"

inline uint32_t __floats2bfloat162_rn(float low, float high) {
  constexpr auto kType = opbuilder::DType::kBFloat16;
  return opbuilder::to_16_bits(low, kType) | uint32_t{opbuilder::to_16_bits(high, kType)} << 16;
}
