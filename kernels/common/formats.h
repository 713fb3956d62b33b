// Floating-point formats and rounding, for host and device code.
//
// A type V is float or a vector of floats, and U is the unsigned integer type of the same shape.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define OPBUILDER_INLINE __host__ __device__ __forceinline__
#else
#define OPBUILDER_INLINE inline __attribute__((always_inline))
#endif

namespace opbuilder {

enum class DType : uint8_t { kNone, kBFloat16, kFloat16, kFloat32, kFloat64 };

OPBUILDER_INLINE constexpr bool is_16_bit(DType type) {
  return type == DType::kBFloat16 || type == DType::kFloat16;
}

OPBUILDER_INLINE constexpr int size_of(DType type) {
  return is_16_bit(type) ? 2 : type == DType::kFloat32 ? 4 : 8;
}

template <class To, class From>
OPBUILDER_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kExponentBits = 0x7f800000;
constexpr float kSmallestNormalFloat16 = 0x1p-14F;

// The upper half of the result is the nearest bfloat16, with ties to even.
template <class U, class V>
OPBUILDER_INLINE U bfloat16_in_upper_half(V x) {
  const U bits = bit_cast<U>(x);
  return x != x ? ~U{} : bits + 0x7fff + (bits >> 16 & 1);
}

// The nearest value that a 16-bit type can hold.
template <class U, class V>
OPBUILDER_INLINE V round_nearest(V x, DType type) {
  if (type == DType::kBFloat16) return bit_cast<V>(bfloat16_in_upper_half<U>(x) & 0xffff0000);
  const U bits = bit_cast<U>(x);
  const V size = bit_cast<V>(bits & ~kSignBit);
  // Adding a number 2^13 times as large pushes out the bits that float16 lacks.
  const V normal = size > kSmallestNormalFloat16 ? size : V{} + kSmallestNormalFloat16;
  const V large = bit_cast<V>(bit_cast<U>(normal) & kExponentBits) * 0x1p13F;
  const U rounded = size >= 65520.0F ? U{} + kExponentBits : bit_cast<U>(size + large - large);
  return bit_cast<V>(rounded | (bits & kSignBit));
}

// One of the two nearest values of a 16-bit type, such that the mean is x. Uses 16 bits of noise.
template <class U, class V>
OPBUILDER_INLINE V round_stochastically(V x, DType type, U noise) {
  const U bits = bit_cast<U>(x);
  if (type == DType::kBFloat16) {
    return x != x ? x : bit_cast<V>((bits + (noise & 0xffff)) & 0xffff0000);
  }
  // Subnormal numbers have the spacing of the smallest normal ones, so round them among those.
  const V size = bit_cast<V>(bits & ~kSignBit);
  const V shift = size < kSmallestNormalFloat16 ? V{} + kSmallestNormalFloat16 : V{};
  const V rounded = bit_cast<V>((bit_cast<U>(size + shift) + (noise & 0x1fff)) & 0xffffe000);
  return x != x ? x : bit_cast<V>(bit_cast<U>(rounded - shift) | (bits & kSignBit));
}

OPBUILDER_INLINE float from_16_bits(uint32_t bits, DType type) {
  if (type == DType::kBFloat16) return bit_cast<float>(bits << 16);
  const uint32_t size = bits & 0x7fff;
  const uint32_t wide = size >= 0x7c00  ? size << 13 | kExponentBits
                        : size >= 0x400 ? (size << 13) + (112 << 23)
                                        : bit_cast<uint32_t>(static_cast<float>(size) * 0x1p-24F);
  return bit_cast<float>(wide | (bits & 0x8000) << 16);
}

OPBUILDER_INLINE uint16_t to_16_bits(float x, DType type) {
  if (type == DType::kBFloat16) return bfloat16_in_upper_half<uint32_t>(x) >> 16;
  const auto bits = bit_cast<uint32_t>(round_nearest<uint32_t>(x, type));
  const uint32_t wide = bits & ~kSignBit;
  const auto size = bit_cast<float>(wide);
  const uint32_t narrow = wide > kExponentBits             ? 0x7e00
                          : wide == kExponentBits          ? 0x7c00
                          : size >= kSmallestNormalFloat16 ? (wide - (112 << 23)) >> 13
                                                           : static_cast<uint32_t>(size * 0x1p24F);
  return narrow | (bits >> 16 & 0x8000);
}

// Real is float or double. Only double can stand for kFloat64.
template <class Real>
OPBUILDER_INLINE Real load_one(const void* base, DType type, int64_t i) {
  if (is_16_bit(type)) return from_16_bits(static_cast<const uint16_t*>(base)[i], type);
  if constexpr (sizeof(Real) == sizeof(double)) {
    if (type == DType::kFloat64) return static_cast<const double*>(base)[i];
  }
  return static_cast<const float*>(base)[i];
}

template <class Real>
OPBUILDER_INLINE void store_one(void* base, DType type, int64_t i, Real x) {
  if (is_16_bit(type)) {
    static_cast<uint16_t*>(base)[i] = to_16_bits(static_cast<float>(x), type);
  } else if (sizeof(Real) == sizeof(double) && type == DType::kFloat64) {
    static_cast<double*>(base)[i] = x;
  } else {
    static_cast<float*>(base)[i] = static_cast<float>(x);
  }
}

}  // namespace opbuilder
