#include "queue.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>
#include <thread>
#include <utility>

namespace opbuilder::allreduce {
namespace {

constexpr std::chrono::milliseconds kNap(20);
// As in Gloo, so that one future's callback may wait for a later collective.
constexpr int kThreads = 2;

void (*interrupt_check)() = nullptr;
// Kept until the task that it ended has failed like any other.
thread_local std::exception_ptr interrupt;
thread_local bool in_background = false;

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

// The queues that have threads. Never destroyed, since such a thread may outlive main().
struct Served {
  std::mutex mutex;
  std::vector<std::shared_ptr<Queue>> queues;
};

Served*& served() {
  static Served* all = [] {
    // A forked child has none of the threads.
    pthread_atfork(nullptr, nullptr, [] { served() = new Served; });
    return new Served;
  }();
  return all;
}

}  // namespace

class Queue::Job : public c10d::Work {
 public:
  Job(int rank, Task task, std::shared_ptr<Queue> queue)
      : Work(rank, task.type, task.title, task.outputs),
        task_(std::move(task)),
        queue_(std::move(queue)),
        future_(c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors())) {}

  bool wait(std::chrono::milliseconds timeout) override {
    // A collective cannot be left half done, so a wait with a limit of its own only watches.
    if (timeout == kNoTimeout) {
      Lock lock(queue_->mutex_);
      queue_->work_until(lock, [this] { return isCompleted(); });
    }
    return Work::wait(timeout);
  }

  std::vector<at::Tensor> result() override { return task_.outputs; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }

  void run() {
    try {
      task_.run();
    } catch (...) {
      error_ = std::current_exception();
    }
    // It holds the inputs and the shared memory.
    task_.run = nullptr;
  }

  void announce() {
    // First, since whoever waits for the future may then stop the profiler and free its records.
    if (const auto end_record = std::exchange(recordFunctionEndCallback_, nullptr)) end_record();
    error_ ? future_->setError(error_) : future_->markCompleted(task_.outputs);
    finish(error_);
  }

 private:
  Task task_;
  std::shared_ptr<Queue> queue_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  std::exception_ptr error_;
};

WorkPtr Queue::submit(int rank, Task task, bool at_once) {
  const auto job = c10::make_intrusive<Job>(rank, std::move(task), shared_from_this());
  Lock lock(mutex_);
  jobs_.push_back(job);
  // A future's callback may call a collective and block on its future, as PowerSGD's does.
  if (at_once || in_background) {
    work_until(lock, [&] { return job->isCompleted(); });
    lock.unlock();
    if (at_once) job->wait(kNoTimeout);
  } else {
    wake_background();
  }
  return job;
}

void Queue::work_until(Lock& lock, const std::function<bool()>& is_done) {
  while (!interrupt && !is_done()) {
    if (!is_running_ && !jobs_.empty()) {
      run_next(lock);
    } else if (has_progressed_.wait_for(lock, kNap) == std::cv_status::timeout) {
      lock.unlock();
      try {
        check_for_interrupt();
      } catch (const std::runtime_error&) {
        // It is in `interrupt`.
      }
      lock.lock();
    }
  }
  if (!jobs_.empty()) wake_background();
  if (interrupt) std::rethrow_exception(std::exchange(interrupt, nullptr));
}

void Queue::run_next(Lock& lock) {
  c10::intrusive_ptr<Job> job = std::move(jobs_.front());
  jobs_.pop_front();
  is_running_ = true;
  lock.unlock();
  job->run();
  lock.lock();
  // Before the callbacks, which may take long or wait for later jobs.
  is_running_ = false;
  if (!jobs_.empty()) has_work_.notify_one(), has_progressed_.notify_all();
  lock.unlock();
  job->announce();
  // Not under the lock, since freeing a tensor may take the GIL.
  job.reset();
  lock.lock();
  has_progressed_.notify_all();
  if (is_retired_) has_work_.notify_all();
}

void Queue::wake_background() {
  if (threads_ > 0) return has_work_.notify_one();
  for (; threads_ < kThreads; ++threads_) {
    std::thread([self = shared_from_this()] { self->serve(); }).detach();
  }
  const std::lock_guard guard(served()->mutex);
  served()->queues.push_back(shared_from_this());
}

void Queue::serve() {
  in_background = true;
  pthread_setname_np(pthread_self(), "opbuilder_c10d");
  Lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return jobs_.empty() ? is_retired_ : !is_running_; });
    if (jobs_.empty()) break;
    run_next(lock);
  }
  has_work_.notify_all();
  has_progressed_.notify_all();
  if (--threads_ > 0) return;
  const std::lock_guard guard(served()->mutex);
  auto& queues = served()->queues;
  queues.erase(std::find(queues.begin(), queues.end(), shared_from_this()));
}

void Queue::retire() {
  const Lock lock(mutex_);
  is_retired_ = true;
  has_work_.notify_all();
}

void Queue::drain() {
  retire();
  Lock lock(mutex_);
  work_until(lock,
             [this] { return jobs_.empty() && !is_running_ && (in_background || threads_ == 0); });
}

void Queue::drain_all() {
  std::vector<std::shared_ptr<Queue>> queues;
  {
    const std::lock_guard guard(served()->mutex);
    queues = served()->queues;
  }
  for (const auto& queue : queues) queue->drain();
}

void Queue::set_interrupt_check(void (*check)()) { interrupt_check = check; }

void Queue::check_for_interrupt() {
  if (!is_main_thread()) return;
  try {
    interrupt_check();
  } catch (...) {
    interrupt = std::current_exception();
    throw std::runtime_error("it was interrupted");
  }
}

bool Queue::is_background() { return in_background; }

}  // namespace opbuilder::allreduce
