// Compiled once for each instruction set.
#include "cpu/kernels.h"

#include <algorithm>

#include "simd.h"
#include "update.h"

namespace opbuilder::OPBUILDER_ISA {
namespace {

using adam::Format;
using simd::Floats;
using simd::kLanes;

struct AllLanes {
  using Value = Floats;
  using Single = Floats;
  using Bits = simd::Words;
  static OPBUILDER_INLINE Floats sqrt(Floats x) { return simd::sqrt(x); }
  static OPBUILDER_INLINE Bits count_from(uint32_t first) { return simd::count_from(first); }
  static OPBUILDER_INLINE Floats load(const void* base, DType type, int64_t i) {
    return simd::load(base, type, i);
  }
  static OPBUILDER_INLINE void store(void* base, DType type, int64_t i, Floats x) {
    simd::store(base, type, i, x);
  }
};

// The CPU's own prefetcher stops at each page's end. In integers, since this passes the array's.
OPBUILDER_INLINE void prefetch(const void* base, DType type, int64_t i) {
  constexpr int kBytesAhead = 512;
  __builtin_prefetch(
      bit_cast<const void*>(bit_cast<uintptr_t>(base) + i * size_of(type) + kBytesAhead));
}

OPBUILDER_INLINE void prefetch(const adam::Arrays& arrays, Format format, int64_t i) {
  prefetch(arrays.param, format.param, i);
  prefetch(arrays.grad, format.grad, i);
  prefetch(arrays.exp_avg, format.state, i);
  prefetch(arrays.exp_avg_sq, format.state, i);
}

// By value, so that the compiler knows that no store changes them.
OPBUILDER_INLINE void update_vectors(const adam::Arrays arrays, const Format format,
                                     const adam::Coefficients<float> c, int64_t begin, int64_t end,
                                     int64_t shift = 0) {
  for (int64_t i = begin; i < end; i += kLanes) {
    prefetch(arrays, format, i);
    adam::update_at<AllLanes>(arrays, format, c, i, shift);
  }
}

constexpr Format kAllBFloat16{DType::kBFloat16, DType::kBFloat16, DType::kBFloat16};

constexpr int64_t kPairLanes = int64_t{2} * kLanes;

struct PendingPairs {
  adam::Pending<Floats> even, odd;

  OPBUILDER_INLINE simd::Pairs finish(const adam::Coefficients<float>& c) const {
    return {even.finish(c), odd.finish(c)};
  }
};

OPBUILDER_INLINE PendingPairs start_pairs(const adam::Arrays& a, const adam::Coefficients<float>& c,
                                          int64_t i) {
  prefetch(a, kAllBFloat16, i);
  const simd::Pairs param = simd::load_pairs(a.param, i), grad = simd::load_pairs(a.grad, i);
  const simd::Pairs mean = simd::load_pairs(a.exp_avg, i),
                    square = simd::load_pairs(a.exp_avg_sq, i);
  adam::Element<Floats> even{param.even, grad.even, mean.even, square.even, {}, {}};
  adam::Element<Floats> odd{param.odd, grad.odd, mean.odd, square.odd, {}, {}};
  const PendingPairs pending{adam::update_moments<AllLanes>(even, kAllBFloat16, c),
                             adam::update_moments<AllLanes>(odd, kAllBFloat16, c)};
  simd::store_pairs(a.exp_avg, i, {even.exp_avg, odd.exp_avg});
  simd::store_pairs(a.exp_avg_sq, i, {even.exp_avg_sq, odd.exp_avg_sq});
  return pending;
}

// With 14 bytes for each element, this format is bound by arithmetic and not by memory. So the
// square root, the division and the store are each a turn apart, and none waits for the last.
// Returns where it stopped.
int64_t update_pairs(const adam::Arrays a, const adam::Coefficients<float> c, int64_t i,
                     int64_t end) {
  if (end - i < 2 * kPairLanes) return i;
  simd::Pairs finished = start_pairs(a, c, i).finish(c);
  PendingPairs pending = start_pairs(a, c, i + kPairLanes);
  for (; i + 3 * kPairLanes <= end; i += kPairLanes) {
    simd::store_pairs(a.param, i, finished);
    finished = pending.finish(c);
    pending = start_pairs(a, c, i + 2 * kPairLanes);
  }
  simd::store_pairs(a.param, i, finished);
  simd::store_pairs(a.param, i + kPairLanes, pending.finish(c));
  return i + 2 * kPairLanes;
}

template <int kIndex = 0>
void update_vectors(const adam::Job& job, const adam::Coefficients<float>& c, int64_t begin,
                    int64_t end) {
  if constexpr (kIndex == adam::kCommonFormats) {
    update_vectors(job.arrays, job.format, c, begin, end);
  } else if (job.format == adam::common_format(kIndex)) {
    update_vectors(job.arrays, adam::common_format(kIndex), c, begin, end);
  } else {
    update_vectors<kIndex + 1>(job, c, begin, end);
  }
}

template <class Real>
OPBUILDER_INLINE void update_singly(const adam::Job job, const adam::Coefficients<Real> c,
                                    int64_t begin, int64_t end, int64_t shift = 0) {
  for (int64_t i = begin; i < end; ++i) {
    adam::update_at<adam::OneLane<Real>>(job.arrays, job.format, c, i, shift);
  }
}

// In runs that are consecutive in the whole tensor too. Apart, so that it slows no other loop.
template <class Real>
[[gnu::noinline]] void update_shard(const adam::Job& job, const adam::Settings<double>& settings,
                                    int64_t begin, int64_t end) {
  // A vector's lanes share the upper half of their indices.
  constexpr int64_t kPeriod = int64_t{1} << 32;
  const auto c = adam::coefficients<Real>(settings, job.arrays);
  while (begin < end) {
    const int64_t shift = job.window->shift_at(begin);
    const int64_t size = std::min(
        {end - begin, job.window->rest_of_run(begin), kPeriod - (begin + shift) % kPeriod});
    int64_t tail = begin;
    if constexpr (sizeof(Real) == sizeof(float)) {
      tail += size - size % kLanes;
      update_vectors(job.arrays, job.format, c, begin, tail, shift);
    }
    update_singly(job, c, tail, begin + size, shift);
    begin += size;
  }
}

// Every instruction set keeps this many running sums, so that all of them add in one order.
constexpr int kSums = 32;
// Few enough elements for those sums to stay accurate in float.
constexpr int64_t kBlock = 4096;

OPBUILDER_INLINE double sum_block(const void* data, DType type, float factor, int64_t begin,
                                  int64_t end) {
  Floats sums[kSums / kLanes] = {};
  for (int64_t i = begin; i < end; i += kSums) {
    for (int64_t k = 0; k < kSums / kLanes; ++k) {
      const Floats x = simd::load(data, type, i + k * kLanes) * factor;
      sums[k] += x * x;
    }
  }
  float lanes[kSums];
  memcpy(lanes, sums, sizeof lanes);
  for (int half = kSums / 2; half > 0; half /= 2) {
    for (int k = 0; k < half; ++k) lanes[k] += lanes[k + half];
  }
  return lanes[0];
}

}  // namespace

void adam_update(const adam::Job& job, const adam::Settings<double>& settings, int64_t begin,
                 int64_t end) {
  if (job.draws_from_window()) {
    const auto update = job.format.needs_double() ? update_shard<double> : update_shard<float>;
    update(job, settings, begin, end);
    return;
  }
  if (job.format.needs_double()) {
    update_singly(job, adam::coefficients<double>(settings, job.arrays), begin, end);
    return;
  }
  const auto c = adam::coefficients<float>(settings, job.arrays);
  // A NaN from outside may have any payload.
  if (job.format == kAllBFloat16 && !std::isnan(c.grad_factor + c.step_size + c.rms_correction)) {
    begin = update_pairs(job.arrays, c, begin, end);
  }
  const int64_t tail = end - (end - begin) % kLanes;
  update_vectors(job, c, begin, tail);
  update_singly(job, c, tail, end);
}

double adam_sum_of_squares(const adam::Gradient& gradient, float factor, int64_t begin,
                           int64_t end) {
  const void* const data = gradient.data;
  const DType type = gradient.type;
  const int64_t tail = type == DType::kFloat64 ? begin : end - (end - begin) % kSums;
  double sum = 0;
  for (int64_t i = begin; i < tail; i += kBlock) {
    const int64_t stop = std::min(i + kBlock, tail);
    sum += type == DType::kFloat32   ? sum_block(data, DType::kFloat32, factor, i, stop)
           : type == DType::kFloat16 ? sum_block(data, DType::kFloat16, factor, i, stop)
                                     : sum_block(data, DType::kBFloat16, factor, i, stop);
  }
  for (int64_t i = tail; i < end; ++i) {
    const double x = load_one<double>(data, type, i) * factor;
    sum += x * x;
  }
  return sum;
}

}  // namespace opbuilder::OPBUILDER_ISA
