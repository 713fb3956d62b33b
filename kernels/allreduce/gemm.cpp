#include "gemm.h"

#include <ATen/Parallel.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <torch/version.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <string_view>

#include "cpu/multiply.h"
#include "tensors.h"

namespace opbuilder::allreduce {
namespace {

// Fewer weights are not worth waking a thread for.
constexpr int64_t kThreadWeights = 1 << 16;

bool has_amx() {
#ifdef __x86_64__
  unsigned a = 0, b = 0, c = 0, d = 0;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (d >> 22 & 1);
#else
  return false;
#endif
}

// Torch's GEMM overtakes ours sooner where it has matrix units.
int64_t most_tokens(DType type) {
  static const bool amx = has_amx();
  return amx && type == DType::kBFloat16 ? 8 : 16;
}

bool suits_our_kernel(const at::Tensor& rows, const at::Tensor& weight) {
  static const bool has_vectors = std::string_view(allreduce_multiply.isa()) != "scalar";
  return has_vectors && rows.is_cpu() && rows.size(0) <= most_tokens(type_of(rows)) &&
         weight.numel() > 0 && weight.stride(1) == 1 && !weight.is_neg();
}

void with_our_kernel(void* out, const at::Tensor& rows, const at::Tensor& weight,
                     const at::Tensor& bias) {
  static auto* const multiply = allreduce_multiply.get();
  const at::Tensor input = plain(rows.to(at::kFloat)),
                   offsets = bias.defined() ? plain(bias) : bias;
  const Product product{type_of(weight),
                        input.data_ptr<float>(),
                        weight.data_ptr(),
                        offsets.defined() ? offsets.data_ptr() : nullptr,
                        out,
                        rows.size(0),
                        weight.size(0),
                        weight.size(1),
                        weight.stride(0)};
  at::parallel_for(0, product.width, 1 + kThreadWeights / (1 + product.depth),
                   [&](int64_t begin, int64_t end) { multiply(product, begin, end); });
}

}  // namespace

void gemm(void* out, const at::Tensor& rows, const at::Tensor& weight, const at::Tensor& bias) {
  if (rows.size(0) == 0 || weight.size(0) == 0) return;
  if (suits_our_kernel(rows, weight)) return with_our_kernel(out, rows, weight, bias);
  constexpr bool kTorchLacksHalf = TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 2;
  if (kTorchLacksHalf && rows.is_cpu() && type_of(rows) == DType::kFloat16) {
    return with_our_kernel(out, rows, plain(weight), bias);
  }
  at::Tensor to = at::for_blob(out, {rows.size(0), weight.size(0)})
                      .options(rows.options())
                      .target_device(rows.device())
                      .make_tensor();
  bias.defined() ? at::addmm_out(to, bias, rows, weight.t()) : at::mm_out(to, rows, weight.t());
}

}  // namespace opbuilder::allreduce
