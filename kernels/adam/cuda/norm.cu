// The order of every sum depends on the sizes alone, so the norm is the same on every run.
#include "cuda/kernels.h"
#include "cuda/table.cuh"
#include "packs.cuh"

namespace opbuilder::adam {
namespace {

constexpr int kThreads = 256;
constexpr int kWidth = 4;
constexpr int kPacks = 8;
constexpr int kChunk = kThreads * kWidth * kPacks;
constexpr int64_t kPackStride = kChunk / kPacks;
using NormTable = Table<Gradient, kChunk>;

// The result is thread 0's.
__device__ double sum_over_block(double value) {
  __shared__ double values[kThreads];
  values[threadIdx.x] = value;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] = value += values[threadIdx.x + half];
  }
  return value;
}

// This thread's share of a chunk. Both ways add in one order, so alignment changes nothing.
template <class Real, DType kType>
__device__ __forceinline__ Real sum_share(const Gradient& gradient, int64_t begin, float factor) {
  const int64_t first = begin + int64_t{threadIdx.x} * kWidth;
  Real sum = 0;
  if (kType != DType::kFloat64 && begin + kChunk <= gradient.size &&
      Pack<kWidth>::is_aligned(gradient.data, kType)) {
    Pack<kWidth> packs[kPacks];
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      packs[p].load(gradient.data, kType, first + p * kPackStride);
    }
#pragma unroll
    for (int k = 0; k < kPacks * kWidth; ++k) {
      const Real x = packs[k / kWidth].get(kType, k % kWidth) * factor;
      sum += x * x;
    }
    return sum;
  }
#pragma unroll 4
  for (int k = 0; k < kPacks * kWidth; ++k) {
    const int64_t i = first + k / kWidth * kPackStride + k % kWidth;
    const Real x = i < gradient.size ? load_one<Real>(gradient.data, kType, i) * factor : 0;
    sum += x * x;
  }
  return sum;
}

// Each block adds to its own sum, and launches on a stream do not overlap.
__global__ void __launch_bounds__(kThreads)
    squares_kernel(const OPBUILDER_GRID_CONSTANT NormTable table, const float* grad_scale,
                   double* sums, bool is_first) {
  const float factor = grad_scale ? 1 / *grad_scale : 1;
  double sum = 0;
  for (unsigned chunk = blockIdx.x; chunk < table.chunks; chunk += gridDim.x) {
    int64_t begin;
    const Gradient gradient = table.find(chunk, begin);
    switch (gradient.type) {
      case DType::kBFloat16:
        sum += sum_share<float, DType::kBFloat16>(gradient, begin, factor);
        break;
      case DType::kFloat16:
        sum += sum_share<float, DType::kFloat16>(gradient, begin, factor);
        break;
      case DType::kFloat32:
        sum += sum_share<float, DType::kFloat32>(gradient, begin, factor);
        break;
      default:
        sum += sum_share<double, DType::kFloat64>(gradient, begin, factor);
    }
  }
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = is_first ? sum : sums[blockIdx.x] + sum;
}

__global__ void __launch_bounds__(kThreads) root_kernel(const double* sums, double* norm) {
  double sum = 0;
  for (unsigned i = threadIdx.x; i < kNormWorkspace; i += kThreads) sum += sums[i];
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) *norm = sqrt(sum);
}

}  // namespace

cudaError_t launch_norm(const Gradient* gradients, size_t count, const float* grad_scale,
                        double* workspace, double* norm, cudaStream_t stream) {
  NormTable table;
  size_t done = 0;
  do {
    const bool is_first = done == 0;
    table.clear();
    while (done < count && table.add(gradients[done])) ++done;
    squares_kernel<<<kNormWorkspace, kThreads, 0, stream>>>(table, grad_scale, workspace, is_first);
  } while (done < count);
  root_kernel<<<1, kThreads, 0, stream>>>(workspace, norm);
  return cudaGetLastError();
}

}  // namespace opbuilder::adam
