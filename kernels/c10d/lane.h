// Joins one rank of each host through a Gloo group of their own.
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

#include "call.h"

namespace opbuilder::allreduce {

class Lane {
 public:
  // ranks has each member's number in the whole group.
  Lane(c10::intrusive_ptr<c10d::Backend> gloo, std::vector<int> ranks);

  int hosts() const { return static_cast<int>(ranks_.size()); }

  // In place. The tensors of both functions are flat and contiguous.
  void all_reduce(const Call& call, const at::Tensor& x, double timeout);
  // x has a block for each host, and is overwritten.
  void reduce_scatter(const Call& call, at::Tensor x, at::Tensor out, double timeout);

 private:
  bool compare_and_sum_if_small(const Call& call, const at::Tensor& x, double timeout);

  c10::intrusive_ptr<c10d::Backend> gloo_;
  std::vector<int> ranks_;
};

}  // namespace opbuilder::allreduce
