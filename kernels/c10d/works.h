// Work that needs no queue.
#pragma once

#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "queue.h"

namespace opbuilder::allreduce {

// What has been launched on a GPU's current stream. As with NCCL, a wait holds up only a stream.
class Launched : public c10d::Work {
 public:
  Launched(int rank, c10d::OpType type, const char* title, at::Tensor output)
      : Work(rank, type, title), outputs_{std::move(output)}, event_(device().type()) {
    event_.record(current_stream());
    finish();
  }

  bool isCompleted() override { return event_.query(); }
  void synchronize() override { event_.block(current_stream()); }
  std::vector<at::Tensor> result() override { return outputs_; }

  bool wait(std::chrono::milliseconds) override {
    synchronize();
    return true;
  }

  // Made when it is asked for, since it takes as long as the launch.
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    synchronize();
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(),
                                                           std::vector<c10::Device>{device()});
    future->markCompleted(outputs_);
    return future;
  }

 private:
  at::Device device() const { return outputs_[0].device(); }
  c10::Stream current_stream() const {
    return c10::impl::VirtualGuardImpl(device().type()).getStream(device());
  }

  std::vector<at::Tensor> outputs_;
  c10::Event event_;
};

// Several as one.
class Joint : public c10d::Work {
 public:
  // Leaves out the null ones, which NCCL gives for what needs no wait.
  static WorkPtr of(std::vector<WorkPtr> works) {
    works.erase(std::remove(works.begin(), works.end(), WorkPtr()), works.end());
    if (works.size() == 1) return works[0];
    return c10::make_intrusive<Joint>(std::move(works));
  }

  explicit Joint(std::vector<WorkPtr> works) : works_(std::move(works)) {}

  bool isCompleted() override {
    return std::all_of(works_.begin(), works_.end(),
                       [](auto& work) { return work->isCompleted(); });
  }

  bool wait(std::chrono::milliseconds timeout) override {
    return std::all_of(works_.begin(), works_.end(),
                       [&](auto& work) { return work->wait(timeout); });
  }

  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    c10::List<c10::intrusive_ptr<c10::ivalue::Future>> futures(
        c10::FutureType::create(c10::ListType::ofTensors()));
    for (const WorkPtr& work : works_) futures.push_back(work->getFuture());
    return c10::collectAll(futures);
  }

 private:
  std::vector<WorkPtr> works_;
};

}  // namespace opbuilder::allreduce
