// The device code of a step.
#pragma once

#include <type_traits>

#include "cuda/table.cuh"
#include "packs.cuh"
#include "update.h"

namespace opbuilder::adam {

constexpr int kThreads = 256;
constexpr int kChunk = 4096;
// Caps the registers, so that the kernel for any format keeps enough loads in flight.
constexpr int kBlocksPerProcessor = 4;
constexpr int kAnyFormat = kCommonFormats;
// Any format, for shards that draw noise. Its larger entries and divisions slow no other kernel.
constexpr int kAnyShard = kAnyFormat + 1;

// All that a common format needs, so that a launch takes more tensors.
struct CommonArrays {
  CommonArrays() = default;
  CommonArrays(const Arrays& a)
      : param(a.param),
        exp_avg(a.exp_avg),
        exp_avg_sq(a.exp_avg_sq),
        grad(a.grad),
        step(a.step),
        size(a.size) {}
  __device__ operator Arrays() const {
    return {param, grad, exp_avg, exp_avg_sq, nullptr, nullptr, nullptr, step, size, 0};
  }

  void *param, *exp_avg, *exp_avg_sq;
  const void* grad;
  float* step;
  int64_t size;
};

struct ShardArrays : Arrays {
  Window window;
};

template <int kFormat, int kBytes>
using UpdateTable =
    Table<std::conditional_t<kFormat == kAnyShard, ShardArrays,
                             std::conditional_t<kFormat == kAnyFormat, Arrays, CommonArrays>>,
          kChunk, kBytes>;

template <int kWidth>
__device__ __forceinline__ bool is_aligned(const Arrays& a, Format f) {
  constexpr auto aligned = Pack<kWidth>::is_aligned;
  return aligned(a.param, f.param) && aligned(a.grad, f.grad) && aligned(a.exp_avg, f.state) &&
         aligned(a.exp_avg_sq, f.state) && (!f.amsgrad || aligned(a.max_exp_avg_sq, f.state)) &&
         (!f.master || aligned(a.master, DType::kFloat32)) &&
         (f.copy == DType::kNone || aligned(a.copy, f.copy));
}

template <int kWidth>
__device__ __forceinline__ void update_pack(const Arrays& a, Format f, const Coefficients<float>& c,
                                            int64_t i, int64_t shift) {
  Pack<kWidth> param{}, grad{}, exp_avg{}, exp_avg_sq{}, largest{}, master{}, copy{};
  param.load(a.param, f.param, i);
  grad.load(a.grad, f.grad, i);
  exp_avg.load(a.exp_avg, f.state, i);
  exp_avg_sq.load(a.exp_avg_sq, f.state, i);
  if (f.amsgrad) largest.load(a.max_exp_avg_sq, f.state, i);
  if (f.master) master.load(a.master, DType::kFloat32, i);

  Element<float> e[kWidth];
#pragma unroll
  for (int k = 0; k < kWidth; ++k) {
    e[k] = {param.get(f.param, k),      grad.get(f.grad, k),     exp_avg.get(f.state, k),
            exp_avg_sq.get(f.state, k), largest.get(f.state, k), master.get(DType::kFloat32, k)};
    update<OneLane<float>>(e[k], f, c, i + shift + k);
  }
#pragma unroll
  for (int k = 0; k < kWidth; k += 2) {
    param.set(f.param, k, e[k].param, e[k + 1].param);
    exp_avg.set(f.state, k, e[k].exp_avg, e[k + 1].exp_avg);
    exp_avg_sq.set(f.state, k, e[k].exp_avg_sq, e[k + 1].exp_avg_sq);
    if (f.amsgrad) largest.set(f.state, k, e[k].max_exp_avg_sq, e[k + 1].max_exp_avg_sq);
    if (f.master) master.set(DType::kFloat32, k, e[k].master, e[k + 1].master);
    if (f.copy != DType::kNone) copy.set(f.copy, k, e[k].param, e[k + 1].param);
  }

  param.store(a.param, f.param, i);
  exp_avg.store(a.exp_avg, f.state, i);
  exp_avg_sq.store(a.exp_avg_sq, f.state, i);
  if (f.amsgrad) largest.store(a.max_exp_avg_sq, f.state, i);
  if (f.master) master.store(a.master, DType::kFloat32, i);
  if (f.copy != DType::kNone) copy.store(a.copy, f.copy, i);
}

// One block for each chunk. kFormat is the index of a common format, kAnyFormat or kAnyShard.
template <class Real, int kFormat, int kBytes>
__global__ void __launch_bounds__(kThreads, sizeof(Real) == sizeof(float) ? kBlocksPerProcessor : 1)
    update_kernel(const OPBUILDER_GRID_CONSTANT UpdateTable<kFormat, kBytes> table,
                  const Settings<Real> settings, const Format any_format) {
  if (settings.signals.skip()) return;
  const Format format = kFormat >= kAnyFormat ? any_format : common_format(kFormat);
  int64_t begin;
  const auto& entry = table.find(blockIdx.x, begin);
  const Arrays arrays = entry;
  Window window{};
  if constexpr (kFormat == kAnyShard) window = entry.window;
  const auto size =
      static_cast<unsigned>(arrays.size - begin < kChunk ? arrays.size - begin : kChunk);
  const Coefficients<Real> c = coefficients<Real>(settings, arrays);

  unsigned packed = 0;
  if constexpr (sizeof(Real) == sizeof(float)) {
    constexpr int kWidth = kFormat < kAnyFormat && is_16_bit(common_format(kFormat).state) ? 8 : 4;
    if (is_aligned<kWidth>(arrays, format) && window.has_runs_of(kWidth)) {
      packed = size - size % kWidth;
    }
#pragma unroll 1
    for (unsigned i = threadIdx.x * kWidth; i < packed; i += kThreads * kWidth) {
      update_pack<kWidth>(arrays, format, c, begin + i, window.shift_at(begin + i));
    }
  }
#pragma unroll 1
  for (unsigned i = packed + threadIdx.x; i < size; i += kThreads) {
    update_at<OneLane<Real>>(arrays, format, c, begin + i, window.shift_at(begin + i));
  }
}

struct StepTable {
  static constexpr int kCapacity = kTableBytes / sizeof(float*);
  float* steps[kCapacity];
};

// Apart from the update, in which every block of a tensor must read the same count.
static __global__ void count_kernel(const OPBUILDER_GRID_CONSTANT StepTable table, unsigned count,
                                    Signals signals) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && !signals.skip()) *table.steps[i] += 1;
}

}  // namespace opbuilder::adam
