// The device memory that a rank shares, and what its kernels are told about the others'.
#pragma once

#include <cstdint>

#include "call.h"

namespace opbuilder::allreduce {

constexpr int kMaxGpus = 16;
constexpr int kMaxBlocks = 64;
// A pack is 16 bytes of a tensor.
constexpr uint32_t kStagingPacks = 1 << 20, kMailboxPacks = 1 << 17;

// Every kernel adds this to Workspace::started, whatever its grid. The quotient is its epoch.
constexpr uint64_t kTicketsPerEpoch = 1024;
// Just short of where the packets' 32 bits of it wrap, so that every run passes through that.
constexpr uint64_t kFirstEpoch = (uint64_t{1} << 32) - 16;
// What a new workspace is filled with: as an epoch, it is 2^31 calls away.
constexpr int kBlankByte = 0x80;

// Half a pack. Each word has 32 bits of data under the epoch, and arrives whole or not at all.
struct alignas(16) Packet {
  uint64_t words[2];
};

struct alignas(16) Bytes16 {
  uint32_t words[4];
};

struct Workspace {
  // Only its own rank touches these. They live here so that a graph's replays advance them.
  struct alignas(128) Progress {
    uint64_t started, finished;
    uint32_t has_failed;
  } progress;

  // The others write to these, each under its own rank. The leading 2 is the epoch's parity.
  uint64_t greetings[kMaxGpus];
  Packet calls[2][2][kMaxGpus];
  uint64_t barriers[2][kMaxBlocks][kMaxGpus];
  Packet mailboxes[2][2][kMailboxPacks];

  // And they read these.
  alignas(1024) Bytes16 staging[kStagingPacks];
  Bytes16 sums[kStagingPacks];
};

// The first thing that went wrong in a kernel. It lies in the host's memory.
struct Fault {
  enum Kind : uint8_t { kNone, kSilence, kDisagreement, kOverlap };
  Call call, other_call;
  int other_rank;
  Kind kind;
};

struct Peers {
  Workspace* workspaces[kMaxGpus];
  int rank, size;
  // The most that one-shot takes, and so the room for each rank in a mailbox.
  uint32_t mailbox_packs;
  uint64_t timeout_ns;
  Fault* fault;
  // Whether a fault leaves the GPU usable. The caller must then ask for it before using a result.
  bool is_on_trial;
};

}  // namespace opbuilder::allreduce
