#include "parts.h"

#include <algorithm>
#include <utility>

namespace opbuilder::allreduce {
namespace {

constexpr int64_t kLineBytes = 128;

int64_t longest(const Parts& parts) {
  const auto is_shorter = [](Part a, Part b) { return a.bytes < b.bytes; };
  return std::max_element(parts.begin(), parts.end(), is_shorter)->bytes;
}

// How much of the part lies in the piece that starts at `at`.
int64_t within(Part part, int64_t at, int64_t piece) {
  return std::clamp<int64_t>(part.bytes - at, 0, piece);
}

}  // namespace

PartExchange::PartExchange(Channel& channel, CpuTransport::ParallelFor parallel_for)
    : channel_(channel), parallel_for_(std::move(parallel_for)) {}

template <class Work>
void PartExchange::share_out(int64_t bytes, Work work) const {
  constexpr int64_t kGrain = CpuTransport::kThreadBytes;
  if (bytes < 2 * kGrain) return work(0, bytes);
  parallel_for_((bytes + kGrain - 1) / kGrain, 1, [&](int64_t first, int64_t last) {
    work(first * kGrain, std::min(last * kGrain, bytes));
  });
}

void PartExchange::copy(const char* from, char* to, int64_t bytes) const {
  if (from == to) return;
  share_out(bytes,
            [&](int64_t begin, int64_t end) { memcpy(to + begin, from + begin, end - begin); });
}

void PartExchange::spread(const Call& call, const char* own, const Parts& parts) {
  const int rank = channel_.members().rank, size = channel_.members().size;
  const int64_t piece = std::min(channel_.buffer_bytes(), CpuTransport::kCachedBytes);
  for_pieces(longest(parts), piece, [&](int64_t at, int64_t) {
    if (const int64_t bytes = within(parts[rank], at, piece)) {
      copy(own + at, channel_.outbox(), bytes);
      copy(own + at, parts[rank].data + at, bytes);
    }
    channel_.meet(call);
    // Each starts elsewhere, so that they do not all ask one core at once.
    for (int turn = 1; turn < size; ++turn) {
      const int owner = (rank + turn) % size;
      if (const int64_t bytes = within(parts[owner], at, piece)) {
        copy(channel_.inbox(owner), parts[owner].data + at, bytes);
      }
    }
  });
}

void PartExchange::sum(const Call& call, const Parts& parts, char* out) {
  const int rank = channel_.members().rank, size = channel_.members().size;
  const int64_t room = std::min(channel_.buffer_bytes(), CpuTransport::kCachedBytes) / size;
  const int64_t piece = room / kLineBytes * kLineBytes, element = size_of(call.type);
  auto* const finish = allreduce_finish.get();
  for_pieces(longest(parts), piece, [&](int64_t at, int64_t) {
    for (int owner = 0; owner < size; ++owner) {
      const int64_t bytes = owner == rank ? 0 : within(parts[owner], at, piece);
      if (bytes != 0) copy(parts[owner].data + at, channel_.outbox() + owner * piece, bytes);
    }
    channel_.meet(call);

    const int64_t bytes = within(parts[rank], at, piece);
    if (bytes == 0) return;
    const void* sources[kMaxRanks];
    for (int other = 0; other < size; ++other)
      sources[other] = channel_.inbox(other) + rank * piece;
    sources[rank] = parts[rank].data + at;
    const Piece sums = Piece::sum_into(call.type, out + at);
    share_out(bytes, [&](int64_t begin, int64_t end) {
      finish(sources, size, sums, begin / element, end / element);
    });
  });
}

}  // namespace opbuilder::allreduce
