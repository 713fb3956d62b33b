#include "communicator.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/GradMode.h>
#include <pthread.h>

#include <algorithm>
#include <cmath>

#include "cpu/cpu_transport.h"
#include "gemm.h"
#include "host/faults.h"
#include "tensors.h"
#ifdef OPBUILDER_WITH_CUDA
#include "cuda/cuda_transport.h"
#endif

namespace opbuilder::allreduce {
namespace {

// How many forks lie between the process that loaded us and this one.
int count_forks() {
  static int forks = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

std::unique_ptr<Transport> make_transport(Channel& channel, at::Device device) {
#ifdef OPBUILDER_WITH_CUDA
  if (device.is_cuda()) return std::make_unique<CudaTransport>(channel);
#endif
  TORCH_CHECK_VALUE(device.is_cpu(), "there are no kernels for ", device);
  const int cores = channel.members().cores / channel.members().size;
  return std::make_unique<CpuTransport>(
      channel, [cores](int64_t count, int64_t grain, const CpuTransport::Range& range) {
        // Idle threads of the pool spin, and would take the cores of other ranks.
        at::get_num_threads() > cores ? range(0, count) : at::parallel_for(0, count, grain, range);
      });
}

}  // namespace

// Excludes other threads. They are refused: had they waited, each rank might order them
// differently.
class Communicator::Turn {
 public:
  explicit Turn(Communicator& owner) : busy_(owner.busy_) {
    TORCH_CHECK(count_forks() == owner.forks_,
                "a forked process cannot use its parent's communicator");
    TORCH_CHECK(!busy_.exchange(true), "another thread is in a call of this communicator");
  }
  ~Turn() { busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& busy_;
};

Communicator::Communicator(int descriptor, const Membership& members, at::Device device,
                           std::function<void()> on_idle)
    : members_(members), device_(device), forks_(count_forks()) {
  const int64_t buffer =
      device.is_cpu() && members.size > 1 ? CpuTransport::buffer_bytes(members.size) : 0;
  channel_ = std::make_unique<Channel>(
      std::make_shared<Segment>(descriptor, members.size, Channel::region_bytes(buffer)), members,
      std::move(on_idle));
  const c10::DeviceGuard guard(device_);
  transport_ = make_transport(*channel_, device_);
}

Communicator::~Communicator() {
  if (count_forks() != forks_) {
    // A child must not speak for its parent, nor touch its GPU.
    static_cast<void>(transport_.release());
  } else if (channel_) {
    channel_->leave("its communicator was deleted");
  }
}

template <class Run>
void Communicator::run_or_fail(Run run) {
  TORCH_CHECK(channel_, "the communicator is closed");
  TORCH_CHECK(failure_.empty(), "the communicator cannot be used after this error: ", failure_);
  try {
    run();
  } catch (const std::exception& error) {
    // The ranks are out of step now.
    failure_ = first_line(error);
    channel_->leave(failure_);
    throw;
  }
}

// prepare checks and allocates. If it throws, nothing has been sent.
template <class Prepare, class Run>
void Communicator::attempt(Prepare prepare, Run run) {
  std::optional<Turn> turn;
  const c10::DeviceGuard guard(device_);
  try {
    turn.emplace(*this);
    prepare();
  } catch (...) {
    count_refusal();
    throw;
  }
  run_or_fail([&] {
    transport_->begin();
    run();
  });
}

DType Communicator::check(const at::Tensor& tensor, const char* name,
                          const at::Tensor& like) const {
  TORCH_CHECK_TYPE(tensor.layout() == at::kStrided && !tensor.is_nested(), name, " must be dense");
  TORCH_CHECK_VALUE(tensor.device() == device_, name, " is on ", tensor.device(),
                    ", but the communicator is for ", device_);
  const at::ScalarType type = tensor.scalar_type();
  TORCH_CHECK_TYPE(type == like.scalar_type(), name, " must be ", like.scalar_type(),
                   " like the input, not ", type);
  TORCH_CHECK_TYPE(type_of(tensor) != DType::kNone, name,
                   " must be float32, float16 or bfloat16, not ", type);
  return type_of(tensor);
}

Call Communicator::call_on(Op op, const at::Tensor& x) const {
  const auto width = static_cast<uint32_t>(op == Op::kAllReduce ? 0 : x.size(-1));
  return {x.numel(), width, refusals_.load(), op, check(x, "x", x)};
}

void Communicator::sum_in_pieces(const Call& call, const at::Tensor& x, const at::Tensor& out) {
  transport_->reduce_in_pieces(call, address_of(x, 0), address_of(out, 0));
}

void Communicator::sum(const Call& call, const at::Tensor& x, const at::Tensor& out) {
  if (reaches_others_directly()) return sum_in_pieces(call, x, out);
  out.copy_(bridge_ ? bridge_(x, call) : x);
}

void Communicator::sum_within_channel(const at::Tensor& x) {
  TORCH_CHECK(busy_.load() && x.is_contiguous());
  if (members_.size > 1) sum_in_pieces(call_on(Op::kAllReduce, x), x, x);
}

at::Tensor Communicator::all_reduce(const at::Tensor& x, const at::Tensor& out) {
  Call call{};
  at::Tensor from, to;
  const auto prepare = [&] {
    call = call_on(Op::kAllReduce, x);
    from = plain(x);
    if (out.defined()) {
      check(out, "out", x);
      TORCH_CHECK_VALUE(out.sizes() == x.sizes(), "out must have the shape ", x.sizes(), ", not ",
                        out.sizes());
      at::assert_no_internal_overlap(out);
      out.unsafeGetTensorImpl()->bump_version();
      // By address, since tensors of two storages can overlap too.
      const char *a = address_of(from, 0), *b = address_of(out, 0);
      const bool apart = a == b || std::abs(a - b) >= static_cast<int64_t>(from.nbytes());
      if (apart && out.is_contiguous() && !out.is_neg()) to = out;
    }
    if (!to.defined()) to = at::empty(x.sizes(), x.options());
  };
  attempt(prepare, [&] { sum(call, from, to); });
  return out.defined() && !to.is_same(out) ? out.copy_(to) : to;
}

void Communicator::multiply_and_sum(const Call& call, const at::Tensor& rows,
                                    const at::Tensor& weight, const at::Tensor& bias,
                                    const at::Tensor& out) {
  const int64_t width = weight.size(0);
  const int64_t most = call.count ? transport_->capacity() / (width * size_of(call.type)) : 0;
  if (!reaches_others_directly() || most == 0) {
    gemm(out.data_ptr(), rows, weight, bias);
    return sum(call, out, out);
  }
  for_pieces(rows.size(0), most, [&](int64_t row, int64_t count) {
    void* const staging = transport_->staging();
    gemm(staging, count == rows.size(0) ? rows : rows.narrow(0, row, count), weight, bias);
    transport_->reduce(call, {call.type, count * width, staging, address_of(out, row * width)});
  });
}

at::Tensor Communicator::linear(const at::Tensor& input, const at::Tensor& weight,
                                const at::Tensor& bias) {
  const c10::NoGradGuard no_grad;
  at::Tensor rows, out;
  const auto prepare = [&] {
    check(input, "input", input);
    check(weight, "weight", input);
    TORCH_CHECK_VALUE(input.dim() >= 1 && weight.dim() == 2 && weight.size(1) == input.size(-1),
                      "input must have the shape [..., K] and weight [N, K], not ", input.sizes(),
                      " and ", weight.sizes());
    if (bias.defined()) {
      check(bias, "bias", input);
      TORCH_CHECK_VALUE(bias.dim() == 1 && bias.size(0) == weight.size(0),
                        "bias must have the shape [", weight.size(0), "], not ", bias.sizes());
    }
    at::DimVector shape(input.sizes());
    rows = input.reshape({c10::multiply_integers(shape.begin(), shape.end() - 1), shape.back()});
    shape.back() = weight.size(0);
    out = at::empty(shape, input.options());
  };
  attempt(prepare, [&] {
    const bool is_first = members_.first_rank + members_.rank == 0;
    multiply_and_sum(call_on(Op::kLinear, out), rows, weight, is_first ? bias : at::Tensor(), out);
  });
  return out;
}

std::tuple<at::Tensor, at::Tensor> Communicator::norm(const at::Tensor& x,
                                                      const at::Tensor& residual,
                                                      const at::Tensor& weight, double eps) {
  const c10::NoGradGuard no_grad;
  at::Tensor from, old_residual, scales, normed, new_residual;
  const auto prepare = [&] {
    check(x, "x", x);
    check(residual, "residual", x);
    check(weight, "weight", x);
    TORCH_CHECK_VALUE(x.dim() >= 1 && residual.sizes() == x.sizes() && weight.dim() == 1 &&
                          weight.size(0) == x.size(-1),
                      "x and residual must have one shape [..., N] and weight [N], not ", x.sizes(),
                      ", ", residual.sizes(), " and ", weight.sizes());
    TORCH_CHECK_VALUE(std::isfinite(eps) && eps >= 0, "eps must be a number of at least 0, not ",
                      eps);
    from = plain(x), old_residual = plain(residual), scales = plain(weight);
    normed = at::empty(x.sizes(), x.options());
    new_residual = at::empty(x.sizes(), x.options());
  };
  attempt(prepare, [&] {
    const Call call = call_on(Op::kNorm, x);
    if (call.count == 0) return sum(call, from, new_residual);
    constexpr int64_t kUnit = Transport::kRowAlignment;
    const int64_t width = x.size(-1),
                  row_bytes = (width * size_of(call.type) + kUnit - 1) / kUnit * kUnit;
    const bool fused = reaches_others_directly() && row_bytes <= transport_->capacity();
    if (!fused && (bridge_ || members_.size > 1)) {
      sum(call, from, new_residual);
      from = new_residual;
    }
    const int64_t rows = std::max<int64_t>(1, transport_->best_piece() / row_bytes);
    for_pieces(call.count, rows * width, [&](int64_t at, int64_t count) {
      const Piece piece{call.type,
                        count,
                        address_of(from, at),
                        address_of(new_residual, at),
                        address_of(old_residual, at),
                        address_of(scales, 0),
                        address_of(normed, at),
                        width,
                        static_cast<float>(eps)};
      fused ? transport_->reduce(call, piece) : transport_->normalise(piece);
    });
  });
  return {normed, new_residual};
}

void Communicator::synchronize() {
  const Turn turn(*this);
  const c10::DeviceGuard guard(device_);
  run_or_fail([&] { transport_->synchronize(); });
}

void Communicator::close(const std::string& reason) {
  if (count_forks() != forks_) return;
  const Turn turn(*this);
  if (!channel_) return;
  const auto release = [&] {
    channel_->leave(reason.empty() ? "it closed the communicator" : reason);
    transport_.reset();
    channel_.reset();
    bridge_ = nullptr;
  };
  try {
    if (reason.empty() && failure_.empty()) {
      const c10::DeviceGuard guard(device_);
      run_or_fail([&] { transport_->close(); });
    }
  } catch (...) {
    release();
    throw;
  }
  release();
}

}  // namespace opbuilder::allreduce
