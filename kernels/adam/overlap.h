// Finds parameters that share memory, such as a weight that is listed twice.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "job.h"

namespace opbuilder::adam {

// Moves those jobs out of the list, and keeps both parts in order.
inline std::vector<Job> take_overlapping(std::vector<Job>& jobs) {
  using Range = std::pair<uintptr_t, uintptr_t>;
  const auto range_of = [](const Job& job) {
    const auto begin = reinterpret_cast<uintptr_t>(job.arrays.param);
    return Range(begin, begin + job.arrays.size * size_of(job.format.param));
  };
  // Parameters seldom move, and comparing them is cheaper than sorting them.
  thread_local std::vector<Range> disjoint;
  if (jobs.size() < 2 ||
      std::equal(jobs.begin(), jobs.end(), disjoint.begin(), disjoint.end(),
                 [&](const Job& job, Range range) { return range_of(job) == range; })) {
    return {};
  }

  std::vector<Range> ranges(jobs.size());
  std::transform(jobs.begin(), jobs.end(), ranges.begin(), range_of);
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return ranges[a] < ranges[b]; });
  std::vector<bool> overlaps(jobs.size());
  for (size_t k = 1, farthest = order[0]; k < order.size(); ++k) {
    const size_t i = order[k];
    if (ranges[i].first < ranges[farthest].second) overlaps[i] = overlaps[farthest] = true;
    if (ranges[i].second > ranges[farthest].second) farthest = i;
  }

  std::vector<Job> apart, taken;
  for (size_t i = 0; i < jobs.size(); ++i) (overlaps[i] ? taken : apart).push_back(jobs[i]);
  if (taken.empty()) disjoint = std::move(ranges);
  jobs = std::move(apart);
  return taken;
}

}  // namespace opbuilder::adam
