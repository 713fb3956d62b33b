// How a kernel talks to those of the other ranks. docs/allreduce.md says why the ordering holds.
//
// After a fault no wait blocks and no thread leaves early, so a block's barriers stay matched.
// The thread that recorded it then halts the GPU's work, so that nothing can use the result.
#pragma once

#include "cuda/primitives.cuh"

namespace opbuilder::allreduce {

// A pack as it travels in a mailbox.
struct Letter {
  Packet halves[2];

  static __device__ __forceinline__ Letter of(Bytes16 pack, uint32_t epoch) {
    const uint64_t mark = uint64_t{epoch} << 32;
    return {{{{mark | pack.words[0], mark | pack.words[1]}},
             {{mark | pack.words[2], mark | pack.words[3]}}}};
  }

  // The halves lie a plane apart, so that each of a warp's accesses is contiguous.
  static __device__ __forceinline__ Letter from(const Packet* place, uint32_t plane) {
    return {{load_relaxed(place), load_relaxed(place + plane)}};
  }

  __device__ __forceinline__ void send(Packet* place, uint32_t plane) const {
    store_relaxed(place, halves[0]);
    store_relaxed(place + plane, halves[1]);
  }

  __device__ __forceinline__ bool is_of(uint32_t epoch) const {
    return halves[0].words[0] >> 32 == epoch && halves[0].words[1] >> 32 == epoch &&
           halves[1].words[0] >> 32 == epoch && halves[1].words[1] >> 32 == epoch;
  }

  __device__ __forceinline__ Bytes16 pack() const {
    return {{static_cast<uint32_t>(halves[0].words[0]), static_cast<uint32_t>(halves[0].words[1]),
             static_cast<uint32_t>(halves[1].words[0]), static_cast<uint32_t>(halves[1].words[1])}};
  }
};

// Every thread of a block makes one, and calls each function but send() and receive() with the
// rest.
class Exchange {
 public:
  // Takes the epoch, and announces the call.
  __device__ __forceinline__ Exchange(const Peers& peers, const Call& call)
      : peers_(peers), call_(call), own_(*peers.workspaces[peers.rank]) {
    __shared__ uint64_t epoch;
    bool ok = true;
    if (threadIdx.x == 0) {
      const uint64_t finished = shared(own_.progress.finished);
      ok = shared(own_.progress.has_failed) == 0;
      epoch = add_tickets(own_.progress.started) / kTicketsPerEpoch;
      if (finished / kTicketsPerEpoch != epoch) ok = fail(Fault::kOverlap, peers.rank, call);
    }
    ok_ = __syncthreads_and(ok);
    epoch_ = epoch;
    if (ok_ && blockIdx.x == 0) announce();
  }

  // False for good after a fault.
  __device__ __forceinline__ bool ok() const { return ok_; }

  // Returns when all have announced the same call. They have then finished the one before.
  __device__ __forceinline__ void agree() {
    const bool was_ok = ok_;
    if (is_envoy()) {
      const Packet* const place = &own_.calls[epoch_ % 2][0][partner()];
      const Bytes16 theirs = await(partner(), Letter::from(place, kMaxGpus), place, kMaxGpus);
      const auto ours = bit_cast<Bytes16>(call_);
      uint32_t difference = 0;
      for (int i = 0; i < 4; ++i) difference |= theirs.words[i] ^ ours.words[i];
      if (ok_ && difference) ok_ = fail(Fault::kDisagreement, partner(), bit_cast<Call>(theirs));
    }
    ok_ = __syncthreads_and(ok_);
    // Block 0 may start after this fault and stay silent, which the others would take for absence.
    if (was_ok && !ok_) announce();
  }

  // To every rank, this one too.
  __device__ __forceinline__ void send(uint32_t index, Bytes16 pack) const {
    const Letter letter = Letter::of(pack, epoch_);
    for (int turn = 0, to = peers_.rank; ok_ && turn < peers_.size; ++turn) {
      to = to + 1 == peers_.size ? 0 : to + 1;
      letter.send(mailbox(*peers_.workspaces[to], peers_.rank, index), kMailboxPacks);
    }
  }

  // In two steps, so that the first looks at several ranks' letters can overlap.
  __device__ __forceinline__ Letter peek(int from, uint32_t index) const {
    return Letter::from(mailbox(own_, from, index), kMailboxPacks);
  }

  __device__ __forceinline__ Bytes16 receive(int from, uint32_t index, Letter peeked) {
    return await(from, peeked, mailbox(own_, from, index), kMailboxPacks);
  }

  // What this block wrote before is visible to the same block of every rank afterwards.
  __device__ __forceinline__ void barrier(int which) {
    ok_ = __syncthreads_and(ok_);
    if (ok_ && is_envoy()) {
      __threadfence_system();
      shared(peers_.workspaces[partner()]->barriers[which][blockIdx.x][peers_.rank]) = epoch_;
      const volatile uint64_t& flag = own_.barriers[which][blockIdx.x][partner()];
      wait(partner(), [&] { return flag == epoch_; });
      __threadfence_system();
    }
    ok_ = __syncthreads_and(ok_);
  }

  // Comes last, with the number of packs that were sent.
  __device__ __forceinline__ void finish(uint32_t sent) const {
    // A letter that lay for 2^32 calls would pass for new, so each call renews an unused one.
    if (blockIdx.x == 0 && is_envoy()) {
      const uint32_t index = static_cast<uint32_t>(epoch_) / 2 % peers_.mailbox_packs;
      if (index >= sent)
        Letter::of({}, epoch_).send(mailbox(own_, partner(), index), kMailboxPacks);
    }
    __syncthreads();
    if (threadIdx.x == 0) add_tickets(own_.progress.finished);
    if (recorded_fault_ && !peers_.is_on_trial) halt();
  }

 private:
  template <class T>
  static __device__ __forceinline__ volatile T& shared(T& value) {
    return value;
  }

  static __device__ __forceinline__ uint64_t add_tickets(uint64_t& counter) {
    const uint64_t tickets = blockIdx.x == 0 ? kTicketsPerEpoch - (gridDim.x - 1) : 1;
    return atomicAdd(reinterpret_cast<unsigned long long*>(&counter), tickets);
  }

  // Thread r deals with rank r for its block.
  static __device__ __forceinline__ int partner() { return static_cast<int>(threadIdx.x); }
  __device__ __forceinline__ bool is_envoy() const { return partner() < peers_.size; }

  __device__ __forceinline__ void announce() const {
    if (!is_envoy()) return;
    Letter::of(bit_cast<Bytes16>(call_), epoch_)
        .send(&peers_.workspaces[partner()]->calls[epoch_ % 2][0][peers_.rank], kMaxGpus);
  }

  __device__ __forceinline__ Packet* mailbox(Workspace& of, int from, uint32_t index) const {
    return &of.mailboxes[epoch_ % 2][0][from * peers_.mailbox_packs + index];
  }

  __device__ __forceinline__ Bytes16 await(int from, Letter letter, const Packet* place,
                                           uint32_t plane) {
    if (!letter.is_of(epoch_)) {
      wait(from, [&] { return (letter = Letter::from(place, plane)).is_of(epoch_); });
    }
    return letter.pack();
  }

  template <class Ready>
  __device__ __forceinline__ void wait(int rank, Ready is_ready) {
    uint64_t deadline = 0;
    for (uint32_t spins = 1; ok_ && !is_ready(); ++spins) {
      if (spins % 256 != 0) continue;
      const uint64_t now = nanoseconds();
      if (deadline == 0) deadline = now + peers_.timeout_ns;
      if (shared(own_.progress.has_failed) != 0) ok_ = false;
      if (now > deadline) ok_ = fail(Fault::kSilence, rank, call_);
    }
  }

  __device__ __forceinline__ bool fail(Fault::Kind kind, int rank, Call other_call) {
    if (atomicExch(&own_.progress.has_failed, 1) == 0) {
      Fault& fault = *peers_.fault;
      fault.call = call_;
      fault.other_call = other_call;
      fault.other_rank = rank;
      __threadfence_system();
      shared(fault.kind) = kind;
      __threadfence_system();
      recorded_fault_ = true;
    }
    return false;
  }

  const Peers& peers_;
  const Call& call_;
  Workspace& own_;
  uint64_t epoch_;
  bool ok_, recorded_fault_ = false;
};

}  // namespace opbuilder::allreduce
