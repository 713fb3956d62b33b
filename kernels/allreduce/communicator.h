// The three operations on tensors: it checks them, and hands them to a transport in pieces.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <tuple>

#include "host/channel.h"
#include "transport.h"

namespace opbuilder::allreduce {

class Communicator {
 public:
  // Gives a new tensor with the sum over a group that is larger than the channel.
  using Bridge = std::function<at::Tensor(const at::Tensor& x, const Call& call)>;

  // Takes over the descriptor of a Segment.
  Communicator(int descriptor, const Membership& members, at::Device device,
               std::function<void()> on_idle);
  ~Communicator();

  at::Device device() const { return device_; }
  Transport& transport() const { return *transport_; }
  void set_bridge(Bridge bridge) { bridge_ = std::move(bridge); }
  // For the bridge, during a call: the sum over the channel alone, in place.
  void sum_within_channel(const at::Tensor& x);
  // Likewise: ends the others' waits for this rank.
  void leave_channel(const std::string& reason) { channel_->leave(reason); }

  // out and bias may be undefined.
  at::Tensor all_reduce(const at::Tensor& x, const at::Tensor& out);
  at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias);
  std::tuple<at::Tensor, at::Tensor> norm(const at::Tensor& x, const at::Tensor& residual,
                                          const at::Tensor& weight, double eps);

  // For a call that was refused before it got here.
  void count_refusal() { ++refusals_; }
  void synchronize();
  // With a reason, it waits for no other rank.
  void close(const std::string& reason);

 private:
  class Turn;

  template <class Prepare, class Run>
  void attempt(Prepare prepare, Run run);
  template <class Run>
  void run_or_fail(Run run);
  DType check(const at::Tensor& tensor, const char* name, const at::Tensor& like) const;
  Call call_on(Op op, const at::Tensor& x) const;
  void sum(const Call& call, const at::Tensor& x, const at::Tensor& out);
  void sum_in_pieces(const Call& call, const at::Tensor& x, const at::Tensor& out);
  void multiply_and_sum(const Call& call, const at::Tensor& rows, const at::Tensor& weight,
                        const at::Tensor& bias, const at::Tensor& out);
  bool reaches_others_directly() const { return !bridge_ && members_.size > 1; }

  const Membership members_;
  const at::Device device_;
  const int forks_;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Transport> transport_;
  Bridge bridge_;
  std::atomic<bool> busy_{false};
  std::atomic<uint16_t> refusals_{0};
  std::string failure_;
};

}  // namespace opbuilder::allreduce
