// A piece as rows of packs, and what is done with each pack once it is summed.
#pragma once

#include "cuda/workspace.h"
#include "packs.cuh"

namespace opbuilder::allreduce {

constexpr uint32_t kThreads = 512, kWarp = 32;

// A block takes whole rows. A norm's are padded to whole packs. Other pieces are cut into rows of
// one pack for each thread, so their packs lie as in the tensor.
struct Rows {
  int64_t width;
  uint32_t count, packs_per_row, packs;

  static Rows of(const Piece& piece) {
    const int64_t lanes = 16 / size_of(piece.type);
    const int64_t width = piece.residual ? piece.width : kThreads * lanes;
    const int64_t count = (piece.count + width - 1) / width, per_row = (width + lanes - 1) / lanes;
    const int64_t packs = piece.residual ? count * per_row : (piece.count + lanes - 1) / lanes;
    return {width, static_cast<uint32_t>(count), static_cast<uint32_t>(per_row),
            static_cast<uint32_t>(packs)};
  }

  __device__ __forceinline__ uint32_t first() const { return count * blockIdx.x / gridDim.x; }
  __device__ __forceinline__ uint32_t last() const { return count * (blockIdx.x + 1) / gridDim.x; }
  __device__ __forceinline__ uint32_t start_of(uint32_t row) const {
    const uint32_t start = row * packs_per_row;
    return start < packs ? start : packs;
  }
};

// A pack, in fp32.
template <DType kType>
struct Values {
  static constexpr int kLanes = 16 / size_of(kType);
  float lanes[kLanes];

  static __device__ __forceinline__ Values of(Bytes16 bytes) {
    const auto pack = bit_cast<Pack<kLanes>>(bytes);
    Values values;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) values.lanes[i] = pack.get(kType, i);
    return values;
  }

  __device__ __forceinline__ void add(Bytes16 bytes) {
    const Values other = of(bytes);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) lanes[i] += other.lanes[i];
  }

  __device__ __forceinline__ Bytes16 rounded() const {
    Pack<kLanes> pack;
#pragma unroll
    for (int i = 0; i < kLanes; i += 2) pack.set(kType, i, lanes[i], lanes[i + 1]);
    return bit_cast<Bytes16>(pack);
  }
};

// Where a pack lies in a tensor of any length and alignment. Its missing elements read as zero.
template <DType kType>
struct Place {
  static constexpr int kSize = size_of(kType), kLanes = 16 / kSize;
  int64_t start, length;

  __device__ __forceinline__ Bytes16 load(const void* base) const {
    const char* const from = static_cast<const char*>(base) + start * kSize;
    if (is_whole(from)) return *reinterpret_cast<const Bytes16*>(from);
    Bytes16 pack{};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i * 2 / kSize >= length) continue;
      pack.words[i / 2] |= uint32_t{reinterpret_cast<const uint16_t*>(from)[i]} << i % 2 * 16;
    }
    return pack;
  }

  __device__ __forceinline__ void store(void* base, Bytes16 pack) const {
    char* const to = static_cast<char*>(base) + start * kSize;
    if (is_whole(to)) {
      *reinterpret_cast<Bytes16*>(to) = pack;
      return;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i * 2 / kSize >= length) continue;
      reinterpret_cast<uint16_t*>(to)[i] = pack.words[i / 2] >> i % 2 * 16;
    }
  }

  __device__ __forceinline__ bool is_whole(const char* address) const {
    return length >= kLanes && reinterpret_cast<uintptr_t>(address) % 16 == 0;
  }
};

// Calls visit(index, place) for this thread's packs of a row.
template <DType kType, class Visit>
__device__ __forceinline__ void for_packs(const Piece& piece, const Rows& rows, uint32_t row,
                                          Visit visit) {
  const int64_t start = row * rows.width;
  const int64_t end = start + rows.width < piece.count ? start + rows.width : piece.count;
  uint32_t index = row * rows.packs_per_row + threadIdx.x;
  constexpr int64_t kLanes = Place<kType>::kLanes;
  for (int64_t at = start + threadIdx.x * kLanes; at < end; at += kThreads * kLanes) {
    visit(index, Place<kType>{at, end - at});
    index += kThreads;
  }
}

// The same for every thread, and in the same order on every rank.
__device__ __forceinline__ float sum_over_block(float x) {
  __shared__ float warps[kThreads / kWarp];
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    x += __shfl_xor_sync(~0U, x, distance);
  // The last row's readers must be done.
  __syncthreads();
  if (threadIdx.x % kWarp == 0) warps[threadIdx.x / kWarp] = x;
  __syncthreads();
  float total = 0;
#pragma unroll
  for (const float warp : warps) total += warp;
  return total;
}

template <DType kType, class Sum>
__device__ __forceinline__ void normalise_row(const Piece& piece, const Rows& rows, uint32_t row,
                                              Sum sum_at) {
  const auto weight_at = [&](Place<kType> place) {
    return Place<kType>{place.start - row * rows.width, place.length}.load(piece.weight);
  };
  // A thread's first pack stays in registers. With rows of up to 8 KiB it has no other.
  const uint32_t first = row * rows.packs_per_row + threadIdx.x;
  Bytes16 first_sum{}, first_weight{};
  float squares = 0;
  for_packs<kType>(piece, rows, row, [&](uint32_t index, Place<kType> place) {
    // These loads run while the sum is awaited.
    const Bytes16 residual = place.load(piece.residual);
    if (index == first) first_weight = weight_at(place);
    auto values = Values<kType>::of(sum_at(index, place));
    values.add(residual);
    const Bytes16 sum = values.rounded();
    place.store(piece.out, sum);
    if (index == first) first_sum = sum;
    values = Values<kType>::of(sum);
#pragma unroll
    for (const float value : values.lanes) squares += value * value;
  });

  const float scale =
      1 / sqrtf(sum_over_block(squares) / static_cast<float>(rows.width) + piece.eps);
  for_packs<kType>(piece, rows, row, [&](uint32_t index, Place<kType> place) {
    auto values = Values<kType>::of(index == first ? first_sum : place.load(piece.out));
    const auto weights = Values<kType>::of(index == first ? first_weight : weight_at(place));
#pragma unroll
    for (int i = 0; i < Values<kType>::kLanes; ++i) {
      values.lanes[i] = values.lanes[i] * scale * weights.lanes[i];
    }
    place.store(piece.normed, values.rounded());
  });
}

// Writes this block's rows of the outputs. sum_at(index, place) gives a pack's rounded sum.
template <DType kType, class Sum>
__device__ __forceinline__ void finish_rows(const Piece& piece, const Rows& rows, Sum sum_at) {
  for (uint32_t row = rows.first(), last = rows.last(); row < last; ++row) {
    if (piece.residual) {
      normalise_row<kType>(piece, rows, row, sum_at);
      continue;
    }
    for_packs<kType>(piece, rows, row, [&](uint32_t index, Place<kType> place) {
      place.store(piece.out, sum_at(index, place));
    });
  }
}

}  // namespace opbuilder::allreduce
