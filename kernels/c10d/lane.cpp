#include "lane.h"

#include <stdexcept>
#include <utility>

#include "cpu/kernels.h"
#include "host/faults.h"
#include "tensors.h"

namespace opbuilder::allreduce {
namespace {

// Gloo ends the process when it is given two sizes, so every call starts with a message of one.
struct Frame {
  Call call;
  char data[4096];
};

template <class Options>
Options limited_to(double seconds) {
  Options options;
  options.timeout = std::chrono::milliseconds(static_cast<int64_t>(seconds * 1e3) + 1);
  return options;
}

void wait_for_hosts(const c10::intrusive_ptr<c10d::Work>& work) {
  try {
    work->wait();
  } catch (const std::exception& error) {
    throw std::runtime_error(std::string("a rank of another host is gone or did not answer: ") +
                             error.what());
  }
}

}  // namespace

Lane::Lane(c10::intrusive_ptr<c10d::Backend> gloo, std::vector<int> ranks)
    : gloo_(std::move(gloo)), ranks_(std::move(ranks)) {}

bool Lane::compare_and_sum_if_small(const Call& call, const at::Tensor& x, double timeout) {
  const bool is_small = x.nbytes() <= sizeof(Frame::data);
  std::vector<at::Tensor> own{at::zeros({sizeof(Frame)}, at::kByte)};
  auto& frame = *static_cast<Frame*>(own[0].data_ptr());
  frame.call = call;
  if (is_small && x.numel() != 0) memcpy(frame.data, x.data_ptr(), x.nbytes());

  const at::Tensor all = at::empty({hosts(), sizeof(Frame)}, at::kByte);
  std::vector<std::vector<at::Tensor>> rows{all.unbind()};
  wait_for_hosts(gloo_->allgather(rows, own, limited_to<c10d::AllgatherOptions>(timeout)));

  std::vector<const void*> sources;
  for (int host = 0; host < hosts(); ++host) {
    const Frame& theirs = static_cast<const Frame*>(all.data_ptr())[host];
    if (memcmp(&theirs.call, &call, sizeof call) != 0) {
      throw std::runtime_error(
          disagreement(ranks_[gloo_->getRank()], call, ranks_[host], theirs.call));
    }
    sources.push_back(theirs.data);
  }
  if (!is_small) return false;
  allreduce_finish.get()(sources.data(), hosts(), Piece::sum_into(call.type, x.data_ptr()), 0,
                         x.numel());
  return true;
}

void Lane::all_reduce(const Call& call, const at::Tensor& x, double timeout) {
  if (compare_and_sum_if_small(call, x, timeout)) return;
  std::vector<at::Tensor> tensors{x};
  wait_for_hosts(gloo_->allreduce(tensors, limited_to<c10d::AllreduceOptions>(timeout)));
}

void Lane::reduce_scatter(const Call& call, at::Tensor x, at::Tensor out, double timeout) {
  if (compare_and_sum_if_small(call, x, timeout)) {
    out.copy_(x.narrow(0, gloo_->getRank() * out.numel(), out.numel()));
    return;
  }
  // Each host is sent only its own blocks. Gloo's reduce-scatter sends every block to all.
  at::Tensor blocks = at::empty_like(x);
  std::vector<int64_t> equal_sizes;
  wait_for_hosts(gloo_->alltoall_base(blocks, x, equal_sizes, equal_sizes,
                                      limited_to<c10d::AllToAllOptions>(timeout)));
  std::vector<const void*> sources;
  for (int host = 0; host < hosts(); ++host)
    sources.push_back(address_of(blocks, host * out.numel()));
  allreduce_finish.get()(sources.data(), hosts(), Piece::sum_into(call.type, out.data_ptr()), 0,
                         out.numel());
}

}  // namespace opbuilder::allreduce
