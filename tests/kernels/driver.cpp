// Checks the CPU kernels against float64 with no torch, so that it can run on any emulated CPU.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "cpu/kernels.h"

using namespace opbuilder;

namespace {

constexpr int64_t kCount = 1003;
constexpr double kLr = 0.1, kBeta1 = 0.9, kBeta2 = 0.99, kEps = 0.01, kDecay = 0.1;
// The elements have indices on both sides of 2^32. No others exist.
constexpr int64_t kBegin = (int64_t{1} << 32) - 8 * kAdamAlignment;

std::mt19937 random_bits;
uint64_t digest = 0;

struct Array {
  explicit Array(DType type) : type(type), memory(kCount) {
    data = bit_cast<void*>(bit_cast<uintptr_t>(memory.data()) - kBegin * size_of(type));
  }

  double operator[](int64_t i) const { return load_one<double>(data, type, kBegin + i); }
  void set(int64_t i, double x) { store_one(data, type, kBegin + i, x); }
  void randomise() {
    for (int64_t i = 0; i < kCount; ++i) set(i, static_cast<int32_t>(random_bits()) * 0x1p-30);
  }

  DType type;
  std::vector<float> memory;
  void* data;
};

void expect(double actual, double exact, DType type) {
  const double ulp = type == DType::kBFloat16 ? 0x1p-7 : type == DType::kFloat16 ? 0x1p-10 : 0;
  if (!(std::abs(actual - exact) <= (ulp + 2e-6) * std::abs(exact) + 2e-6)) {
    printf("%.9g should be %.9g\n", actual, exact);
    exit(1);
  }
  digest = (digest ^ bit_cast<uint32_t>(static_cast<float>(actual))) * 0x100000001b3;
}

void check(adam::Format f) {
  Array param(f.param), grad(f.grad), mean(f.state), square(f.state), largest(f.state);
  Array master(DType::kFloat32), copy(DType::kFloat16);
  master.randomise();
  for (int64_t i = 0; i < kCount; ++i) param.set(i, master[i]);
  float step = 0;
  const adam::Job job{{param.data, grad.data, mean.data, square.data, largest.data, master.data,
                       copy.data, &step, kBegin + kCount, 7},
                      f,
                      0};
  const adam::Settings<double> settings{kLr,
                                        kBeta1,
                                        1 - kBeta1,
                                        std::log(kBeta1),
                                        kBeta2,
                                        1 - kBeta2,
                                        std::log(kBeta2),
                                        kEps,
                                        0,
                                        kDecay,
                                        0,
                                        false,
                                        true,
                                        {}};

  for (; step < 20; ++step) {
    grad.randomise();
    std::vector<double> weights, means, squares;
    double sum = 0;
    for (int64_t i = 0; i < kCount; ++i) {
      const double m = means.emplace_back(kBeta1 * mean[i] + (1 - kBeta1) * grad[i]);
      const double v = squares.emplace_back(kBeta2 * square[i] + (1 - kBeta2) * grad[i] * grad[i]);
      const double rms = std::sqrt(std::fmax(v, largest[i]) / (1 - std::pow(kBeta2, step + 1)));
      weights.push_back((f.master ? master[i] : param[i]) * (1 - kLr * kDecay) -
                        kLr * m / (1 - std::pow(kBeta1, step + 1)) / (rms + kEps));
      sum += grad[i] * grad[i];
    }
    adam_update(job, settings, kBegin, kBegin + kCount);
    const adam::Gradient gradient{grad.data, kBegin + kCount, f.grad};
    expect(adam_sum_of_squares(gradient, 1.0F, kBegin, kBegin + kCount), sum, DType::kFloat32);
    for (int64_t i = 0; i < kCount; ++i) {
      expect(param[i], weights[i], f.param);
      expect(mean[i], means[i], f.state);
      expect(square[i], squares[i], f.state);
      if (f.master) expect(master[i], weights[i], DType::kFloat32);
      if (f.copy != DType::kNone) expect(copy[i], param[i], f.copy);
    }
  }
}

}  // namespace

int main() {
  const auto types = {DType::kFloat32, DType::kBFloat16, DType::kFloat16};
  for (const DType param : types) {
    for (const DType state : types) {
      check({param, param, state});
      check({param, param, state, DType::kNone, true, false, true});
      check({param, DType::kBFloat16, state, DType::kFloat16, false, is_16_bit(param), false});
    }
  }
  printf("%s: within bounds, digest %016llx\n", adam_update.isa(),
         static_cast<unsigned long long>(digest));
}
