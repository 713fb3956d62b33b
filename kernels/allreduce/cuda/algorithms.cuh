// The kernels. A block waits only for the same block of the other ranks, and for their block 0.
#pragma once

#include "cuda/exchange.cuh"
#include "cuda/rows.cuh"

namespace opbuilder::allreduce {

// What a kernel writes between a fault and its halt: NaN in every type.
__device__ __forceinline__ Bytes16 poison() { return {{~0U, ~0U, ~0U, ~0U}}; }

// In rank order. It starts the loads of a few ranks before it uses the first.
template <DType kType, class Start, class Complete>
__device__ __forceinline__ Bytes16 sum_over_ranks(int size, Start start, Complete complete) {
  constexpr int kBatch = 4;
  // Adding anything to -0 gives that thing, with its sign.
  constexpr uint32_t kZero = is_16_bit(kType) ? 0x80008000 : kSignBit;
  auto sum = Values<kType>::of({{kZero, kZero, kZero, kZero}});
  for (int first = 0; first < size; first += kBatch) {
    decltype(start(0)) started[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first + i < size) started[i] = start(first + i);
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first + i < size) sum.add(complete(first + i, started[i]));
    }
  }
  return sum.rounded();
}

template <DType kType, class Visit>
__device__ __forceinline__ void for_inputs(const Piece& piece, const Rows& rows, Visit visit) {
  for (uint32_t row = rows.first(), last = rows.last(); row < last; ++row) {
    for_packs<kType>(piece, rows, row, [&](uint32_t index, Place<kType> place) {
      visit(index, place.load(piece.x));
    });
  }
}

__device__ __forceinline__ Bytes16 read_peer(const Bytes16& pack) {
  return bit_cast<Bytes16>(load_relaxed(reinterpret_cast<const Packet*>(&pack)));
}

// Every rank sends everything to all. The data carries its own epoch, so there is no fence.
template <DType kType>
__global__ void __launch_bounds__(kThreads, 1)
    one_shot(const Peers peers, const Call call, const Piece piece, const Rows rows) {
  Exchange exchange(peers, call);
  for_inputs<kType>(piece, rows, [&](uint32_t index, Bytes16 pack) { exchange.send(index, pack); });
  exchange.agree();
  finish_rows<kType>(piece, rows, [&](uint32_t index, Place<kType>) {
    const Bytes16 sum = sum_over_ranks<kType>(
        peers.size, [&](int rank) { return exchange.peek(rank, index); },
        [&](int rank, Letter peeked) { return exchange.receive(rank, index, peeked); });
    return exchange.ok() ? sum : poison();
  });
  exchange.finish(rows.packs);
}

// Every rank sums its share from the others' staging, and then collects theirs. The shares are
// runs of a warp's packs, dealt in turn, so that all links are busy at once.
template <DType kType>
__global__ void __launch_bounds__(kThreads, 1)
    two_shot(const Peers peers, const Call call, const Piece piece, const Rows rows) {
  Exchange exchange(peers, call);
  Workspace& own = *peers.workspaces[peers.rank];
  if (piece.x != own.staging) {
    for_inputs<kType>(piece, rows,
                      [&](uint32_t index, Bytes16 pack) { own.staging[index] = pack; });
  }
  exchange.agree();
  exchange.barrier(0);

  const uint32_t begin = rows.start_of(rows.first()), end = rows.start_of(rows.last());
  const uint32_t round = peers.size * kWarp;
  uint32_t index = (begin / round + threadIdx.x / kWarp) * round + peers.rank * kWarp;
  for (index += threadIdx.x % kWarp; index < end && exchange.ok(); index += peers.size * kThreads) {
    if (index < begin) continue;
    own.sums[index] = sum_over_ranks<kType>(
        peers.size, [&](int rank) { return read_peer(peers.workspaces[rank]->staging[index]); },
        [](int, Bytes16 pack) { return pack; });
  }
  exchange.barrier(1);

  finish_rows<kType>(piece, rows, [&](uint32_t at, Place<kType>) {
    return exchange.ok() ? read_peer(peers.workspaces[at / kWarp % peers.size]->sums[at])
                         : poison();
  });
  exchange.finish(0);
}

template <DType kType>
__global__ void __launch_bounds__(kThreads) norm_alone(const Piece piece, const Rows rows) {
  finish_rows<kType>(piece, rows,
                     [&](uint32_t, Place<kType> place) { return place.load(piece.x); });
}

}  // namespace opbuilder::allreduce
