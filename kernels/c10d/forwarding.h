// A backend that leaves every operation to Gloo or NCCL, by the device of its tensors.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <type_traits>
#include <vector>

#include "queue.h"

namespace opbuilder::allreduce {

using BackendPtr = c10::intrusive_ptr<c10d::Backend>;
using Tensors = std::vector<at::Tensor>;
using TensorLists = std::vector<Tensors>;

// How a group's GPU tensors travel.
struct GpuRoute {
  at::Device device;
  BackendPtr backend;
  // The communicator that sums up to so many bytes on that device. There is none if that is zero.
  int64_t handle, most_bytes;
};

// The group's GPUs, which are known only when the first tensor on one comes.
class Gpus {
 public:
  virtual ~Gpus() = default;
  virtual bool exist() = 0;
  virtual bool are_in_use() = 0;
  // Needs no other rank.
  virtual BackendPtr nccl(at::Device device) = 0;
  // Needs all ranks.
  virtual GpuRoute open(at::Device device) = 0;
  virtual void close() = 0;
};

// Calls the function if this torch's Backend has what it uses.
template <class Function>
void where_supported(const BackendPtr& backend, Function function) {
  if constexpr (std::is_invocable_v<Function, c10d::Backend&>) {
    if (backend) function(*backend);
  }
}

// A virtual function with no `override` is one that older torches lack.
class Forwarding : public c10d::Backend {
 public:
  Forwarding(BackendPtr gloo, std::unique_ptr<Gpus> gpus);

  WorkPtr allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    return forward(tensors, &Backend::allreduce_sparse, tensors, options);
  }
  WorkPtr reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    return forward(tensors, &Backend::reduce, tensors, options);
  }
  WorkPtr allgather_coalesced(TensorLists& outputs, Tensors& inputs,
                              const c10d::AllgatherOptions& options) override {
    TORCH_CHECK(!must_split(inputs), "all_gather_coalesced takes no GPU tensors. Use all_gather");
    return forward(inputs, &Backend::allgather_coalesced, outputs, inputs, options);
  }
  WorkPtr gather(TensorLists& outputs, Tensors& inputs,
                 const c10d::GatherOptions& options) override {
    return forward(inputs, &Backend::gather, outputs, inputs, options);
  }
  virtual WorkPtr gather_into_tensor(at::Tensor& output, at::Tensor& input,
                                     const c10d::GatherOptions& options);
  WorkPtr scatter(Tensors& outputs, TensorLists& inputs,
                  const c10d::ScatterOptions& options) override {
    return forward(outputs, &Backend::scatter, outputs, inputs, options);
  }
  WorkPtr alltoall_base(at::Tensor& output, at::Tensor& input, std::vector<int64_t>& output_sizes,
                        std::vector<int64_t>& input_sizes,
                        const c10d::AllToAllOptions& options) override {
    return forward(input, &Backend::alltoall_base, output, input, output_sizes, input_sizes,
                   options);
  }
  WorkPtr alltoall(Tensors& outputs, Tensors& inputs,
                   const c10d::AllToAllOptions& options) override {
    return forward(inputs, &Backend::alltoall, outputs, inputs, options);
  }
  WorkPtr send(Tensors& tensors, int to, int tag) override {
    return batched(pairwise(tensors).send(tensors, to, tag));
  }
  WorkPtr recv(Tensors& tensors, int from, int tag) override {
    return batched(pairwise(tensors).recv(tensors, from, tag));
  }
  WorkPtr recvAnysource(Tensors& tensors, int tag) override {
    return batched(pairwise(tensors).recvAnysource(tensors, tag));
  }
  void monitoredBarrier(const c10d::BarrierOptions& options, bool wait_for_all) override {
    gloo_->monitoredBarrier(options, wait_for_all);
  }
  void setSequenceNumberForGroup() override {}
  uint64_t getSequenceNumberForGroup() override { return gloo_->getSequenceNumberForGroup(); }

  // NCCL's sends and receives block each other unless they are batched. Gloo's users expect a
  // Work for each.
  virtual bool supportsCoalescing() const { return gpus_->are_in_use(); }
  void startCoalescing() override;
  WorkPtr endCoalescing() override;

  virtual void setTimeout(std::chrono::milliseconds timeout);
  virtual void abort();
  virtual void shutdown();

  // The first call needs all ranks.
  const GpuRoute& gpu_route(at::Device device);

 protected:
  // Leaves a collective to the backend for the device of these tensors.
  template <class Method, class... Arguments>
  WorkPtr forward(at::TensorList tensors, Method method, Arguments&... arguments) {
    c10d::Backend& real = collective(tensors);
    return forwarded(real, std::invoke(method, real, arguments...));
  }
  // Gloo's coalesced operations refuse GPU tensors, or read them as the host's memory.
  bool must_split(at::TensorList tensors);
  // Adds the work to the open batch, if there is one.
  WorkPtr batched(WorkPtr work);
  // Has the current stream wait for NCCL's collectives, which keep their order among themselves.
  void follow_nccl();
  bool is_batching() const { return batch_.has_value(); }
  // Each barrier that has collectives to wait for, or else null.
  WorkPtr gloo_barrier(const c10d::BarrierOptions& options, bool always);
  WorkPtr gpu_barrier(c10d::BarrierOptions options);

 private:
  struct Batch {
    std::vector<WorkPtr> works;
    bool has_nccl = false;
  };

  c10d::Backend& collective(at::TensorList tensors);
  WorkPtr forwarded(const c10d::Backend& real, WorkPtr work);
  c10d::Backend& pairwise(at::TensorList tensors);
  c10d::Backend& in_batch(const BackendPtr& backend);

  const BackendPtr gloo_;
  const std::unique_ptr<Gpus> gpus_;
  BackendPtr nccl_;
  std::optional<GpuRoute> route_;
  std::optional<Batch> batch_;
  WorkPtr last_of_nccl_;
  std::atomic<bool> used_gloo_since_barrier_{false};
};

}  // namespace opbuilder::allreduce
