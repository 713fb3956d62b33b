#include "cuda/cuda_transport.h"

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "cuda/kernels.h"
#include "host/faults.h"
#include "host/process.h"

namespace opbuilder::allreduce {
namespace {

constexpr uint64_t kGreeting = 0x6f706275696c6421;

// One-shot sends twice its payload to each other rank. Beyond this, two-shot's barriers cost less.
constexpr uint32_t kOneShotPacks = 1 << 16;

// The ranks of a trial have just met, so no kernel of a sound one is this late.
constexpr double kTrialSeconds = 5;

struct Address {
  cudaIpcMemHandle_t handle;
  // A process cannot open its own handle.
  uint64_t process;
  Workspace* pointer;
  cudaUUID_t gpu;
  int multiprocessors;
};

bool share_a_gpu(const Address& a, const Address& b) {
  return memcmp(&a.gpu, &b.gpu, sizeof a.gpu) == 0;
}

}  // namespace

CudaTransport::CudaTransport(Channel& channel) : channel_(channel) {
  C10_CUDA_CHECK(cudaGetDevice(&device_));
  C10_CUDA_CHECK(load_kernels());
  C10_CUDA_CHECK(cudaEventCreateWithFlags(&handover_, cudaEventDisableTiming));
  const Membership& members = channel.members();
  if (members.size == 1) return;

  peers_.rank = members.rank;
  peers_.size = members.size;
  peers_.mailbox_packs =
      std::min(kMailboxPacks / members.size, kOneShotPacks / (members.size - 1)) / 32 * 32;
  set_on_trial(false);
  C10_CUDA_CHECK(
      cudaHostAlloc(reinterpret_cast<void**>(&peers_.fault), sizeof(Fault), cudaHostAllocMapped));
  *peers_.fault = {};

  // Not from torch's allocator, whose expandable segments cannot be shared this way.
  C10_CUDA_CHECK(cudaMalloc(reinterpret_cast<void**>(&own_), sizeof(Workspace)));
  const Workspace::Progress start{kFirstEpoch * kTicketsPerEpoch, kFirstEpoch * kTicketsPerEpoch,
                                  0};
  C10_CUDA_CHECK(cudaMemset(own_, kBlankByte, sizeof(Workspace)));
  C10_CUDA_CHECK(cudaMemcpy(&own_->progress, &start, sizeof start, cudaMemcpyHostToDevice));
  C10_CUDA_CHECK(cudaStreamSynchronize(nullptr));
}

// Errors are dropped: CUDA may be shutting down, or have failed for good.
CudaTransport::~CudaTransport() {
  try {
    const c10::cuda::CUDAGuard guard(static_cast<c10::DeviceIndex>(device_));
    cudaEventDestroy(handover_);
    // Otherwise it all stays until we exit, since to wait for a kernel might take the whole
    // timeout.
    if (own_ && !may_be_in_use_) {
      cudaFree(own_);
      cudaFreeHost(peers_.fault);
    }
    cudaGetLastError();
  } catch (const std::exception&) {
    return;
  }
}

std::string CudaTransport::address() const {
  cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, device_));
  Address own{{}, this_process(), own_, properties.uuid, properties.multiProcessorCount};
  C10_CUDA_CHECK(cudaIpcGetMemHandle(&own.handle, own_));
  return {reinterpret_cast<const char*>(&own), sizeof own};
}

void CudaTransport::connect(const std::vector<std::string>& addresses) {
  may_be_in_use_ = true;
  std::vector<Address> all(peers_.size);
  for (int rank = 0; rank < peers_.size; ++rank) {
    TORCH_CHECK(addresses.at(rank).size() == sizeof(Address), "an address is damaged");
    memcpy(&all[rank], addresses[rank].data(), sizeof(Address));
  }
  for (int rank = 0; rank < peers_.size; ++rank) {
    const Address& other = all[rank];
    // The blocks of all ranks on a GPU must fit on it together, since they wait for each other.
    const auto sharers = std::count_if(all.begin(), all.end(),
                                       [&](const Address& one) { return share_a_gpu(one, other); });
    max_blocks_ = std::clamp(other.multiprocessors / static_cast<int>(sharers), 1, max_blocks_);

    shares_process_ |= std::count_if(all.begin(), all.end(), [&](const Address& one) {
                         return one.process == other.process;
                       }) > 1;

    void* pointer = other.pointer;
    if (other.process != this_process() || !share_a_gpu(other, all[peers_.rank])) {
      C10_CUDA_CHECK(cudaIpcOpenMemHandle(&pointer, other.handle, cudaIpcMemLazyEnablePeerAccess));
      mapped_.push_back(pointer);
    }
    peers_.workspaces[rank] = static_cast<Workspace*>(pointer);
  }
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  C10_CUDA_CHECK(launch_greeting(peers_, kGreeting, stream));
  C10_CUDA_CHECK(cudaStreamSynchronize(stream));
}

// Some drivers grant peer access that then loses writes.
void CudaTransport::confirm() const {
  uint64_t greetings[kMaxGpus];
  C10_CUDA_CHECK(cudaMemcpy(greetings, own_->greetings, sizeof greetings, cudaMemcpyDeviceToHost));
  for (int rank = 0; rank < peers_.size; ++rank) {
    TORCH_CHECK(greetings[rank] == kGreeting, "a write from the GPU of rank ",
                channel_.members().first_rank + rank, " did not arrive");
  }
}

void CudaTransport::set_on_trial(bool on) {
  peers_.is_on_trial = on;
  peers_.timeout_ns =
      static_cast<uint64_t>((on ? kTrialSeconds : channel_.members().timeout) * 1e9);
}

// There is one workspace, so a call on another stream waits for the last one.
void CudaTransport::begin() {
  throw_if_failed();
  use_.stream = c10::cuda::getCurrentCUDAStream();
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  C10_CUDA_CHECK(cudaStreamGetCaptureInfo(use_.stream, &status, &use_.capture));
  if (status == cudaStreamCaptureStatusNone) use_.capture = 0;
  const auto last = std::exchange(use_.capture ? last_captured_ : last_eager_, use_);
  if (last && last->stream != use_.stream && last->capture == use_.capture) {
    C10_CUDA_CHECK(cudaEventRecord(handover_, last->stream));
    C10_CUDA_CHECK(cudaStreamWaitEvent(use_.stream, handover_, 0));
  }
}

void CudaTransport::reduce(const Call& call, const Piece& piece) {
  // The hosts meet first, so that this very call can raise. A replay has the kernel's checks alone.
  if (!use_.capture && hosts_meet_) channel_.meet(call);
  check(launch_reduce(peers_, call, piece, max_blocks_, use_.stream));
  // Within a process, loading a kernel or freeing memory waits for this one, and blocks launches.
  if (!use_.capture && shares_process_) channel_.meet(call);
}

void CudaTransport::normalise(const Piece& piece) {
  C10_CUDA_CHECK(launch_norm(piece, use_.stream));
}

void CudaTransport::synchronize() {
  check(cudaStreamSynchronize(c10::cuda::getCurrentCUDAStream()));
  if (last_eager_) check(cudaStreamSynchronize(last_eager_->stream));
}

void CudaTransport::close() {
  if (!own_) return;
  check(cudaDeviceSynchronize());
  // A graph keeps these addresses, and a late replay must not write to freed memory.
  const bool has_graphs = last_captured_.has_value();
  if (!has_graphs) {
    for (void* pointer : mapped_) cudaIpcCloseMemHandle(pointer);
  }
  channel_.meet({0, 0, 0, Op::kClose, DType::kNone});
  may_be_in_use_ = has_graphs;
}

// A kernel's halt makes every CUDA call fail, and its record says more than they do.
void CudaTransport::check(cudaError_t status) const {
  throw_if_failed();
  C10_CUDA_CHECK(status);
}

void CudaTransport::throw_if_failed() const {
  if (!own_) return;
  const Fault& fault = *peers_.fault;
  Fault::Kind kind = Fault::kNone;
  __atomic_load(&fault.kind, &kind, __ATOMIC_ACQUIRE);
  if (kind == Fault::kNone) return;
  const Membership& members = channel_.members();
  const int rank = members.first_rank + members.rank, other = members.first_rank + fault.other_rank;
  std::string reason = "two of its kernels ran at once, as graphs on two streams may";
  if (kind == Fault::kDisagreement)
    reason = disagreement(rank, fault.call, other, fault.other_call);
  if (kind == Fault::kSilence) reason = channel_.absence(fault.other_rank);
  if (reason.empty()) reason = silence({other}, static_cast<double>(peers_.timeout_ns) / 1e9);
  if (!peers_.is_on_trial) reason += ". This process can no longer use its GPU";
  throw std::runtime_error(reason);
}

}  // namespace opbuilder::allreduce
