// Shares one prepared matrix between many requests. Those that wait with the same options run as one batch.
// A batch that runs long takes turns with the others: it keeps its vectors, and its thread waits between two
// iterations, so its answer does not change.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <warpsolve/summary.hpp>

#include "apps/service/batch.hpp"
#include "apps/service/workers.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/prepared_matrix.hpp"

namespace warpsolve::service {

class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  enum class IfBusy : bool { skip, wait };

  /// `memory` covers the matrix and one system. `reclaim` has idle matrices release what they can spare.
  Scheduler(std::unique_ptr<detail::PreparedMatrix> matrix, Setup setup, Budget::Share memory,
            Workers& workers, std::function<void()> reclaim);

  [[nodiscard]] const Setup& setup() const { return setup_; }

  /// If the matrix is idle, the calling thread runs the job, and any that arrive meanwhile.
  void submit(Job job);
  /// Frees the vectors and second copies that are kept only to speed up later batches. A thread that has a
  /// turn on any matrix must not wait.
  void release_spare(IfBusy if_busy);

 private:
  /// The vectors of one batch, which the next one reuses.
  struct Workspace {
    std::unique_ptr<detail::PreparedMatrix> matrix;
    Budget::Share memory;
    /// The most that it has been asked for, since it never gives memory up.
    double system_bytes;
    std::size_t systems = 1;
    double remedy_bytes = 0;
    /// What other forms of the matrix it may hold, and the most that they and their vectors have needed.
    std::string forms{};
    double derived_bytes = 0;
  };

  /// A batch in progress.
  struct Run {
    std::string options_key;
    const Workspace* workspace;
    double seconds = 0;  ///< Of its own turns.
    detail::Stopwatch slice{};
  };

  using Lock = std::unique_lock<std::mutex>;

  void run_batches(std::uint64_t ticket);
  bool run_batch(Lock& lock, Jobs::iterator first);
  Jobs::iterator next_to_start();
  [[nodiscard]] bool should_wait(const Job& job) const;

  [[nodiscard]] bool is_idle(const Workspace& workspace) const;
  Workspace* find_workspace();
  void drop_spare_workspace();
  void shrink_idle_workspaces();
  [[nodiscard]] bool grow(Budget::Share& share, double bytes) const;
  static void release_derived(Workspace& workspace);
  std::size_t make_room(Workspace& workspace, const Job& job, std::size_t columns);

  void offer_turn(Run& run);
  void wait_for_turn(Lock& lock, std::uint64_t ticket);
  void end_turn();
  void pass_turn(Lock& lock);

  Setup setup_;
  Workers& workers_;
  std::function<void()> reclaim_;
  Budget::Share memory_;
  double system_bytes_;  ///< With the default options.
  bool deterministic_;

  // For the thread whose turn it is. Only that one may use the matrix, or take jobs out of waiting_.
  std::list<Workspace> workspaces_;
  std::list<Run> runs_;
  detail::Stopwatch turn_clock_;

  std::mutex mutex_;
  std::condition_variable turn_changed_;
  Jobs waiting_;
  /// Each thread in run_batches() holds one of the tickets from the first of these up to the second.
  std::uint64_t serving_ = 0;
  std::uint64_t next_ticket_ = 0;
};

}  // namespace warpsolve::service
