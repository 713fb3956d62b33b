#include "collectives.h"

#include <ATen/Parallel.h>
#include <ATen/core/LegacyTypeDispatch.h>

#include <stdexcept>
#include <utility>

#include "host/faults.h"
#include "queue.h"
#include "tensors.h"

namespace opbuilder::allreduce {
namespace {

// Less is not worth a connection of its own.
constexpr int64_t kLaneBytes = 1 << 20;
// So that a rank that waits for another host names that one, before its neighbours name it.
constexpr double kGraceSeconds = 1;

CpuTransport::ParallelFor with_spare_cores(const Membership& members) {
  const int cores = members.cores / members.size;
  return [cores](int64_t count, int64_t grain, const CpuTransport::Range& range) {
    // The model uses the cores beside a background call, and idle threads of a pool spin.
    const bool alone = Queue::is_background() || at::get_num_threads() > cores;
    alone ? range(0, count) : at::parallel_for(0, count, grain, range);
  };
}

at::Tensor readable(const at::Tensor& x) { return plain(x.is_conj() ? x.resolve_conj() : x); }

// The tensor itself, if its memory is its values in order.
at::Tensor writable(const at::Tensor& x) {
  const bool is_plain = x.is_contiguous() && !x.is_neg() && !x.is_conj();
  return is_plain ? x : at::empty(x.sizes(), x.options());
}

void write_back(const at::Tensor& to, const at::Tensor& from) {
  if (!to.is_same(from)) to.copy_(from);
}

Part part_of(const at::Tensor& x) { return {address_of(x, 0), static_cast<int64_t>(x.nbytes())}; }

Parts parts_of(const Tensors& tensors, int ranks) {
  Parts parts;
  const int64_t cuts = ranks / static_cast<int64_t>(tensors.size());
  for (const at::Tensor& tensor : tensors) {
    const Part whole = part_of(tensor);
    const int64_t bytes = whole.bytes / cuts;
    for (int64_t cut = 0; cut < cuts; ++cut) parts.push_back({whole.data + cut * bytes, bytes});
  }
  return parts;
}

template <class Function>
Tensors each(const Tensors& tensors, Function function) {
  Tensors results;
  for (const at::Tensor& tensor : tensors) results.push_back(function(tensor));
  return results;
}

// An average's call has the number of ranks as its width.
void divide(const Call& call, const at::Tensor& x) {
  if (call.width != 0) x.div_(static_cast<int64_t>(call.width));
}

}  // namespace

Collectives::Collectives(int descriptor, const Membership& members)
    : channel_(std::make_shared<Segment>(
                   descriptor, members.size,
                   Channel::region_bytes(CpuTransport::buffer_bytes(members.size))),
               members,
               [this] {
                 if (is_aborted_) throw std::runtime_error("the process group was aborted");
                 Queue::check_for_interrupt();
               }),
      transport_(channel_, with_spare_cores(members)),
      exchange_(channel_, with_spare_cores(members)) {}

Collectives::~Collectives() {
  if (channel_.is_of_this_process()) channel_.leave("its process group was destroyed");
}

void Collectives::reach(const Hosts& hosts, std::optional<Lane> lane) {
  hosts_ = hosts;
  lane_ = std::move(lane);
}

void Collectives::run(double timeout, const std::function<void()>& collectives) {
  TORCH_CHECK(failure_.empty(), "the process group cannot be used after this error: ", failure_);
  // As in Gloo, autograd sees nothing, and no version changes.
  const at::AutoDispatchBelowADInplaceOrView below;
  channel_.set_timeout(timeout);
  try {
    if (is_aborted_) throw std::runtime_error("the process group was aborted");
    collectives();
  } catch (const std::exception& error) {
    failure_ = first_line(error);
    channel_.leave(failure_);
    // Closing its connections tells the other hosts.
    lane_.reset();
    throw;
  }
}

void Collectives::all_reduce(const Call& call, const at::Tensor& x) {
  const at::Tensor sum = readable(x);
  if (hosts_.count > 1) {
    sum_across_hosts(call, sum.view({-1}));
  } else {
    transport_.reduce_in_pieces(call, address_of(sum, 0), address_of(sum, 0));
  }
  divide(call, sum);
  write_back(x, sum);
}

// Each lane's rank sums a share of the host's tensors, and then of the hosts'.
void Collectives::sum_across_hosts(const Call& call, const at::Tensor& x) {
  const Membership members = channel_.members();
  const int64_t lanes = std::clamp<int64_t>(part_of(x).bytes / kLaneBytes, 1, hosts_.lanes);
  const Tensors shares = x.tensor_split(lanes);
  Parts parts = parts_of(shares, static_cast<int>(lanes));
  parts.resize(members.size);
  char* const own = parts[members.rank].data;

  exchange_.sum(call, parts, own);
  if (members.rank < lanes) lane_->all_reduce(call, shares[members.rank], members.timeout);
  channel_.set_timeout(members.timeout + kGraceSeconds);
  exchange_.spread(call, own, parts);
  channel_.set_timeout(members.timeout);
}

void Collectives::reduce_scatter(const Call& call, const at::Tensor& out, const Tensors& inputs) {
  const Tensors from = each(inputs, readable);
  const Parts parts = parts_of(from, channel_.members().size * hosts_.count);
  const at::Tensor sum = writable(out);
  hosts_.count > 1 ? scatter_across_hosts(call, sum.view({-1}), parts)
                   : exchange_.sum(call, parts, address_of(sum, 0));
  divide(call, sum);
  write_back(out, sum);
}

// A rank sums what its host has for the ranks of its lane.
void Collectives::scatter_across_hosts(const Call& call, const at::Tensor& out,
                                       const Parts& parts) {
  const int size = channel_.members().size;
  const at::Tensor blocks = at::empty({hosts_.count * out.numel()}, out.options());
  for (int host = 0; host < hosts_.count; ++host) {
    const auto first = parts.begin() + int64_t{host} * size;
    exchange_.sum(call, {first, first + size}, address_of(blocks, host * out.numel()));
  }
  lane_->reduce_scatter(call, blocks, out, channel_.members().timeout);
}

void Collectives::all_gather(const Call& call, const Tensors& outputs, const at::Tensor& input) {
  const at::Tensor from = readable(input);
  const Tensors to = each(outputs, writable);
  exchange_.spread(call, address_of(from, 0), parts_of(to, channel_.members().size));
  for (size_t i = 0; i < to.size(); ++i) write_back(outputs[i], to[i]);
}

void Collectives::broadcast(const Call& call, const at::Tensor& x) {
  const bool is_root = static_cast<int>(call.width) == channel_.members().rank;
  const at::Tensor data = is_root ? readable(x) : writable(x);
  Parts parts(channel_.members().size);
  parts[call.width] = part_of(data);
  exchange_.spread(call, address_of(data, 0), parts);
  if (!is_root) write_back(x, data);
}

}  // namespace opbuilder::allreduce
