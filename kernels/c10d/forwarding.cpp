#include "forwarding.h"

#include <utility>

#include "works.h"

namespace opbuilder::allreduce {

Forwarding::Forwarding(BackendPtr gloo, std::unique_ptr<Gpus> gpus)
    : Backend(gloo->getRank(), gloo->getSize()), gloo_(std::move(gloo)), gpus_(std::move(gpus)) {}

const GpuRoute& Forwarding::gpu_route(at::Device device) {
  if (!route_) {
    route_ = gpus_->open(device);
    if (route_->backend != gloo_) nccl_ = route_->backend;
  }
  return *route_;
}

c10d::Backend& Forwarding::collective(at::TensorList tensors) {
  const bool is_on_gpu = !tensors.empty() && tensors[0].is_cuda();
  return in_batch(is_on_gpu ? gpu_route(tensors[0].device()).backend : gloo_);
}

bool Forwarding::must_split(at::TensorList tensors) {
  return !tensors.empty() && tensors[0].is_cuda() &&
         gpu_route(tensors[0].device()).backend == gloo_;
}

WorkPtr Forwarding::forwarded(const c10d::Backend& real, WorkPtr work) {
  if (&real == gloo_.get()) {
    used_gloo_since_barrier_ = true;
  } else if (work && route_ && route_->most_bytes > 0) {
    last_of_nccl_ = work;
  }
  return batched(std::move(work));
}

void Forwarding::follow_nccl() {
  if (const WorkPtr work = std::exchange(last_of_nccl_, {})) work->wait();
}

c10d::Backend& Forwarding::pairwise(at::TensorList tensors) {
  if (tensors.empty() || !tensors[0].is_cuda()) return *gloo_;
  if (!nccl_) nccl_ = gpus_->nccl(tensors[0].device());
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
  if (batch.has_nccl) batch.works.push_back(forwarded(*nccl_, nccl_->endCoalescing()));
  return Joint::of(std::move(batch.works));
}

WorkPtr Forwarding::gather_into_tensor(at::Tensor& output, at::Tensor& input,
                                       const c10d::GatherOptions& options) {
  WorkPtr work;
  where_supported(BackendPtr::reclaim_copy(&collective(input)),
                  [&](auto& real) -> decltype(void(real.gather_into_tensor(output, input))) {
                    work = forwarded(real, real.gather_into_tensor(output, input, options));
                  });
  return work;
}

WorkPtr Forwarding::gloo_barrier(const c10d::BarrierOptions& options, bool always) {
  return used_gloo_since_barrier_.exchange(false) || always ? gloo_->barrier(options) : WorkPtr();
}

WorkPtr Forwarding::gpu_barrier(c10d::BarrierOptions options) {
  // A program may count on such a barrier to connect NCCL's ranks, before some of them send.
  if (!options.device_ids.empty() && gpus_->exist()) {
    gpu_route({at::kCUDA, static_cast<c10::DeviceIndex>(options.device_ids[0])});
  }
  if (!route_ || route_->backend == gloo_) return {};
  follow_nccl();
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
  last_of_nccl_.reset();
  gpus_->close();
  for (const BackendPtr& backend : {gloo_, nccl_}) {
    where_supported(backend, [](auto& real) -> decltype(real.shutdown()) { real.shutdown(); });
  }
}

}  // namespace opbuilder::allreduce
