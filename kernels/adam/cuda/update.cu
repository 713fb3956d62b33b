#include <algorithm>
#include <vector>

#include "cuda/kernels.h"
#include "cuda/table.cuh"
#include "packs.cuh"
#include "update.h"

namespace opbuilder::adam {
namespace {

constexpr int kThreads = 256;
constexpr int kChunk = 4096;
// Caps the registers, so that the kernel for any format keeps enough loads in flight.
constexpr int kBlocksPerProcessor = 4;
constexpr int kAnyFormat = kCommonFormats;
using UpdateTable = Table<Arrays, kChunk>;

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
                                            int64_t i) {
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
    update<OneLane<float>>(e[k], f, c, i + k);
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

// One block for each chunk. kFormat is the index of a common format, or kAnyFormat.
template <class Real, int kFormat>
__global__ void __launch_bounds__(kThreads, sizeof(Real) == sizeof(float) ? kBlocksPerProcessor : 1)
    update_kernel(const OPBUILDER_GRID_CONSTANT UpdateTable table, const Settings<Real> settings,
                  const Format any_format) {
  if (settings.signals.skip()) return;
  const Format format = kFormat == kAnyFormat ? any_format : common_format(kFormat);
  int64_t begin;
  const Arrays arrays = table.find(blockIdx.x, begin);
  const int size = arrays.size - begin < kChunk ? arrays.size - begin : kChunk;
  const Coefficients<Real> c = coefficients<Real>(settings, arrays);

  int packed = 0;
  if constexpr (sizeof(Real) == sizeof(float)) {
    constexpr int kWidth = kFormat != kAnyFormat && is_16_bit(common_format(kFormat).state) ? 8 : 4;
    if (is_aligned<kWidth>(arrays, format)) packed = size - size % kWidth;
#pragma unroll 1
    for (int i = threadIdx.x * kWidth; i < packed; i += kThreads * kWidth) {
      update_pack<kWidth>(arrays, format, c, begin + i);
    }
  }
#pragma unroll 1
  for (int i = packed + threadIdx.x; i < size; i += kThreads) {
    update_at<OneLane<Real>>(arrays, format, c, begin + i);
  }
}

struct StepTable {
  static constexpr int kCapacity = kTableBytes / sizeof(float*);
  float* steps[kCapacity];
};

// Apart from the update, in which every block of a tensor must read the same count.
__global__ void count_kernel(const OPBUILDER_GRID_CONSTANT StepTable table, int count,
                             Signals signals) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && !signals.skip()) *table.steps[i] += 1;
}

Settings<float> in_float(const Settings<double>& s) {
  const auto f = [](double x) { return static_cast<float>(x); };
  return {f(s.lr),
          f(s.beta1),
          f(s.one_minus_beta1),
          f(s.log_beta1),
          f(s.beta2),
          f(s.one_minus_beta2),
          f(s.log_beta2),
          f(s.eps),
          f(s.l2_decay),
          f(s.decoupled_decay),
          f(s.max_grad_norm),
          s.maximize,
          s.bias_correction,
          s.signals};
}

template <int kFormat = 0>
void launch(const UpdateTable& table, Format format, const Settings<double>& settings,
            cudaStream_t stream) {
  if constexpr (kFormat != kAnyFormat) {
    if (!(format == common_format(kFormat))) {
      return launch<kFormat + 1>(table, format, settings, stream);
    }
  }
  if (format.needs_double()) {
    update_kernel<double, kAnyFormat>
        <<<table.chunks, kThreads, 0, stream>>>(table, settings, format);
  } else {
    update_kernel<float, kFormat>
        <<<table.chunks, kThreads, 0, stream>>>(table, in_float(settings), format);
  }
}

void update_group(const Job* first, const Job* last, const Settings<double>& settings,
                  cudaStream_t stream) {
  std::vector<Format> formats;
  for (const Job* job = first; job != last; ++job) {
    if (std::find(formats.begin(), formats.end(), job->format) == formats.end()) {
      formats.push_back(job->format);
    }
  }
  UpdateTable table;
  for (const Format format : formats) {
    table.clear();
    for (const Job* job = first; job != last; ++job) {
      if (job->format == format && !table.add(job->arrays)) {
        launch(table, format, settings, stream);
        table.clear();
        table.add(job->arrays);
      }
    }
    if (table.count > 0) launch(table, format, settings, stream);
  }
}

}  // namespace

cudaError_t launch_update(const Job* jobs, size_t count, const Settings<double>* settings,
                          cudaStream_t stream) {
  const Job* const end = jobs + count;
  for (const Job* first = jobs; first != end;) {
    const Job* last = std::find_if(first, end, [&](const Job& j) { return j.group != first->group; });
    update_group(first, last, settings[first->group], stream);
    first = last;
  }
  // A step that could not be launched must not be counted.
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) return error;

  constexpr int kCounters = 32;
  StepTable table;
  for (size_t done = 0; done < count; done += StepTable::kCapacity) {
    const int n = static_cast<int>(std::min<size_t>(count - done, StepTable::kCapacity));
    for (int i = 0; i < n; ++i) table.steps[i] = jobs[done + i].arrays.step;
    count_kernel<<<(n + kCounters - 1) / kCounters, kCounters, 0, stream>>>(
        table, n, settings[jobs->group].signals);
  }
  return cudaGetLastError();
}

}  // namespace opbuilder::adam
