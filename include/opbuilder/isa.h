// Calls a function of a source with ISAS, in the best build of it that this CPU can run.
//
//   // sum.h
//   OPBUILDER_ISA_FUNCTION(sum, float(const float* x, int n));
//
//   // sum.cpp, compiled once for each instruction set
//   namespace OPBUILDER_ISA {
//   float sum(const float* x, int n) { ... }
//   }
//
// Any source can then call sum(x, n). docs/reference/isas.md has the rest.
#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// All but the scalar one are weak, and so null where they were not built.
#define OPBUILDER_ISA_FUNCTION(name, ...)                                              \
  namespace isa_scalar {                                                               \
  ::opbuilder::detail::Same<__VA_ARGS__> name;                                         \
  }                                                                                    \
  OPBUILDER_DETAIL_WEAK(isa_neon, name, __VA_ARGS__)                                   \
  OPBUILDER_DETAIL_WEAK(isa_avx2, name, __VA_ARGS__)                                   \
  OPBUILDER_DETAIL_WEAK(isa_avx512, name, __VA_ARGS__)                                 \
  OPBUILDER_DETAIL_WEAK(isa_native, name, __VA_ARGS__)                                 \
  [[maybe_unused]] static constexpr ::opbuilder::detail::Dispatcher<__VA_ARGS__> name( \
      #name, isa_scalar::name, isa_neon::name, isa_avx2::name, isa_avx512::name, isa_native::name)

#define OPBUILDER_DETAIL_WEAK(isa, name, ...)                        \
  namespace isa {                                                    \
  __attribute__((weak)) ::opbuilder::detail::Same<__VA_ARGS__> name; \
  }

// Each feature's macro, and its name for __builtin_cpu_supports in every supported compiler.
// clang-format off
#define OPBUILDER_DETAIL_FEATURES(X) \
  X(__SSE3__, "sse3") X(__SSSE3__, "ssse3") X(__SSE4_1__, "sse4.1") X(__SSE4_2__, "sse4.2") \
  X(__SSE4A__, "sse4a") X(__POPCNT__, "popcnt") X(__AVX__, "avx") X(__AVX2__, "avx2") \
  X(__FMA__, "fma") X(__BMI__, "bmi") X(__BMI2__, "bmi2") X(__GFNI__, "gfni") \
  X(__AVX512F__, "avx512f") X(__AVX512VL__, "avx512vl") X(__AVX512BW__, "avx512bw") \
  X(__AVX512DQ__, "avx512dq") X(__AVX512VBMI__, "avx512vbmi") X(__AVX512VBMI2__, "avx512vbmi2") \
  X(__AVX512VNNI__, "avx512vnni") X(__AVX512VPOPCNTDQ__, "avx512vpopcntdq")
// clang-format on
#define OPBUILDER_DETAIL_TEXT(macro) #macro
#define OPBUILDER_DETAIL_DEFINED(macro, name) (OPBUILDER_DETAIL_TEXT(macro)[0] == '1'),
#define OPBUILDER_DETAIL_SUPPORTED(macro, name) (__builtin_cpu_supports(name) != 0),

// Hidden, so that binaries built with other releases of this header share nothing.
#define OPBUILDER_DETAIL_HIDDEN __attribute__((visibility("hidden")))

namespace opbuilder::detail {

template <class T>
using Same = T;

// The worst first.
enum Isa : unsigned char { kScalar, kNeon, kAvx2, kAvx512, kNative, kIsaCount };
constexpr const char* kIsaNames[kIsaCount] = {"scalar", "neon", "avx2", "avx512", "native"};

// Which of the features the native build was free to use.
extern const bool native_needs[] __attribute__((weak));
#ifdef OPBUILDER_ISA_NATIVE
const bool native_needs[] = {OPBUILDER_DETAIL_FEATURES(OPBUILDER_DETAIL_DEFINED)};
#endif

OPBUILDER_DETAIL_HIDDEN inline bool cpu_has(int isa) {
#if defined(__x86_64__)
  // The builtin also asks whether the system saves the wide registers.
  __builtin_cpu_init();
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  switch (isa) {
    case kAvx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
             __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    case kAvx512:
      return cpu_has(kAvx2) && __builtin_cpu_supports("avx512f") &&
             __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512vl");
    case kNative: {
      const bool has[] = {OPBUILDER_DETAIL_FEATURES(OPBUILDER_DETAIL_SUPPORTED)};
      for (unsigned i = 0; native_needs != nullptr && i < sizeof has; ++i) {
        if (native_needs[i] && !has[i]) return false;
      }
      return true;
    }
    default:
      return isa == kScalar;
  }
#elif defined(__aarch64__)
  return isa == kScalar || isa == kNeon || isa == kNative;
#else
  return isa == kScalar || isa == kNative;
#endif
}

// Sets of instruction sets, with one bit for each.
OPBUILDER_DETAIL_HIDDEN inline std::string isa_list(unsigned isas) {
  std::string list;
  for (int isa = 0; isa < kIsaCount; ++isa) {
    if (isas >> isa & 1) list.append(list.empty() ? "" : ", ").append(kIsaNames[isa]);
  }
  return list;
}

OPBUILDER_DETAIL_HIDDEN inline int choose_isa(const char* function, unsigned built) {
  // Once, since CPUID traps in a virtual machine.
  static const unsigned usable = [] {
    unsigned isas = 0;
    for (int isa = 0; isa < kIsaCount; ++isa) isas |= unsigned{cpu_has(isa)} << isa;
    return isas;
  }();
  static const std::string forced = [] {
    const char* value = std::getenv("OPBUILDER_CPU_ISA");
    return std::string(value ? value : "");
  }();

  if (forced.empty()) {
    if ((built & ~usable) >> kNative & 1) {
      throw std::runtime_error(std::string(function) +
                               " was built as native code for a CPU with features that this one "
                               "lacks.\nFix: rebuild it here, or without native");
    }
    int best = kNative;
    while (!((built & usable) >> best & 1)) --best;
    return best;
  }
  int isa = 0;
  while (isa < kIsaCount && forced != kIsaNames[isa]) ++isa;
  if ((built & usable) >> isa & 1) return isa;
  const std::string why = isa == kIsaCount       ? "that is not an instruction set"
                          : !(usable >> isa & 1) ? "this CPU lacks it"
                                                 : std::string(function) + " was not built for it";
  throw std::runtime_error("OPBUILDER_CPU_ISA is " + forced + ", but " + why +
                           ".\nFix: unset it, or set it to one of " + isa_list(built & usable));
}

template <class Function>
class OPBUILDER_DETAIL_HIDDEN Dispatcher {
 public:
  template <class... Builds>
  constexpr explicit Dispatcher(const char* name, Builds... builds)
      : name_(name), builds_{builds...} {}

  // Each of these throws std::runtime_error if OPBUILDER_CPU_ISA cannot be obeyed.
  const char* isa() const { return kIsaNames[choose()]; }
  Function* get() const { return builds_[choose()]; }
  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return get()(std::forward<Arguments>(arguments)...);
  }

 private:
  int choose() const {
    unsigned built = 0;
    for (int isa = 0; isa < kIsaCount; ++isa) built |= unsigned{builds_[isa] != nullptr} << isa;
    return choose_isa(name_, built);
  }

  const char* name_;
  Function* builds_[kIsaCount];
};

}  // namespace opbuilder::detail
