#include "backend.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "tensors.h"
#include "works.h"

namespace opbuilder::allreduce {
namespace {

using c10d::OpType;
using c10d::ReduceOp;

bool is_dense(const at::Tensor& x) {
  return x.layout() == at::kStrided && !x.is_nested() && !x.is_quantized();
}

bool is_float_sum(const at::Tensor& x, const ReduceOp& op) {
  return is_dense(x) && type_of(x) != DType::kNone &&
         (op.op_ == ReduceOp::SUM || op.op_ == ReduceOp::AVG);
}

// Older torches do not say, and wait straight away.
template <class Options>
auto is_synchronous(const Options& options, int) -> decltype(!options.asyncOp) {
  return !options.asyncOp;
}

template <class Options>
bool is_synchronous(const Options&, long) {
  return false;
}

double in_seconds(std::chrono::milliseconds time) {
  return std::chrono::duration<double>(time).count();
}

template <class Pairings, class Others>
Pairings paired(const Tensors& own, const Others& others) {
  Pairings pairings;
  for (size_t i = 0; own.size() == others.size() && i < own.size(); ++i) {
    pairings.push_back({own[i], Tensors{others[i]}});
  }
  return pairings;
}

template <class Start>
WorkPtr one_by_one(size_t count, Start start) {
  std::vector<WorkPtr> works;
  for (size_t i = 0; i < count; ++i) works.push_back(start(i));
  return Joint::of(std::move(works));
}

}  // namespace

Backend::Backend(BackendPtr gloo, std::unique_ptr<Gpus> gpus,
                 std::shared_ptr<Collectives> collectives, double timeout)
    : Forwarding(std::move(gloo), std::move(gpus)),
      collectives_(std::move(collectives)),
      process_(getpid()),
      timeout_(timeout) {
  init();
}

Backend::~Backend() {
  if (getpid() == process_) queue_->retire();
}

bool Backend::is_ours(const at::Tensor& x) const {
  return collectives_ && collectives_->hosts().count == 1 && x.is_cpu() && is_dense(x);
}

bool Backend::is_ours(const at::Tensor& x, const ReduceOp& op) const {
  return collectives_ && x.is_cpu() && is_float_sum(x, op);
}

bool Backend::fits(const Pairing& pairing) const {
  const auto count = static_cast<int>(pairing.all.size());
  return (count == 1 || count == size_) &&
         std::all_of(pairing.all.begin(), pairing.all.end(), [&](const at::Tensor& x) {
           return x.is_cpu() && is_dense(x) && x.dtype() == pairing.own.dtype() &&
                  x.numel() * count == pairing.own.numel() * size_;
         });
}

Call Backend::moving(Op op, const at::Tensor& x, int64_t root) const {
  return {static_cast<int64_t>(x.nbytes()), static_cast<uint32_t>(root), refusals_, op, type_of(x)};
}

Call Backend::summing(Op op, const at::Tensor& x, const ReduceOp& how) const {
  const auto divisor = static_cast<uint32_t>(how.op_ == ReduceOp::AVG ? size_ : 0);
  return {x.numel(), divisor, refusals_, op, type_of(x)};
}

template <class CallOptions, class Run>
WorkPtr Backend::submit(OpType type, const char* title, Tensors outputs, const CallOptions& options,
                        Run run) {
  TORCH_CHECK(getpid() == process_, "a forked process cannot use its parent's process group");
  const double timeout = options.timeout.count() > 0 ? in_seconds(options.timeout) : +timeout_;
  auto task = [collectives = collectives_, timeout, run = std::move(run)] {
    collectives->run(timeout, [&] { run(*collectives); });
  };
  return queue_->submit(rank_, {type, title, std::move(outputs), std::move(task)},
                        is_synchronous(options, 0));
}

template <class... Forwarded>
WorkPtr Backend::ours_or(WorkPtr ours, Forwarded&&... forwarded) {
  try {
    return ours ? batched(std::move(ours)) : forward(forwarded...);
  } catch (...) {
    // Bad arguments. If the other ranks had good ones, our next call must not pass for this one.
    ++refusals_;
    throw;
  }
}

WorkPtr Backend::sum(const Tensors& tensors, const c10d::AllreduceOptions& options) {
  std::vector<Call> calls;
  for (const at::Tensor& x : tensors) {
    if (!is_ours(x, options.reduceOp)) return {};
    calls.push_back(summing(Op::kAllReduce, x, options.reduceOp));
  }
  // Between hosts, Gloo sends many tensors as one.
  if (calls.empty() || (calls.size() > 1 && collectives_->hosts().count > 1)) return {};
  return submit(OpType::ALLREDUCE, "opbuilder:all_reduce", tensors, options,
                [tensors, calls](Collectives& own) {
                  for (size_t i = 0; i < calls.size(); ++i) own.all_reduce(calls[i], tensors[i]);
                });
}

WorkPtr Backend::sum_on_gpu(const at::Tensor& x, const ReduceOp& op) {
  const GpuRoute& route = gpu_route(x.device());
  // NCCL divides first, so that float16 does not overflow.
  if (op.op_ == ReduceOp::AVG && type_of(x) == DType::kFloat16) return {};
  if (is_batching() || x.device() != route.device || !is_float_sum(x, op) || x.numel() == 0 ||
      static_cast<int64_t>(x.nbytes()) > route.most_bytes) {
    return {};
  }
  static const auto in_place = c10::Dispatcher::singleton()
                                   .findSchemaOrThrow("opbuilder::_all_reduce_", "")
                                   .typed<void(const at::Tensor&, int64_t)>();
  // As in NCCL, autograd sees nothing, and no version changes.
  const at::Tensor data = x.variable_data();
  follow_nccl();
  in_place.call(data, route.handle);
  if (op.op_ == ReduceOp::AVG) data.div_(size_);
  return c10::make_intrusive<Launched>(rank_, OpType::ALLREDUCE, "opbuilder:all_reduce", x);
}

WorkPtr Backend::allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) {
  WorkPtr ours;
  // Several would be summed with each other too.
  if (tensors.size() == 1) {
    ours = tensors[0].is_cuda() ? sum_on_gpu(tensors[0], options.reduceOp) : sum(tensors, options);
  }
  return ours_or(std::move(ours), tensors, &c10d::Backend::allreduce, tensors, options);
}

WorkPtr Backend::allreduce_coalesced(Tensors& tensors,
                                     const c10d::AllreduceCoalescedOptions& options) {
  if (must_split(tensors)) {
    return one_by_one(tensors.size(), [&](size_t i) {
      Tensors one{tensors[i]};
      return allreduce(one, options);
    });
  }
  return ours_or(sum(tensors, options), tensors, &c10d::Backend::allreduce_coalesced, tensors,
                 options);
}

WorkPtr Backend::broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) {
  WorkPtr ours;
  if (tensors.size() == 1 && is_ours(tensors[0]) && options.rootTensor == 0 &&
      options.rootRank >= 0 && options.rootRank < size_) {
    const Call call = moving(Op::kBroadcast, tensors[0], options.rootRank);
    ours = submit(OpType::BROADCAST, "opbuilder:broadcast", tensors, options,
                  [x = tensors[0], call](Collectives& own) { own.broadcast(call, x); });
  }
  return ours_or(std::move(ours), tensors, &c10d::Backend::broadcast, tensors, options);
}

WorkPtr Backend::gather_all(Pairings pairings, const c10d::AllgatherOptions& options) {
  std::vector<Call> calls;
  Tensors outputs;
  for (const Pairing& pairing : pairings) {
    if (!is_ours(pairing.own) || !fits(pairing)) return {};
    calls.push_back(moving(Op::kAllGather, pairing.own));
    outputs.insert(outputs.end(), pairing.all.begin(), pairing.all.end());
  }
  if (calls.empty()) return {};
  return submit(OpType::ALLGATHER, "opbuilder:all_gather", std::move(outputs), options,
                [pairings = std::move(pairings), calls](Collectives& own) {
                  for (size_t i = 0; i < calls.size(); ++i) {
                    own.all_gather(calls[i], pairings[i].all, pairings[i].own);
                  }
                });
}

WorkPtr Backend::allgather(TensorLists& outputs, Tensors& inputs,
                           const c10d::AllgatherOptions& options) {
  const bool is_usual = outputs.size() == 1 && static_cast<int>(outputs[0].size()) == size_;
  return ours_or(is_usual ? gather_all(paired<Pairings>(inputs, outputs), options) : WorkPtr(),
                 inputs, &c10d::Backend::allgather, outputs, inputs, options);
}

WorkPtr Backend::_allgather_base(at::Tensor& output, at::Tensor& input,
                                 const c10d::AllgatherOptions& options) {
  return ours_or(gather_all({{input, {output}}}, options), input, &c10d::Backend::_allgather_base,
                 output, input, options);
}

WorkPtr Backend::allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                 const c10d::AllgatherOptions& options) {
  if (must_split(inputs)) {
    TORCH_CHECK_VALUE(outputs.size() == inputs.size(), "all_gather needs an output for each input");
    return one_by_one(inputs.size(),
                      [&](size_t i) { return _allgather_base(outputs[i], inputs[i], options); });
  }
  return ours_or(gather_all(paired<Pairings>(inputs, outputs), options), inputs,
                 &c10d::Backend::allgather_into_tensor_coalesced, outputs, inputs, options);
}

WorkPtr Backend::sum_and_scatter(Pairings pairings, const c10d::ReduceScatterOptions& options) {
  std::vector<Call> calls;
  Tensors outputs;
  for (const Pairing& pairing : pairings) {
    if (!is_ours(pairing.own, options.reduceOp) || !fits(pairing)) return {};
    calls.push_back(summing(Op::kReduceScatter, pairing.own, options.reduceOp));
    outputs.push_back(pairing.own);
  }
  if (calls.empty() || !collectives_->hosts().are_equal) return {};
  return submit(OpType::REDUCE_SCATTER, "opbuilder:reduce_scatter", std::move(outputs), options,
                [pairings = std::move(pairings), calls](Collectives& own) {
                  for (size_t i = 0; i < calls.size(); ++i) {
                    own.reduce_scatter(calls[i], pairings[i].own, pairings[i].all);
                  }
                });
}

WorkPtr Backend::reduce_scatter(Tensors& outputs, TensorLists& inputs,
                                const c10d::ReduceScatterOptions& options) {
  const bool is_usual = inputs.size() == 1 && static_cast<int>(inputs[0].size()) == size_;
  return ours_or(is_usual ? sum_and_scatter(paired<Pairings>(outputs, inputs), options) : WorkPtr(),
                 outputs, &c10d::Backend::reduce_scatter, outputs, inputs, options);
}

WorkPtr Backend::_reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                      const c10d::ReduceScatterOptions& options) {
  return ours_or(sum_and_scatter({{output, {input}}}, options), input,
                 &c10d::Backend::_reduce_scatter_base, output, input, options);
}

WorkPtr Backend::reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                 const c10d::ReduceScatterOptions& options) {
  return ours_or(sum_and_scatter(paired<Pairings>(outputs, inputs), options), inputs,
                 &c10d::Backend::reduce_scatter_tensor_coalesced, outputs, inputs, options);
}

// A barrier also waits for the collectives before it, whoever runs them.
WorkPtr Backend::barrier(const c10d::BarrierOptions& options) {
  WorkPtr on_cpus = gloo_barrier(options, !collectives_ || collectives_->hosts().count > 1);
  if (collectives_) {
    const Call call{0, 0, refusals_, Op::kBarrier, DType::kNone};
    on_cpus = submit(OpType::BARRIER, "opbuilder:barrier", {}, options,
                     [call, in_gloo = on_cpus](Collectives& own) {
                       own.barrier(call);
                       if (in_gloo) in_gloo->wait();
                     });
  }
  return Joint::of({std::move(on_cpus), gpu_barrier(options)});
}

void Backend::setTimeout(std::chrono::milliseconds timeout) {
  timeout_ = in_seconds(timeout);
  Forwarding::setTimeout(timeout);
}

void Backend::abort() {
  if (collectives_) collectives_->abort();
  Forwarding::abort();
}

void Backend::shutdown() {
  if (getpid() != process_) return;
  queue_->drain();
  collectives_.reset();
  Forwarding::shutdown();
}

}  // namespace opbuilder::allreduce
