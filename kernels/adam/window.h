// Where a shard lies in the whole tensor, whose noise it must draw. For host and device code.
#pragma once

#include "formats.h"

namespace opbuilder::adam {

struct Window {
  static constexpr int kMaxCuts = 3;

  // After every `run` elements of the shard, the whole has `gap` that other ranks hold.
  struct Cut {
    int64_t run, gap;
  };

  int64_t first;
  int count;
  // Each run is a multiple of the one before.
  Cut cuts[kMaxCuts];

  // What to add to an index in the shard.
  OPBUILDER_INLINE int64_t shift_at(int64_t i) const {
    int64_t shift = first;
    // A fixed length, so that a GPU keeps the cuts in registers.
    for (int k = 0; k < kMaxCuts; ++k) {
      if (k < count) shift += i / cuts[k].run * cuts[k].gap;
    }
    return shift;
  }

  // How many elements from i on have the same shift, if it ever changes.
  OPBUILDER_INLINE int64_t rest_of_run(int64_t i) const {
    return count == 0 ? INT64_MAX : cuts[0].run - i % cuts[0].run;
  }

  OPBUILDER_INLINE bool has_runs_of(int width) const {
    return count == 0 || cuts[0].run % width == 0;
  }
};

}  // namespace opbuilder::adam
