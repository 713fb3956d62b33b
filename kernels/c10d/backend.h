// The backend "opbuilder": it decides which operations are ours, and forwards the rest.
//
// Every rank must decide alike, so a decision rests on nothing that may differ, such as strides.
#pragma once

#include <atomic>
#include <memory>

#include "collectives.h"
#include "forwarding.h"

namespace opbuilder::allreduce {

class Backend final : public Forwarding {
 public:
  // collectives is null where no two ranks share a host.
  Backend(BackendPtr gloo, std::unique_ptr<Gpus> gpus, std::shared_ptr<Collectives> collectives,
          double timeout);
  ~Backend() override;

  const std::string getBackendName() const override { return "opbuilder"; }
  double timeout() const { return timeout_; }

  WorkPtr allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  WorkPtr allreduce_coalesced(Tensors& tensors,
                              const c10d::AllreduceCoalescedOptions& options) override;
  WorkPtr broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override;
  WorkPtr allgather(TensorLists& outputs, Tensors& inputs,
                    const c10d::AllgatherOptions& options) override;
  WorkPtr _allgather_base(at::Tensor& output, at::Tensor& input,
                          const c10d::AllgatherOptions& options) override;
  WorkPtr allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::AllgatherOptions& options) override;
  WorkPtr reduce_scatter(Tensors& outputs, TensorLists& inputs,
                         const c10d::ReduceScatterOptions& options) override;
  WorkPtr _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                               const c10d::ReduceScatterOptions& options) override;
  WorkPtr reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::ReduceScatterOptions& options) override;
  WorkPtr barrier(const c10d::BarrierOptions& options) override;

  // Newer torches' names. Theirs lead to the above too, but refuse a call from within a callback.
  virtual WorkPtr all_gather_single(at::Tensor& output, at::Tensor& input,
                                    const c10d::AllgatherOptions& options) {
    return _allgather_base(output, input, options);
  }
  virtual WorkPtr all_gather_single_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::AllgatherOptions& options) {
    return allgather_into_tensor_coalesced(outputs, inputs, options);
  }
  virtual WorkPtr reduce_scatter_single(at::Tensor& output, at::Tensor& input,
                                        const c10d::ReduceScatterOptions& options) {
    return _reduce_scatter_base(output, input, options);
  }
  virtual WorkPtr reduce_scatter_single_coalesced(Tensors& outputs, Tensors& inputs,
                                                  const c10d::ReduceScatterOptions& options) {
    return reduce_scatter_tensor_coalesced(outputs, inputs, options);
  }

  void setTimeout(std::chrono::milliseconds timeout) override;
  void abort() override;
  void shutdown() override;

 private:
  // One collective of a task. Each of the lists has a tensor for every rank, or one for them all.
  struct Pairing {
    at::Tensor own;
    Tensors all;
  };
  using Pairings = std::vector<Pairing>;

  bool is_ours(const at::Tensor& x) const;
  bool is_ours(const at::Tensor& x, const c10d::ReduceOp& op) const;
  bool fits(const Pairing& pairing) const;
  Call moving(Op op, const at::Tensor& x, int64_t root = 0) const;
  Call summing(Op op, const at::Tensor& x, const c10d::ReduceOp& how) const;

  // Each gives null if the operation is not ours.
  WorkPtr sum(const Tensors& tensors, const c10d::AllreduceOptions& options);
  WorkPtr sum_on_gpu(const at::Tensor& x, const c10d::ReduceOp& op);
  WorkPtr gather_all(Pairings pairings, const c10d::AllgatherOptions& options);
  WorkPtr sum_and_scatter(Pairings pairings, const c10d::ReduceScatterOptions& options);

  template <class CallOptions, class Run>
  WorkPtr submit(c10d::OpType type, const char* title, Tensors outputs, const CallOptions& options,
                 Run run);
  // The rest are the arguments of forward().
  template <class... Forwarded>
  WorkPtr ours_or(WorkPtr ours, Forwarded&&... forwarded);

  std::shared_ptr<Collectives> collectives_;
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  const pid_t process_;
  std::atomic<double> timeout_;
  std::atomic<uint16_t> refusals_{0};
};

}  // namespace opbuilder::allreduce
