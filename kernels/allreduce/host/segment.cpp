#include "host/segment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>

namespace opbuilder::allreduce {
namespace {

[[noreturn]] void throw_errno(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), "cannot " + what + " shared memory");
}

// Opened at run time, so that one binary serves machines with and without it.
template <class Function>
Function* from_libnuma(const char* name) {
  static void* const library = dlopen("libnuma.so.1", RTLD_NOW);
  return library ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

// A preference, so that a full node or a container that forbids the call costs only speed.
void prefer_this_node(void* start, int64_t bytes) {
  using Word = unsigned long;
  auto* const node_of_cpu = from_libnuma<int(int)>("numa_node_of_cpu");
  auto* const bind = from_libnuma<long(void*, Word, int, const Word*, Word, unsigned)>("mbind");
  if (!node_of_cpu || !bind) return;
  constexpr int kPreferred = 1, kNodes = 1024, kBits = 8 * sizeof(Word);
  const int node = node_of_cpu(sched_getcpu());
  if (node < 0 || node >= kNodes) return;
  std::array<Word, kNodes / kBits> nodes{};
  nodes[node / kBits] = Word{1} << node % kBits;
  bind(start, bytes, kPreferred, nodes.data(), kNodes + 1, 0);
}

// The kernel drops such a lock when its process ends, and a forked child does not inherit it.
struct flock lock_of(int region) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = region;
  lock.l_len = 1;
  return lock;
}

}  // namespace

int Segment::create() {
  // The system call, since conda's compilers see a glibc from before its wrapper.
  constexpr unsigned kCloseOnExec = 1;
  const auto descriptor = static_cast<int>(syscall(SYS_memfd_create, "opbuilder", kCloseOnExec));
  if (descriptor < 0) throw_errno(errno, "create");
  fchmod(descriptor, S_IRUSR | S_IWUSR);
  return descriptor;
}

Segment::Segment(int descriptor, int regions, int64_t region_bytes)
    : descriptor_(descriptor), region_bytes_(region_bytes), bytes_(regions * region_bytes) {
  void* const base = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (base == MAP_FAILED) {
    const int error = errno;
    close(descriptor);
    throw_errno(error, "map");
  }
  base_ = static_cast<char*>(base);
}

Segment::~Segment() {
  munmap(base_, bytes_);
  close(descriptor_);
}

void Segment::claim(int index) const {
  prefer_this_node(region(index), region_bytes_);
  while (fallocate(descriptor_, 0, index * region_bytes_, region_bytes_) != 0) {
    if (errno != EINTR)
      throw_errno(errno, "reserve " + std::to_string(region_bytes_) + " bytes of");
  }
  struct flock lock = lock_of(index);
  if (fcntl(descriptor_, F_SETLK, &lock) != 0) throw_errno(errno, "lock");
}

bool Segment::is_held(int index) const {
  struct flock lock = lock_of(index);
  return fcntl(descriptor_, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace opbuilder::allreduce
