#include "cpu/cpu_transport.h"

#include <algorithm>
#include <utility>

namespace opbuilder::allreduce {
namespace {

constexpr int64_t kKiB = 1024;

// Half of the shared memory that Docker allows by default.
constexpr int64_t kAllBuffers = 32 * kKiB * kKiB;
// Two-shot saves each rank some reading. From here on, that pays for its second meeting.
constexpr int64_t kTwoShotSaving = 64 * kKiB;

// What work is divided in: rows, or runs of whole cache lines.
int64_t unit_of(const Piece& piece) { return piece.residual ? piece.width : 64; }

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace

int64_t CpuTransport::buffer_bytes(int ranks) {
  return kAllBuffers / 2 / std::max(ranks, 8) / Segment::kPage * Segment::kPage;
}

CpuTransport::CpuTransport(Channel& channel, ParallelFor parallel_for)
    : channel_(channel), parallel_for_(std::move(parallel_for)), finish_(allreduce_finish.get()) {}

int64_t CpuTransport::best_piece() const {
  return channel_.members().size == 1 ? kAllBuffers : std::min(capacity(), kCachedBytes);
}

void CpuTransport::reduce(const Call& call, const Piece& piece) {
  const int64_t saving = piece.count * size_of(piece.type) * (channel_.members().size - 2);
  saving < kTwoShotSaving ? one_shot(call, piece) : two_shot(call, piece);
}

// Every rank sums everything.
void CpuTransport::one_shot(const Call& call, const Piece& piece) {
  copy(piece, piece.x, channel_.outbox(), {0, piece.count});
  channel_.meet(call);
  sum_inboxes(piece, {0, piece.count});
}

// Every rank sums its share, and then collects those of the others.
void CpuTransport::two_shot(const Call& call, const Piece& piece) {
  const int rank = channel_.members().rank, size = channel_.members().size;
  const int64_t share = divide_up(piece.count, unit_of(piece) * size) * unit_of(piece);
  const auto share_of = [&](int owner) {
    return Span{std::min(owner * share, piece.count), std::min((owner + 1) * share, piece.count)};
  };
  const Span own = share_of(rank);
  copy(piece, piece.x, channel_.outbox(), {0, own.begin});
  copy(piece, piece.x, channel_.outbox(), {own.end, piece.count});
  channel_.meet(call);

  Piece sums = piece;
  sums.out = channel_.outbox();
  sums.residual = nullptr;
  sum_inboxes(sums, own);
  channel_.meet(call);

  // Each starts elsewhere, so that they do not all ask one core at once.
  for (int turn = 0; turn < size; ++turn) {
    const int owner = (rank + turn) % size;
    const void* const source = channel_.inbox(owner);
    if (!piece.residual) {
      copy(piece, source, piece.out, share_of(owner));
      continue;
    }
    share_out(piece, share_of(owner),
              [&](int64_t begin, int64_t end) { finish_(&source, 1, piece, begin, end); });
  }
}

void CpuTransport::normalise(const Piece& piece) {
  share_out(piece, {0, piece.count},
            [&](int64_t begin, int64_t end) { finish_(&piece.x, 1, piece, begin, end); });
}

void CpuTransport::sum_inboxes(const Piece& piece, Span span) const {
  const int size = channel_.members().size;
  const void* sources[kMaxRanks];
  for (int rank = 0; rank < size; ++rank) sources[rank] = channel_.inbox(rank);
  sources[channel_.members().rank] = piece.x;
  share_out(piece, span,
            [&](int64_t begin, int64_t end) { finish_(sources, size, piece, begin, end); });
}

void CpuTransport::copy(const Piece& piece, const void* from, void* to, Span span) const {
  if (from == to) return;
  const int64_t size = size_of(piece.type);
  share_out(piece, span, [&](int64_t begin, int64_t end) {
    memcpy(static_cast<char*>(to) + begin * size, static_cast<const char*>(from) + begin * size,
           (end - begin) * size);
  });
}

template <class Work>
void CpuTransport::share_out(const Piece& piece, Span span, Work work) const {
  const int64_t count = span.end - span.begin, grain = kThreadBytes / size_of(piece.type);
  if (count == 0) return;
  if (count < 2 * grain) return work(span.begin, span.end);
  const int64_t unit = unit_of(piece);
  parallel_for_(divide_up(count, unit), divide_up(grain, unit), [&](int64_t first, int64_t last) {
    work(span.begin + first * unit, std::min(span.begin + last * unit, span.end));
  });
}

}  // namespace opbuilder::allreduce
