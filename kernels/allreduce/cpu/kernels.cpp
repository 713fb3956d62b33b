// Every instruction set gives the same bits, since ranks may run on different CPUs.
#include "cpu/kernels.h"

#include "simd.h"

namespace opbuilder::OPBUILDER_ISA {
namespace {

using allreduce::Piece;

// A whole register, or one element for the tails.
template <DType kType, bool kWide>
struct Access {
  static constexpr int kLanes = kWide ? simd::kLanes : 1;

  static OPBUILDER_INLINE auto load(const void* base, int64_t i) {
    if constexpr (kWide) {
      return simd::load(base, kType, i);
    } else {
      return load_one<float>(base, kType, i);
    }
  }

  // Which of two NaNs survives an addition is up to the compiler, so all become the same one.
  template <class V>
  static OPBUILDER_INLINE void store(void* base, int64_t i, V x) {
    x = x != x ? V{} + __builtin_nanf("") : x;
    if constexpr (kWide) {
      simd::store(base, kType, i, x);
    } else {
      store_one(base, kType, i, x);
    }
  }

  // Stores x, and returns it as it was rounded.
  template <class V>
  static OPBUILDER_INLINE V round(void* base, int64_t i, V x) {
    store(base, i, x);
    return load(base, i);
  }
};

// kCount neighbouring sums at once, which pays for the loop over the sources.
template <class A, int kCount, class Use>
OPBUILDER_INLINE void with_sums(const void* const* sources, int count, int64_t i, Use use) {
  decltype(A::load(nullptr, 0)) sums[kCount];
  for (int64_t k = 0; k < kCount; ++k) sums[k] = A::load(sources[0], i + k * A::kLanes);
  for (int rank = 1; rank < count; ++rank) {
    const void* const source = sources[rank];
    for (int64_t k = 0; k < kCount; ++k) sums[k] += A::load(source, i + k * A::kLanes);
  }
  for (int64_t k = 0; k < kCount; ++k) use(A{}, k, i + k * A::kLanes, sums[k]);
}

constexpr int kBlock = 32, kVectors = kBlock / simd::kLanes;

template <DType kType>
void sum(const void* const* sources, int count, void* out, int64_t i, int64_t end) {
  const auto store = [out](auto access, int64_t, int64_t at, auto x) { access.store(out, at, x); };
  for (; i + kBlock <= end; i += kBlock) {
    with_sums<Access<kType, true>, kVectors>(sources, count, i, store);
  }
  for (; i < end; ++i) with_sums<Access<kType, false>, 1>(sources, count, i, store);
}

// Writes the row's new residual, and returns the sum of its squares.
template <DType kType>
double add_row(const void* const* sources, int count, const Piece& piece, int64_t i) {
  const auto square = [out = piece.out, residual = piece.residual](auto access, int64_t at,
                                                                   auto x) {
    x = access.round(out, at, access.round(out, at, x) + access.load(residual, at));
    return x * x;
  };
  const int64_t end = i + piece.width;
  double total = 0;
  while (i + kBlock <= end) {
    // Short runs, so that a float is precise enough however long the row.
    simd::Floats squares[kVectors] = {};
    for (int run = 0; run < 128 && i + kBlock <= end; ++run, i += kBlock) {
      with_sums<Access<kType, true>, kVectors>(
          sources, count, i,
          [&](auto access, int64_t k, int64_t at, auto x) { squares[k] += square(access, at, x); });
    }
    float lanes[kBlock];
    memcpy(lanes, squares, sizeof lanes);
    for (const float lane : lanes) total += lane;
  }
  for (; i < end; ++i) {
    with_sums<Access<kType, false>, 1>(
        sources, count, i,
        [&](auto access, int64_t, int64_t at, auto x) { total += square(access, at, x); });
  }
  return total;
}

template <DType kType>
void scale_row(const Piece piece, int64_t row, float scale) {
  const auto scale_at = [&](auto access, int64_t i) {
    access.store(piece.normed, row + i,
                 access.load(piece.out, row + i) * scale * access.load(piece.weight, i));
  };
  int64_t i = 0;
  for (; i + simd::kLanes <= piece.width; i += simd::kLanes) scale_at(Access<kType, true>{}, i);
  for (; i < piece.width; ++i) scale_at(Access<kType, false>{}, i);
}

template <DType kType>
void finish(const void* const* sources, int count, const Piece& piece, int64_t begin, int64_t end) {
  if (!piece.residual) return sum<kType>(sources, count, piece.out, begin, end);
  for (int64_t row = begin; row < end; row += piece.width) {
    const double mean =
        add_row<kType>(sources, count, piece, row) / static_cast<double>(piece.width);
    scale_row<kType>(piece, row, static_cast<float>(1 / std::sqrt(mean + piece.eps)));
  }
}

}  // namespace

void allreduce_finish(const void* const* sources, int count, const Piece& piece, int64_t begin,
                      int64_t end) {
  switch (piece.type) {
    case DType::kBFloat16:
      return finish<DType::kBFloat16>(sources, count, piece, begin, end);
    case DType::kFloat16:
      return finish<DType::kFloat16>(sources, count, piece, begin, end);
    default:
      return finish<DType::kFloat32>(sources, count, piece, begin, end);
  }
}

}  // namespace opbuilder::OPBUILDER_ISA
