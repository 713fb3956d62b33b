// The GEMM for a few tokens, on small integers, which make it exact.
#include <cstdio>
#include <vector>

#include "cpu/multiply.h"

using namespace opbuilder;

bool is_right(DType type, int64_t rows, int64_t width, int64_t depth) {
  const int64_t stride = depth + rows % 2, size = size_of(type);
  std::vector<float> input(rows * depth);
  std::vector<char> weight(width * stride * size), bias(width * size), out(rows * width * size);
  for (int64_t i = 0; i < rows * depth; ++i) input[i] = i * 7 % 5 - 2;
  for (int64_t i = 0; i < width * stride; ++i) store_one(weight.data(), type, i, i * i % 3 - 1.0F);
  for (int64_t i = 0; i < width; ++i) store_one(bias.data(), type, i, i * 1.0F);
  const allreduce::Product product{type, input.data(), weight.data(), bias.data(), out.data(),
                                   rows, width,        depth,         stride};
  allreduce_multiply(product, 0, width / 3);
  allreduce_multiply(product, width / 3, width);
  for (int64_t i = 0; i < rows * width; ++i) {
    float sum = i % width;
    for (int64_t k = 0; k < depth; ++k) {
      sum += input[i / width * depth + k] *
             load_one<float>(weight.data(), type, i % width * stride + k);
    }
    if (load_one<float>(out.data(), type, i) != sum) return false;
  }
  return true;
}

int main() {
  for (const DType type : {DType::kFloat32, DType::kBFloat16, DType::kFloat16}) {
    for (int rows = 1; rows <= 9; ++rows) {
      for (const int depth : {1, 16, 71}) {
        if (!is_right(type, rows, 20, depth)) return std::printf("wrong: %d rows\n", rows), 1;
      }
    }
  }
  std::printf("%s: all products are right\n", allreduce_multiply.isa());
}
