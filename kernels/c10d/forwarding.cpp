#include "forwarding.h"

#include <utility>

#include "works.h"

namespace opbuilder::allreduce {

Forwarding::Forwarding(BackendPtr gloo, std::unique_ptr<Gpus> gpus)
    : Backend(gloo->getRank(), gloo->getSize()),
      gloo_(std::move(gloo)),
      gpus_(std::move(gpus)),
      has_gpus_(gpus_->exist()) {}

const GpuRoute& Forwarding::gpu_route(at::Device device) {
  if (!route_) {
    route_ = gpus_->open(device);
    if (route_->backend != gloo_) nccl_ = route_->backend;
  }
  return *route_;
}

c10d::Backend& Forwarding::collective(at::TensorList tensors) {
  const bool is_on_gpu = !tensors.empty() && tensors[0].is_cuda();
  const BackendPtr& backend = is_on_gpu ? gpu_route(tensors[0].device()).backend : gloo_;
  if (backend == gloo_) used_gloo_since_barrier_ = true;
  return in_batch(backend);
}

c10d::Backend& Forwarding::pairwise(at::TensorList tensors) {
  if (tensors.empty() || !tensors[0].is_cuda()) return *gloo_;
  if (!nccl_) nccl_ = gpus_->nccl();
  return in_batch(nccl_);
}

c10d::Backend& Forwarding::in_batch(const BackendPtr& backend) {
  if (batch_ && backend == nccl_ && !std::exchange(batch_->has_nccl, true))
    nccl_->startCoalescing();
  return *backend;
}

void Forwarding::startCoalescing() { batch_.emplace(); }

WorkPtr Forwarding::batched(WorkPtr work) {
  if (batch_ && !batch_->has_nccl) batch_->works.push_back(work);
  return work;
}

WorkPtr Forwarding::endCoalescing() {
  TORCH_CHECK(batch_, "no batch of operations was started");
  Batch batch = *std::exchange(batch_, std::nullopt);
  if (batch.has_nccl) batch.works.push_back(nccl_->endCoalescing());
  return Joint::of(std::move(batch.works));
}

WorkPtr Forwarding::gather_into_tensor(at::Tensor& output, at::Tensor& input,
                                       const c10d::GatherOptions& options) {
  WorkPtr work;
  where_supported(BackendPtr::reclaim_copy(&collective(input)),
                  [&](auto& real) -> decltype(void(real.gather_into_tensor(output, input))) {
                    work = real.gather_into_tensor(output, input, options);
                  });
  return work;
}

WorkPtr Forwarding::gloo_barrier(const c10d::BarrierOptions& options, bool always) {
  return used_gloo_since_barrier_.exchange(false) || always ? gloo_->barrier(options) : WorkPtr();
}

WorkPtr Forwarding::gpu_barrier(c10d::BarrierOptions options) {
  if (!route_ || route_->backend == gloo_) return {};
  options.device_ids = {route_->device.index()};
  return nccl_->barrier(options);
}

void Forwarding::setTimeout(std::chrono::milliseconds timeout) {
  for (const BackendPtr& backend : {gloo_, nccl_}) {
    where_supported(backend, [&](auto& real) -> decltype(real.setTimeout(timeout)) {
      real.setTimeout(timeout);
    });
  }
}

void Forwarding::abort() {
  for (const BackendPtr& backend : {gloo_, nccl_}) {
    where_supported(backend, [](auto& real) -> decltype(real.abort()) { real.abort(); });
  }
}

void Forwarding::shutdown() {
  gpus_->close();
  for (const BackendPtr& backend : {gloo_, nccl_}) {
    where_supported(backend, [](auto& real) -> decltype(real.shutdown()) { real.shutdown(); });
  }
}

}  // namespace opbuilder::allreduce
