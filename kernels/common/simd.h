// One register of floats, for a source that is compiled with ISAS. Arithmetic, comparisons and ?:
// are the compiler's own, so a template can serve both Floats and float.
#pragma once

#include <cmath>

#include "formats.h"

#if defined(__AVX2__) && !defined(OPBUILDER_ISA_SCALAR)
#include <immintrin.h>
#elif defined(__aarch64__) && !defined(OPBUILDER_ISA_SCALAR)
#include <arm_neon.h>
#endif

namespace opbuilder::OPBUILDER_ISA::simd {

// The compiler's macros, and not the set's name, so that native gets the widest that it has.
#if defined(__AVX512BW__) && !defined(OPBUILDER_ISA_SCALAR) && !defined(OPBUILDER_ISA_AVX2)

using Floats = float __attribute__((vector_size(64)));
using Words = uint32_t __attribute__((vector_size(64)));

// The masked forms, since the plain ones draw a false warning from GCC 12.
constexpr __mmask16 kAll = 0xffff;

OPBUILDER_INLINE Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(kAll, x); }
OPBUILDER_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a, b, c);
}

OPBUILDER_INLINE Floats widen(const uint16_t* from, DType type) {
  const __m256i bits = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  if (type == DType::kFloat16) return _mm512_maskz_cvtph_ps(kAll, bits);
  return bit_cast<Floats>(bit_cast<Words>(_mm512_maskz_cvtepu16_epi32(kAll, bits)) << 16);
}

OPBUILDER_INLINE void narrow(uint16_t* to, DType type, Floats x) {
  const __m256i bits = type == DType::kFloat16
                           ? _mm512_maskz_cvtps_ph(kAll, x, _MM_FROUND_TO_NEAREST_INT)
                           : _mm512_maskz_cvtepi32_epi16(
                                 kAll, bit_cast<__m512i>(bfloat16_in_upper_half<Words>(x) >> 16));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), bits);
}

#elif defined(__AVX2__) && defined(__F16C__) && defined(__FMA__) && !defined(OPBUILDER_ISA_SCALAR)

using Floats = float __attribute__((vector_size(32)));
using Words = uint32_t __attribute__((vector_size(32)));

OPBUILDER_INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
OPBUILDER_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a, b, c);
}

OPBUILDER_INLINE Floats widen(const uint16_t* from, DType type) {
  const __m128i bits = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  if (type == DType::kFloat16) return _mm256_cvtph_ps(bits);
  // The broadcast is part of the load, which leaves one shuffle within each half.
  const __m256i spread =
      _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7,  //
                       -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
  return bit_cast<Floats>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bits), spread));
}

OPBUILDER_INLINE void narrow(uint16_t* to, DType type, Floats x) {
  if (type == DType::kFloat16) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
    return;
  }
  const __m256i upper_halves = _mm256_set1_epi64x(0x0f0e0b0a07060302);
  const auto wide = bit_cast<__m256i>(bfloat16_in_upper_half<Words>(x));
  const __m256i packed = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(wide, upper_halves), 0b1000);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_castsi256_si128(packed));
}

#elif defined(__aarch64__) && !defined(OPBUILDER_ISA_SCALAR)

using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

OPBUILDER_INLINE Floats sqrt(Floats x) {
  return bit_cast<Floats>(vsqrtq_f32(bit_cast<float32x4_t>(x)));
}

OPBUILDER_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return bit_cast<Floats>(
      vfmaq_f32(bit_cast<float32x4_t>(c), bit_cast<float32x4_t>(a), bit_cast<float32x4_t>(b)));
}

OPBUILDER_INLINE Floats widen(const uint16_t* from, DType type) {
  const uint16x4_t bits = vld1_u16(from);
  if (type == DType::kFloat16) return bit_cast<Floats>(vcvt_f32_f16(vreinterpret_f16_u16(bits)));
  return bit_cast<Floats>(vshll_n_u16(bits, 16));
}

OPBUILDER_INLINE void narrow(uint16_t* to, DType type, Floats x) {
  if (type == DType::kFloat16) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(bit_cast<float32x4_t>(x))));
  } else {
    vst1_u16(to, vshrn_n_u32(bit_cast<uint32x4_t>(bfloat16_in_upper_half<Words>(x)), 16));
  }
}

#else

using Floats = float;
using Words = uint32_t;

OPBUILDER_INLINE Floats sqrt(Floats x) { return std::sqrt(x); }
OPBUILDER_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
OPBUILDER_INLINE Floats widen(const uint16_t* from, DType type) {
  return from_16_bits(*from, type);
}
OPBUILDER_INLINE void narrow(uint16_t* to, DType type, Floats x) { *to = to_16_bits(x, type); }

#endif

constexpr int kLanes = sizeof(Floats) / sizeof(uint32_t);

// The sum of the lanes, by halves.
template <class V>
OPBUILDER_INLINE float total(V x) {
  if constexpr (sizeof x <= 2 * sizeof(float)) {
    float lanes[2] = {};
    memcpy(lanes, &x, sizeof x);
    return lanes[0] + lanes[1];
  } else {
    struct Halves {
      typedef float Half __attribute__((vector_size(sizeof(V) / 2)));
      Half low, high;
    };
    const auto halves = bit_cast<Halves>(x);
    return total(halves.low + halves.high);
  }
}

// first, first + 1, and so on.
OPBUILDER_INLINE Words count_from(uint32_t first) {
  constexpr uint32_t kOffsets[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Words offsets;
  memcpy(&offsets, kOffsets, sizeof offsets);
  return offsets + first;
}

// These take any type but kFloat64, at any alignment.
OPBUILDER_INLINE Floats load(const void* base, DType type, int64_t i) {
  if (is_16_bit(type)) return widen(static_cast<const uint16_t*>(base) + i, type);
  Floats x;
  memcpy(&x, static_cast<const float*>(base) + i, sizeof x);
  return x;
}

OPBUILDER_INLINE void store(void* base, DType type, int64_t i, Floats x) {
  if (is_16_bit(type)) {
    narrow(static_cast<uint16_t*>(base) + i, type, x);
  } else {
    memcpy(static_cast<float*>(base) + i, &x, sizeof x);
  }
}

// 2 * kLanes bfloat16s, as the even ones and the odd ones. That takes no shuffles, and so suits
// element-wise work on arrays that are all bfloat16.
struct Pairs {
  Floats even, odd;
};

OPBUILDER_INLINE Pairs load_pairs(const void* base, int64_t i) {
  Words bits;
  memcpy(&bits, static_cast<const uint16_t*>(base) + i, sizeof bits);
  return {bit_cast<Floats>(bits << 16), bit_cast<Floats>(bits & 0xffff0000)};
}

// A NaN must have no payload in its lower half, as is so if it came from bfloat16s or arithmetic.
OPBUILDER_INLINE void store_pairs(void* base, int64_t i, Pairs x) {
  const auto even = bit_cast<Words>(x.even), odd = bit_cast<Words>(x.odd);
#ifdef OPBUILDER_ISA_AVX2
  // Rounds all sixteen at once: up, if the lower half is over 0x8000 with the upper's last bit set
  // in it.
  const __m256i upper =
      _mm256_blend_epi16(bit_cast<__m256i>(even >> 16), bit_cast<__m256i>(odd), 0xaa);
  const __m256i lower =
      _mm256_blend_epi16(bit_cast<__m256i>(even), bit_cast<__m256i>(odd << 16), 0xaa);
  const __m256i one = _mm256_set1_epi16(1);
  const __m256i bits =
      _mm256_add_epi16(upper, _mm256_srli_epi16(_mm256_subs_epu16(lower | (upper & one), one), 15));
#else
  const Words bits =
      (even + 0x7fff + (even >> 16 & 1)) >> 16 | ((odd + 0x7fff + (odd >> 16 & 1)) & 0xffff0000);
#endif
  memcpy(static_cast<uint16_t*>(base) + i, &bits, sizeof bits);
}

}  // namespace opbuilder::OPBUILDER_ISA::simd
