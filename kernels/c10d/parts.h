// The two exchanges that all collectives but the all-reduce are made of. They need no torch.
#pragma once

#include <vector>

#include "cpu/cpu_transport.h"

namespace opbuilder::allreduce {

struct Part {
  char* data;
  int64_t bytes;
};

// One for each rank of the channel. All ranks must give the same sizes, which may be zero.
using Parts = std::vector<Part>;

class PartExchange {
 public:
  PartExchange(Channel& channel, CpuTransport::ParallelFor parallel_for);

  // Fills each rank's part with what that rank has at `own`, which may be its part.
  void spread(const Call& call, const char* own, const Parts& parts);
  // Writes the sum of what all ranks have in this rank's part to `out`, which may be that part.
  void sum(const Call& call, const Parts& parts, char* out);

 private:
  void copy(const char* from, char* to, int64_t bytes) const;
  template <class Work>
  void share_out(int64_t bytes, Work work) const;

  Channel& channel_;
  CpuTransport::ParallelFor parallel_for_;
};

}  // namespace opbuilder::allreduce
