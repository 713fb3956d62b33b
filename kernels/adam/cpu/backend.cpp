// Shares the CPU kernels' work among torch's threads, in one parallel region for all tensors.
#include "backend.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>
#include <vector>

#include "cpu/kernels.h"
#include "step.h"

namespace opbuilder::adam {
namespace {

constexpr int64_t kMaxShards = 1024;
constexpr int64_t kMinShardSize = 16384;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
int64_t align(int64_t size) { return divide_up(size, kAdamAlignment) * kAdamAlignment; }

// Lays the tensors end to end, cuts them into shards, and calls visit(shard, tensor, begin, end)
// for each piece. The cuts depend on the sizes alone, so sums do not depend on the thread count.
template <class SizeOf, class Visit>
void for_each_piece(size_t count, SizeOf size_of, Visit visit) {
  std::vector<int64_t> starts(count + 1);
  for (size_t i = 0; i < count; ++i) starts[i + 1] = starts[i] + align(size_of(i));
  const int64_t shard_size = std::max(kMinShardSize, align(divide_up(starts.back(), kMaxShards)));
  const int64_t shards = divide_up(starts.back(), shard_size);

  // Threads take shards as they come free, since dtypes and cores differ in speed.
  std::atomic<int64_t> next{0};
  at::parallel_for(0, shards, 1, [&](int64_t, int64_t) {
    for (int64_t shard = next++; shard < shards; shard = next++) {
      const int64_t first = shard * shard_size;
      const int64_t last = first + shard_size;
      size_t i = std::upper_bound(starts.begin(), starts.end(), first) - starts.begin() - 1;
      for (; i < count && starts[i] < last; ++i) {
        visit(shard, i, std::max<int64_t>(first - starts[i], 0),
              std::min(last - starts[i], size_of(i)));
      }
    }
  });
}

void update_on_cpu(at::Device, c10::ArrayRef<Job> jobs, c10::ArrayRef<Settings<double>> settings) {
  auto* const kernel = adam_update.get();
  if (settings[jobs[0].group].signals.skip()) return;
  for_each_piece(
      jobs.size(), [&](size_t i) { return jobs[i].arrays.size; },
      [&](int64_t, size_t i, int64_t begin, int64_t end) {
        kernel(jobs[i], settings[jobs[i].group], begin, end);
      });
  for (const Job& job : jobs) *job.arrays.step += 1;
}

at::Tensor norm_on_cpu(at::Device, c10::ArrayRef<Gradient> gradients, const float* grad_scale) {
  auto* const kernel = adam_sum_of_squares.get();
  const float factor = grad_scale ? 1 / *grad_scale : 1;
  std::array<double, kMaxShards> sums{};
  for_each_piece(
      gradients.size(), [&](size_t i) { return gradients[i].size; },
      [&](int64_t shard, size_t i, int64_t begin, int64_t end) {
        sums[shard] += kernel(gradients[i], factor, begin, end);
      });
  at::Tensor norm = at::empty({}, at::kDouble);
  *norm.data_ptr<double>() = std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
  return norm;
}

}  // namespace

const char* cpu_isa() { return adam_update.isa(); }

Backend cpu_backend() {
  cpu_isa();
  return {update_on_cpu, norm_on_cpu};
}

}  // namespace opbuilder::adam
