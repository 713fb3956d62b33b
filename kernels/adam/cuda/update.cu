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

bool share_a_kernel(const Job& a, const Job& b) {
  return a.format == b.format && a.draws_from_window() == b.draws_from_window();
}

template <int kFormat>
auto entry_of(const Job& job) {
  if constexpr (kFormat == kAnyShard) {
    return ShardArrays{job.arrays, *job.window};
  } else {
    return job.arrays;
  }
}

// Updates those of the jobs that are like the first.
template <int kFormat, int kBytes = kTableBytes, class Real>
void launch_tables(const Job* first, const Job* last, const Settings<Real>& settings,
                   cudaStream_t stream) {
  const Job& model = *first;
  UpdateTable<kFormat, kBytes> table;
  while (first != last) {
    table.clear();
    for (; first != last; ++first) {
      if (share_a_kernel(*first, model) && !table.add(entry_of<kFormat>(*first))) break;
    }
    if (table.count == 0) return;
    update_kernel<Real, kFormat, kBytes>
        <<<table.chunks, kThreads, 0, stream>>>(table, settings, model.format);
  }
}

template <int kFormat>
void update_format(const Job* first, const Job* last, const Settings<double>& settings,
                   cudaStream_t stream) {
  if constexpr (kFormat < kAnyFormat) {
    if (!(first->format == common_format(kFormat))) {
      return update_format<kFormat + 1>(first, last, settings, stream);
    }
    if (last - first > UpdateTable<kFormat, kTableBytes>::kCapacity) {
      return launch_tables<kFormat, kLargeTableBytes>(first, last, in_float(settings), stream);
    }
  } else if (first->format.needs_double()) {
    return launch_tables<kFormat>(first, last, settings, stream);
  }
  launch_tables<kFormat>(first, last, in_float(settings), stream);
}

void update_group(const Job* first, const Job* last, const Settings<double>& settings,
                  cudaStream_t stream) {
  std::vector<const Job*> done;
  for (const Job* job = first; job != last; ++job) {
    const auto is_alike = [job](const Job* other) { return share_a_kernel(*job, *other); };
    if (std::any_of(done.begin(), done.end(), is_alike)) continue;
    done.push_back(job);
    const auto update = job->draws_from_window() ? update_format<kAnyShard> : update_format<0>;
    update(job, last, settings, stream);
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
