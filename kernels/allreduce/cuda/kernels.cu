#include <algorithm>

#include "cuda/algorithms.cuh"
#include "cuda/kernels.h"

namespace opbuilder::allreduce {
namespace {

__global__ void greet(const Peers peers, uint64_t greeting) {
  peers.workspaces[threadIdx.x]->greetings[peers.rank] = greeting;
}

struct Kernels {
  void (*one_shot)(Peers, Call, Piece, Rows);
  void (*two_shot)(Peers, Call, Piece, Rows);
  void (*norm_alone)(Piece, Rows);
};

template <DType kType>
Kernels kernels_of() {
  return {one_shot<kType>, two_shot<kType>, norm_alone<kType>};
}

Kernels kernels_for(DType type) {
  return type == DType::kBFloat16  ? kernels_of<DType::kBFloat16>()
         : type == DType::kFloat16 ? kernels_of<DType::kFloat16>()
                                   : kernels_of<DType::kFloat32>();
}

}  // namespace

cudaError_t load_kernels() {
  for (const DType type : {DType::kBFloat16, DType::kFloat16, DType::kFloat32}) {
    const Kernels kernels = kernels_for(type);
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, kernels.one_shot);
    cudaFuncGetAttributes(&attributes, kernels.two_shot);
    cudaFuncGetAttributes(&attributes, kernels.norm_alone);
  }
  return cudaGetLastError();
}

cudaError_t launch_greeting(const Peers& peers, uint64_t greeting, cudaStream_t stream) {
  greet<<<1, peers.size, 0, stream>>>(peers, greeting);
  return cudaGetLastError();
}

cudaError_t launch_reduce(const Peers& peers, const Call& call, const Piece& piece, int max_blocks,
                          cudaStream_t stream) {
  const Rows rows = Rows::of(piece);
  const Kernels kernels = kernels_for(piece.type);
  const auto kernel = rows.packs <= peers.mailbox_packs ? kernels.one_shot : kernels.two_shot;
  const uint32_t blocks = std::clamp<uint32_t>(rows.count, 1, max_blocks);
  kernel<<<blocks, kThreads, 0, stream>>>(peers, call, piece, rows);
  return cudaGetLastError();
}

cudaError_t launch_norm(const Piece& piece, cudaStream_t stream) {
  const Rows rows = Rows::of(piece);
  const auto kernel = kernels_for(piece.type).norm_alone;
  kernel<<<std::clamp<uint32_t>(rows.count, 1, 1024), kThreads, 0, stream>>>(piece, rows);
  return cudaGetLastError();
}

}  // namespace opbuilder::allreduce
