// What the launcher hands to the kernels. Every pointer is to the kernel's own device.
#pragma once

#include "formats.h"
#include "window.h"

namespace opbuilder::adam {

// One parameter's arrays, which are dense and in one order. Those that Format lacks are null.
struct Arrays {
  void* param;
  const void* grad;
  void* exp_avg;
  void* exp_avg_sq;
  void* max_exp_avg_sq;
  void* master;
  void* copy;
  // The steps taken before this one.
  float* step;
  int64_t size;
  // Gives each parameter its own noise.
  uint32_t seed;
};

struct Format {
  DType param;
  DType grad;
  DType state;
  DType copy = DType::kNone;
  bool amsgrad = false;
  bool master = false;
  bool stochastic = false;

  constexpr bool operator==(const Format& other) const {
    return param == other.param && grad == other.grad && state == other.state &&
           copy == other.copy && amsgrad == other.amsgrad && master == other.master &&
           stochastic == other.stochastic;
  }
  constexpr bool needs_double() const {
    return param == DType::kFloat64 || grad == DType::kFloat64 || state == DType::kFloat64;
  }
};

// The common formats get kernels of their own. The rest share one that branches on the format.
constexpr int kCommonFormats = 4;

OPBUILDER_INLINE constexpr Format common_format(int index) {
  const DType weights = index == 0   ? DType::kFloat32
                        : index == 1 ? DType::kFloat16
                                     : DType::kBFloat16;
  return {weights, weights, index == 3 ? DType::kBFloat16 : DType::kFloat32};
}

// Values that only the device knows. Each may be null.
struct Signals {
  const double* lr;
  const float* grad_scale;
  const float* found_inf;
  const double* grad_norm;

  OPBUILDER_INLINE bool skip() const { return found_inf != nullptr && *found_inf != 0; }
};

// A group's hyper-parameters. What would lose digits in float is derived in double beforehand.
template <class Real>
struct Settings {
  Real lr;
  Real beta1, one_minus_beta1, log_beta1;
  Real beta2, one_minus_beta2, log_beta2;
  Real eps;
  Real l2_decay, decoupled_decay;
  Real max_grad_norm;
  bool maximize, bias_correction;
  Signals signals;
};

struct Job {
  Arrays arrays;
  Format format;
  // An index into the launch's settings.
  uint32_t group;
  // In the host's memory. Null unless the arrays are a shard.
  const Window* window = nullptr;

  bool draws_from_window() const { return window != nullptr && format.stochastic; }
};

struct Gradient {
  const void* data;
  int64_t size;
  DType type;
};

}  // namespace opbuilder::adam
