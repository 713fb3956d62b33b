// Shared memory with one region for each rank. It has no name in any file system, so only those
// who are handed its descriptor can reach it, and it ends with the last of them.
#pragma once

#include <cstdint>

namespace opbuilder::allreduce {

class Segment {
 public:
  // A multiple of every page size in use.
  static constexpr int64_t kPage = 65536;

  // The descriptor of a new, empty one.
  static int create();

  // Takes over the descriptor. A region's size is a multiple of kPage.
  Segment(int descriptor, int regions, int64_t region_bytes);
  ~Segment();
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  // Gives the region its pages, near this thread, and marks it as this process's. No rank may touch
  // a region before that: a shortage of memory would then be a SIGBUS, and not an error.
  void claim(int region) const;
  // Whether another process that claimed it is still there.
  bool is_held(int region) const;

  char* region(int index) const { return base_ + index * region_bytes_; }
  int64_t region_bytes() const { return region_bytes_; }

 private:
  int descriptor_;
  int64_t region_bytes_, bytes_;
  char* base_;
};

}  // namespace opbuilder::allreduce
