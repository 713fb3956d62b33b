// Sorts jobs into launches: by group, then by format, then as many as a table holds.
#include <algorithm>
#include <vector>

#include "cuda/kernels.h"
#include "cuda/update.cuh"

namespace opbuilder::adam {
namespace {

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

// Updates those of the jobs that have this format.
template <int kFormat, int kBytes = kTableBytes, class Real>
void launch_tables(const Job* first, const Job* last, Format format, const Settings<Real>& settings,
                   cudaStream_t stream) {
  UpdateTable<kFormat, kBytes> table;
  while (first != last) {
    table.clear();
    while (first != last && (!(first->format == format) || table.add(first->arrays))) ++first;
    if (table.count == 0) return;
    update_kernel<Real, kFormat, kBytes>
        <<<table.chunks, kThreads, 0, stream>>>(table, settings, format);
  }
}

template <int kFormat = 0>
void update_format(const Job* first, const Job* last, Format format,
                   const Settings<double>& settings, cudaStream_t stream) {
  if constexpr (kFormat != kAnyFormat) {
    if (!(format == common_format(kFormat))) {
      return update_format<kFormat + 1>(first, last, format, settings, stream);
    }
    if (last - first > UpdateTable<kFormat, kTableBytes>::kCapacity) {
      return launch_tables<kFormat, kLargeTableBytes>(first, last, format, in_float(settings),
                                                      stream);
    }
  } else if (format.needs_double()) {
    return launch_tables<kAnyFormat>(first, last, format, settings, stream);
  }
  launch_tables<kFormat>(first, last, format, in_float(settings), stream);
}

void update_group(const Job* first, const Job* last, const Settings<double>& settings,
                  cudaStream_t stream) {
  std::vector<Format> done;
  for (const Job* job = first; job != last; ++job) {
    if (std::find(done.begin(), done.end(), job->format) != done.end()) continue;
    update_format(job, last, done.emplace_back(job->format), settings, stream);
  }
}

}  // namespace

cudaError_t launch_update(const Job* jobs, size_t count, const Settings<double>* settings,
                          cudaStream_t stream) {
  const Job* const end = jobs + count;
  for (const Job* first = jobs; first != end;) {
    const Job* last =
        std::find_if(first, end, [&](const Job& j) { return j.group != first->group; });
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
