// Adam's arithmetic, for every instruction set and for CUDA.
//
// It is compiled without fused multiply-adds, so that an element's result is the same in a vector
// and in a tail, and on every CPU.
#pragma once

#include <cmath>

#include "job.h"

namespace opbuilder::adam {

// What is the same for all of one parameter's elements in one step.
template <class Real>
struct Coefficients {
  Real grad_factor, l2_decay, weight_factor;
  Real beta1, one_minus_beta1, beta2, one_minus_beta2;
  Real step_size, rms_correction, eps;
  uint64_t noise_key;
};

// The finaliser of SplitMix64.
OPBUILDER_INLINE uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// The finaliser of MurmurHash3.
template <class U>
OPBUILDER_INLINE U mix(U x) {
  x = (x ^ x >> 16) * 0x85ebca6b;
  x = (x ^ x >> 13) * 0xc2b2ae35;
  return x ^ x >> 16;
}

template <class Real, class Wide>
OPBUILDER_INLINE Coefficients<Real> coefficients(const Settings<Wide>& s, const Arrays& arrays) {
  const Signals& signals = s.signals;
  const Wide lr = signals.lr ? static_cast<Wide>(*signals.lr) : s.lr;
  Wide grad_factor = s.maximize ? -1 : 1;
  if (signals.grad_scale) grad_factor /= *signals.grad_scale;
  if (signals.grad_norm) {
    // As clip_grad_norm_ does, which lets a NaN through.
    const Wide norm = static_cast<Wide>(*signals.grad_norm) + static_cast<Wide>(1e-6);
    if (!(norm <= s.max_grad_norm)) grad_factor *= s.max_grad_norm / norm;
  }
  const float step = *arrays.step + 1;
  const Wide correction1 = s.bias_correction ? -std::expm1(step * s.log_beta1) : 1;
  const Wide correction2 = s.bias_correction ? -std::expm1(step * s.log_beta2) : 1;
  return {static_cast<Real>(grad_factor),
          static_cast<Real>(s.l2_decay),
          static_cast<Real>(1 - lr * s.decoupled_decay),
          static_cast<Real>(s.beta1),
          static_cast<Real>(s.one_minus_beta1),
          static_cast<Real>(s.beta2),
          static_cast<Real>(s.one_minus_beta2),
          static_cast<Real>(lr / correction1),
          static_cast<Real>(1 / std::sqrt(correction2)),
          static_cast<Real>(s.eps),
          scramble(uint64_t{arrays.seed} << 32 | bit_cast<uint32_t>(step))};
}

// Values as they are loaded, and then as they are to be stored.
template <class V>
struct Element {
  V param, grad, exp_avg, exp_avg_sq, max_exp_avg_sq, master;
};

// How update() works on a single float or double. The CPU kernel has its like for vectors.
template <class Real>
struct OneLane {
  using Value = Real;
  using Single = float;
  using Bits = uint32_t;
  static OPBUILDER_INLINE Real sqrt(Real x) { return std::sqrt(x); }
  static OPBUILDER_INLINE Bits count_from(uint32_t first) { return first; }
  static OPBUILDER_INLINE Real load(const void* base, DType type, int64_t i) {
    return load_one<Real>(base, type, i);
  }
  static OPBUILDER_INLINE void store(void* base, DType type, int64_t i, Real x) {
    store_one(base, type, i, x);
  }
};

// Noise depends on the parameter, the step and the index alone, and so survives a checkpoint.
template <class Lanes, class V>
OPBUILDER_INLINE void round_with_noise(Element<V>& e, Format format, uint64_t key, int64_t index) {
  using U = typename Lanes::Bits;
  using Single = typename Lanes::Single;
  const auto low = static_cast<uint32_t>(key);
  const auto high = static_cast<uint32_t>((key >> 32) + (index >> 32));
  const U noise = mix(mix(Lanes::count_from(static_cast<uint32_t>(index)) ^ low) + high);
  if (is_16_bit(format.param) && !format.master) {
    e.param = round_stochastically(static_cast<Single>(e.param), format.param, noise);
  }
  if (is_16_bit(format.state)) {
    const U more = mix(noise + low);
    e.exp_avg = round_stochastically(static_cast<Single>(e.exp_avg), format.state, more >> 16);
    e.exp_avg_sq = round_stochastically(static_cast<Single>(e.exp_avg_sq), format.state, more);
    // The same noise, which keeps it the larger of the two.
    e.max_exp_avg_sq =
        round_stochastically(static_cast<Single>(e.max_exp_avg_sq), format.state, more);
  }
}

// A weight whose moments are up to date, and that waits for its division.
template <class V>
struct Pending {
  V weight, numerator, root;

  template <class Real>
  OPBUILDER_INLINE V finish(const Coefficients<Real>& c) const {
    return weight * c.weight_factor - numerator / (root * c.rms_correction + c.eps);
  }
};

template <class Lanes, class V, class Real>
OPBUILDER_INLINE Pending<V> update_moments(Element<V>& e, Format format,
                                           const Coefficients<Real>& c) {
  using U = typename Lanes::Bits;
  using Single = typename Lanes::Single;
  V weight = e.param;
  if (format.master) {
    // A weight that is no longer its master's rounding was written by someone else, and stands.
    const V rounded = round_nearest<U>(static_cast<Single>(e.master), format.param);
    weight = rounded == e.param ? e.master : e.param;
  }
  V grad = e.grad * c.grad_factor;
  // Zero times an infinite weight would be NaN.
  if (c.l2_decay != 0) grad += weight * c.l2_decay;

  e.exp_avg = e.exp_avg * c.beta1 + grad * c.one_minus_beta1;
  e.exp_avg_sq = e.exp_avg_sq * c.beta2 + grad * c.one_minus_beta2 * grad;
  V square = e.exp_avg_sq;
  if (format.amsgrad) {
    square = e.max_exp_avg_sq = e.max_exp_avg_sq > square ? e.max_exp_avg_sq : square;
  }
  return {weight, e.exp_avg * c.step_size, Lanes::sqrt(square)};
}

template <class Lanes, class V, class Real>
OPBUILDER_INLINE void update(Element<V>& e, Format format, const Coefficients<Real>& c,
                             int64_t index) {
  using U = typename Lanes::Bits;
  using Single = typename Lanes::Single;
  e.param = e.master = update_moments<Lanes>(e, format, c).finish(c);
  if (format.stochastic) round_with_noise<Lanes>(e, format, c.noise_key, index);
  if (format.copy != DType::kNone && is_16_bit(format.param)) {
    // The copy is of the weight as it is stored.
    e.param = round_nearest<U>(static_cast<Single>(e.param), format.param);
  }
}

// Loads, updates and stores the lanes that start at element i, with the noise of i + shift.
template <class Lanes, class Real>
OPBUILDER_INLINE void update_at(const Arrays& a, Format format, const Coefficients<Real>& c,
                                int64_t i, int64_t shift) {
  Element<typename Lanes::Value> e{};
  e.param = Lanes::load(a.param, format.param, i);
  e.grad = Lanes::load(a.grad, format.grad, i);
  e.exp_avg = Lanes::load(a.exp_avg, format.state, i);
  e.exp_avg_sq = Lanes::load(a.exp_avg_sq, format.state, i);
  if (format.amsgrad) e.max_exp_avg_sq = Lanes::load(a.max_exp_avg_sq, format.state, i);
  if (format.master) e.master = Lanes::load(a.master, DType::kFloat32, i);
  update<Lanes>(e, format, c, i + shift);
  Lanes::store(a.param, format.param, i, e.param);
  Lanes::store(a.exp_avg, format.state, i, e.exp_avg);
  Lanes::store(a.exp_avg_sq, format.state, i, e.exp_avg_sq);
  if (format.amsgrad) Lanes::store(a.max_exp_avg_sq, format.state, i, e.max_exp_avg_sq);
  if (format.master) Lanes::store(a.master, DType::kFloat32, i, e.master);
  if (format.copy != DType::kNone) Lanes::store(a.copy, format.copy, i, e.param);
}

}  // namespace opbuilder::adam
