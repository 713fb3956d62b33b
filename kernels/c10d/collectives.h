// Our own collectives on CPU tensors. Each blocks, and only one may run at a time.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lane.h"
#include "parts.h"

namespace opbuilder::allreduce {

using Tensors = std::vector<at::Tensor>;

// Where the group is larger than this rank's channel.
struct Hosts {
  int count = 1;
  // The size of the smallest host. So many ranks of each have a lane.
  int lanes = 0;
  bool are_equal = true;
};

class Collectives {
 public:
  // Takes over the descriptor of a Segment.
  Collectives(int descriptor, const Membership& members);
  ~Collectives();

  void reach(const Hosts& hosts, std::optional<Lane> lane);
  const Hosts& hosts() const { return hosts_; }

  // Runs one or more of the functions below. If they throw, every later run does too.
  void run(double timeout, const std::function<void()>& collectives);
  // From any thread: ends the wait in progress, and refuses later runs.
  void abort() { is_aborted_ = true; }

  // Tensors may have any strides. A list has one tensor for each rank, or one for them all.
  void all_reduce(const Call& call, const at::Tensor& x);
  void reduce_scatter(const Call& call, const at::Tensor& out, const Tensors& inputs);
  // These three reach this host alone.
  void all_gather(const Call& call, const Tensors& outputs, const at::Tensor& input);
  void broadcast(const Call& call, const at::Tensor& x);
  void barrier(const Call& call) { channel_.meet(call); }

 private:
  void sum_across_hosts(const Call& call, const at::Tensor& x);
  void scatter_across_hosts(const Call& call, const at::Tensor& out, const Parts& parts);

  Channel channel_;
  CpuTransport transport_;
  PartExchange exchange_;
  Hosts hosts_;
  std::optional<Lane> lane_;
  std::atomic<bool> is_aborted_{false};
  std::string failure_;
};

}  // namespace opbuilder::allreduce
