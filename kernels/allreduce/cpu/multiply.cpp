#include "cpu/multiply.h"

#include <algorithm>

#include "simd.h"

namespace opbuilder::OPBUILDER_ISA {
namespace {

using allreduce::Product;

// A tile's sums and operands fill the registers, of which AVX2 has 16 and the others 32.
constexpr int kTileRows = 4, kTileColumns = simd::kLanes == 8 ? 3 : 6;

// Dot products of kRows rows of the input with kColumns of the weight. Meanwhile it fetches a row
// of the weight that a later tile needs.
template <DType kType, int kRows, int kColumns>
void tile(const Product& p, int64_t row, int64_t column, int64_t later) {
  const float* const input = p.input + row * p.depth;
  const auto* const weight = static_cast<const char*>(p.weight);
  const int64_t stride = p.weight_stride * size_of(kType);
  const int64_t whole = p.depth / simd::kLanes * simd::kLanes;

  simd::Floats sums[kRows][kColumns] = {};
  for (int64_t k = 0; k < whole; k += simd::kLanes) {
    __builtin_prefetch(weight + later * stride + k * size_of(kType), 0, 2);
    simd::Floats weights[kColumns];
#pragma GCC unroll 8
    for (int c = 0; c < kColumns; ++c) {
      weights[c] = simd::load(weight + (column + c) * stride, kType, k);
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const simd::Floats x = simd::load(input + r * p.depth, DType::kFloat32, k);
#pragma GCC unroll 8
      for (int c = 0; c < kColumns; ++c) sums[r][c] = simd::multiply_add(x, weights[c], sums[r][c]);
    }
  }

  float totals[kRows][kColumns];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int c = 0; c < kColumns; ++c) totals[r][c] = simd::total(sums[r][c]);
  }
  for (int r = 0; r < kRows; ++r) {
    for (int c = 0; c < kColumns; ++c) {
      float total = totals[r][c];
      for (int64_t k = whole; k < p.depth; ++k) {
        total += input[r * p.depth + k] * load_one<float>(weight + (column + c) * stride, kType, k);
      }
      if (p.bias) total += load_one<float>(p.bias, kType, column + c);
      store_one(p.out, kType, (row + r) * p.width + column + c, total);
    }
  }
}

// All rows, so that these weights come from memory once.
template <DType kType, int kColumns>
void strip(const Product& p, int64_t column) {
  constexpr decltype(&tile<kType, 1, 1>) kTiles[kTileRows] = {
      tile<kType, 1, kColumns>, tile<kType, 2, kColumns>, tile<kType, 3, kColumns>,
      tile<kType, 4, kColumns>};
  for (int64_t row = 0; row < p.rows; row += kTileRows) {
    const int64_t later = std::min(column + kColumns + row / kTileRows, p.width - 1);
    kTiles[std::min<int64_t>(p.rows - row, kTileRows) - 1](p, row, column, later);
  }
}

template <DType kType>
void multiply(const Product& p, int64_t column, int64_t end) {
  for (; column + kTileColumns <= end; column += kTileColumns)
    strip<kType, kTileColumns>(p, column);
  for (; column < end; ++column) strip<kType, 1>(p, column);
}

}  // namespace

void allreduce_multiply(const Product& product, int64_t begin, int64_t end) {
  switch (product.type) {
    case DType::kBFloat16:
      return multiply<DType::kBFloat16>(product, begin, end);
    case DType::kFloat16:
      return multiply<DType::kFloat16>(product, begin, end);
    default:
      return multiply<DType::kFloat32>(product, begin, end);
  }
}

}  // namespace opbuilder::OPBUILDER_ISA
