// The CUDA kernels' own source, run on the CPU.
#include <cstdio>
#include <cstdlib>
#include <random>

#include "cuda/algorithms.cuh"

using namespace opbuilder;
using namespace opbuilder::allreduce;

namespace {

#define REQUIRE(condition) \
  if (!(condition)) std::printf("wrong: line %d: %s\n", __LINE__, #condition), std::exit(1)

constexpr uint32_t kSmallMailbox = 1024, kBlocks = 3;

struct Rank {
  std::unique_ptr<Workspace> workspace{new Workspace};
  Peers peers{};
  Fault fault{};
};

template <class Main>
std::vector<Rank> run(int size, double timeout, Main main) {
  std::vector<Rank> ranks(size);
  for (int rank = 0; rank < size; ++rank) {
    Workspace& own = *ranks[rank].workspace;
    memset(&own, kBlankByte, offsetof(Workspace, staging));
    own.progress = {kFirstEpoch * kTicketsPerEpoch, kFirstEpoch * kTicketsPerEpoch, 0};
    ranks[rank].peers = {
        {}, rank, size, kSmallMailbox, uint64_t(timeout * 1e9), &ranks[rank].fault};
    for (int i = 0; i < size; ++i) ranks[rank].peers.workspaces[i] = ranks[i].workspace.get();
  }
  std::vector<std::thread> threads;
  for (Rank& rank : ranks) threads.emplace_back(main, rank.peers);
  for (std::thread& thread : threads) thread.join();
  return ranks;
}

float input(int seed, int rank, int64_t i) {
  return ((seed * 31 + rank * 7 + i * 13) % 201 - 100) / 3.0F;
}

// Returns whether the results were right. Otherwise the kernel must have halted.
template <DType kType>
bool reduce(const Peers& peers, int seed, int64_t rows, int64_t width, bool norm) {
  const int64_t count = rows * width, offset = (seed + peers.rank) % 2 * size_of(kType);
  std::vector<std::vector<char>> memory(5,
                                        std::vector<char>(offset + count * size_of(kType) + 16, 7));
  const auto at = [&](int i) { return memory[i].data() + offset; };
  void* const x =
      !norm && seed % 3 == 0 ? peers.workspaces[peers.rank]->staging : static_cast<void*>(at(0));
  const auto rounded = [](float v) {
    return is_16_bit(kType) ? round_nearest<uint32_t>(v, kType) : v;
  };
  for (int64_t i = 0; i < count; ++i) {
    store_one(x, kType, i, input(seed, peers.rank, i));
    store_one(at(2), kType, i, input(seed, peers.size, i));
    store_one(at(3), kType, i, float(i % 5));
  }
  const Piece piece{kType, count, x, at(1), norm ? at(2) : nullptr, at(3), at(4), width, 0.5F};
  const Rows layout = Rows::of(piece);
  const auto kernel = layout.packs <= peers.mailbox_packs ? one_shot<kType> : two_shot<kType>;
  const bool halted = emulation::launch(std::min(std::max(layout.count, 1U), kBlocks), [&] {
    kernel(peers, {count, 0, 0, Op::kAllReduce, kType}, piece, layout);
  });

  for (const auto& buffer : memory) REQUIRE(buffer.end()[-16] == 7 && (!offset || buffer[0] == 7));
  const bool failed = peers.fault->kind != Fault::kNone;
  REQUIRE(halted == (failed && !peers.is_on_trial));
  for (int64_t row = 0; row < count; row += width) {
    double squares = 0;
    for (int64_t i = row; i < row + width; ++i) {
      float sum = 0;
      for (int rank = 0; rank < peers.size; ++rank) sum += rounded(input(seed, rank, i));
      if (norm) sum = rounded(sum) + rounded(input(seed, peers.size, i));
      const auto got = load_one<float>(at(1), kType, i);
      REQUIRE(failed ? got != got : got == rounded(sum));
      squares += got * got;
    }
    for (int64_t i = 0; norm && !failed && i < width; ++i) {
      const double exact =
          load_one<float>(at(1), kType, row + i) / std::sqrt(squares / width + 0.5) * (i % 5);
      REQUIRE(std::abs(load_one<float>(at(4), kType, row + i) - exact) <= std::abs(exact) / 200);
    }
  }
  return !failed;
}

void check_results(int size, int calls) {
  run(size, 60, [calls](const Peers& peers) {
    std::mt19937 common(peers.size), own(peers.rank);
    for (int call = 0; call < calls; ++call) {
      const auto function = call % 5 < 2   ? reduce<DType::kBFloat16>
                            : call % 5 < 3 ? reduce<DType::kFloat16>
                                           : reduce<DType::kFloat32>;
      const int64_t rows = common() % 8, most = common() % 2 ? 9000 : 40,
                    width = 1 + common() % most;
      std::this_thread::sleep_for(std::chrono::milliseconds(own() % 4 == 0 ? 30 : 0));
      REQUIRE(function(peers, call, rows, width, common() % 2));
    }
    // The mailboxes' unused places are renewed too: this one was, by the last call of its parity.
    REQUIRE(reduce<DType::kFloat32>(peers, 0, 0, 1, false));
    const auto epoch = static_cast<uint32_t>(kFirstEpoch + calls);
    const Packet* const place =
        &peers.workspaces[peers.rank]->mailboxes[epoch % 2][0][epoch / 2 % kSmallMailbox];
    REQUIRE(Letter::from(place, kMailboxPacks).is_of(epoch));
  });
}

void check_faults(int64_t width) {
  const auto sum = [=](const Peers& peers, int64_t extra) {
    return reduce<DType::kFloat32>(peers, 1, 1, width + extra, false);
  };
  for (const Rank& rank : run(3, 0.3, [&](const Peers& peers) {
         if (peers.rank != 1) REQUIRE(!sum(peers, 0));
       })) {
    if (rank.peers.rank != 1)
      REQUIRE(rank.fault.kind == Fault::kSilence && rank.fault.other_rank == 1);
  }
  run(2, 0.3, [&](Peers peers) {
    peers.is_on_trial = true;
    if (peers.rank != 1) REQUIRE(!sum(peers, 0));
  });
  for (const Rank& rank :
       run(3, 60, [&](const Peers& peers) { REQUIRE(!sum(peers, peers.rank == 1 ? 9000 : 0)); })) {
    REQUIRE(rank.fault.kind == Fault::kDisagreement);
    REQUIRE(std::abs(rank.fault.call.count - rank.fault.other_call.count) == 9000);
  }
  for (const Rank& rank : run(2, 60, [&](const Peers& peers) {
         peers.workspaces[peers.rank]->progress.started += kTicketsPerEpoch;
         REQUIRE(!sum(peers, 0));
       })) {
    REQUIRE(rank.fault.kind == Fault::kOverlap);
  }
}

}  // namespace

int main() {
  for (const int size : {2, 3, 8}) check_results(size, size == 8 ? 12 : 40);
  for (const int64_t width : {10, 9000}) check_faults(width);
  std::puts("all sums and faults are right");
}
