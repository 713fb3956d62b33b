// Sums through device memory that the ranks map from each other, on torch's current stream.
#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <string>
#include <vector>

#include "cuda/workspace.h"
#include "host/channel.h"
#include "transport.h"

namespace opbuilder::allreduce {

// Its device must be the current one in every call.
class CudaTransport : public Transport {
 public:
  explicit CudaTransport(Channel& channel);
  ~CudaTransport() override;

  // To set up, every rank takes each of these steps only when all have taken the one before.
  // The last two throw if there is no peer access.
  std::string address() const;
  void connect(const std::vector<std::string>& addresses);
  void confirm() const;
  // As NCCL does, with no wait for the other hosts. Only the kernels then notice a fault.
  void launch_at_once() { hosts_meet_ = false; }
  // On trial, a kernel soon gives up on the others, and leaves the GPU usable.
  void set_on_trial(bool on);

  int64_t capacity() const override { return sizeof(Workspace::staging); }
  void begin() override;
  void* staging() override { return own_ ? own_->staging : nullptr; }
  void reduce(const Call& call, const Piece& piece) override;
  void normalise(const Piece& piece) override;
  void synchronize() override;
  void close() override;

 private:
  struct Use {
    cudaStream_t stream;
    // Zero if the stream was not capturing.
    unsigned long long capture;
  };

  void check(cudaError_t status) const;
  void throw_if_failed() const;

  Channel& channel_;
  int device_ = 0, max_blocks_ = kMaxBlocks;
  Workspace* own_ = nullptr;
  Peers peers_{};
  std::vector<void*> mapped_;
  // By another rank, a running kernel or a graph.
  bool may_be_in_use_ = false;
  // Whether any two ranks are threads of one process.
  bool shares_process_ = false;
  bool hosts_meet_ = true;
  cudaEvent_t handover_ = nullptr;
  Use use_{};
  std::optional<Use> last_eager_, last_captured_;
};

}  // namespace opbuilder::allreduce
