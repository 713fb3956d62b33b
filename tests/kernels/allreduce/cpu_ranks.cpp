// The CPU protocol with threads as ranks, which share one mapping so that sanitizers can follow it.
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "cpu/cpu_transport.h"

using namespace opbuilder;
using namespace opbuilder::allreduce;

namespace {

float input(int call, int rank, int64_t i) {
  return ((call * 31 + rank * 7 + i * 13) % 201 - 100) / 3.0F;
}

float rounded(float x, DType type) {
  return is_16_bit(type) ? round_nearest<uint32_t>(x, type) : x;
}

// Returns a digest of the norm's results.
uint64_t run_rank(Channel& channel, int calls) {
  const int rank = channel.members().rank, size = channel.members().size;
  CpuTransport transport(channel, [](int64_t count, int64_t, const CpuTransport::Range& range) {
    std::thread other(range, 0, count / 2);
    range(count / 2, count);
    other.join();
  });
  std::mt19937 common(1), own(rank);
  uint64_t digest = 0;
  for (int call = 0; call < calls; ++call) {
    const auto type = static_cast<DType>(1 + common() % 3);
    const bool norm = common() % 3 == 0;
    const int64_t width = 1 + common() % 130, rows = common() % (call % 50 == 0 ? 900 : 3);
    const int64_t count = width * rows, bytes = count * size_of(type);
    // Of their exact sizes, for AddressSanitizer.
    std::vector<char> x(bytes), out(bytes), normed(bytes), residual(bytes),
        weight(width * size_of(type));
    void* const from = own() % 2 ? x.data() : transport.staging();
    for (int64_t i = 0; i < count; ++i) {
      store_one(from, type, i, input(call, rank, i));
      store_one(residual.data(), type, i, input(call, size, i));
      store_one(weight.data(), type, i % width, 0.75F);
    }
    // Some pauses are long enough for the others to fall asleep.
    if (own() % 16 == 0) std::this_thread::sleep_for(std::chrono::microseconds(own() % 500));
    transport.reduce({count, 0, 0, Op::kAllReduce, type},
                     {type, count, from, out.data(), norm ? residual.data() : nullptr,
                      weight.data(), normed.data(), width, 1e-6F});

    for (int64_t i = 0; i < count; ++i) {
      float sum = 0;
      for (int other = 0; other < size; ++other) sum += rounded(input(call, other, i), type);
      if (norm) sum = rounded(sum, type) + rounded(input(call, size, i), type);
      if (load_one<float>(out.data(), type, i) != rounded(sum, type)) {
        std::printf("wrong: call %d, rank %d, element %ld\n", call, rank, i);
        std::exit(1);
      }
    }
    for (const char byte : normed) digest = digest * 1099511628211 + static_cast<uint8_t>(byte);
  }
  return digest;
}

}  // namespace

int main(int, char** arguments) {
  const int calls = std::atoi(arguments[1]);
  for (const int size : {2, 3, 8}) {
    const auto segment = std::make_shared<Segment>(
        Segment::create(), size, Channel::region_bytes(CpuTransport::buffer_bytes(size)));
    std::vector<Channel> channels;
    for (int rank = 0; rank < size; ++rank)
      channels.emplace_back(segment, Membership{rank, size, 0, 2, 60});
    std::vector<std::thread> threads;
    std::vector<uint64_t> digests(size);
    for (int rank = 0; rank < size; ++rank) {
      threads.emplace_back([&, rank] {
        digests[rank] = run_rank(channels[rank], calls);
        channels[rank].leave("it is done");
      });
    }
    for (std::thread& thread : threads) thread.join();
    if (digests != std::vector<uint64_t>(size, digests[0])) return std::puts("the ranks differ"), 1;
    std::printf("%d ranks, digest %lx\n", size, digests[0]);
  }
  std::printf("%s: all sums are right\n", allreduce_finish.isa());
}
